"""The graph network and users' own: their shapes, their weights on disk, and play."""
