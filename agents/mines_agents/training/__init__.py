"""Recipes, both learners and run folders."""
