"""`mines eval`."""
