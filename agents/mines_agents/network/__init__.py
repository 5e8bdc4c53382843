"""The network: its shape, its weights on disk, and play."""
