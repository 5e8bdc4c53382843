"""Plumbing that knows nothing of the game: argument checks, atomic writes and compiling."""
