"""The `Evaluation` that `evaluate` returns, and its statistics."""
