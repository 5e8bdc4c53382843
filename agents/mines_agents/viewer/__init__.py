"""`show`: a board to play in a notebook, and games to step through."""
