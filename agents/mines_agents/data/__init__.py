"""Data from an agent's games: labelled positions, and Minari datasets."""
