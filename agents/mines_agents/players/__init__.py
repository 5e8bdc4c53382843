"""The built-in agents by name, and trained networks as agents."""
