"""Plumbing that is private to `mines_env`, such as all that it takes from the private parts of other libraries."""
