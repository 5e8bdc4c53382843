"""Language models: puzzles, rewards, whole games, and models behind a server."""
