"""Stable-Baselines3: the policy, the `VecEnv`s, and users' own models."""
