"""Users' models that have `predict`, as players. Only a model of Stable-Baselines3 loads that library."""
