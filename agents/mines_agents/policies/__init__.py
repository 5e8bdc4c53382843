"""Our networks as policies of Stable-Baselines3."""
