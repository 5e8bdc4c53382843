"""Recipes, the learners and run folders."""
