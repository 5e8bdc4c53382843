"""`evaluate`, its results, their statistics and their files."""
