"""`MinesweeperPPO` and `MaskedDQN`. `base` has what they share."""
