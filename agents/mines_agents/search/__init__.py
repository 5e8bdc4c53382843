"""Agents that count layouts: `greedy`, and `solver` with its look-ahead and endgame search."""
