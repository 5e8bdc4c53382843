"""The `VecEnv` of Stable-Baselines3, and the curriculum."""
