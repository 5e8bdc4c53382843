"""Evaluations as CSV files, with a row for each game."""
