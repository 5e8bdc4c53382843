"""Users' Stable-Baselines3 models: what they have stored, what they saw, and how they are asked for a move."""
