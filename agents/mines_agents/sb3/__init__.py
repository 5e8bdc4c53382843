"""What any algorithm of Stable-Baselines3 can use: our policies and our `VecEnv`s."""
