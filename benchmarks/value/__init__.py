"""Fit the solver's value of a position to its own games. `python -m benchmarks.value` writes the shipped weights."""
