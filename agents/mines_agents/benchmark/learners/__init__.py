"""The baselines. Each is a short file to copy as a start."""
