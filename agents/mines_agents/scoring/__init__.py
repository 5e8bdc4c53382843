"""`evaluate`: dealing games, and playing them here, in workers or on a cluster."""
