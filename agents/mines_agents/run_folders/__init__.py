"""What `mines train` stores: the recipe, the weights and the checkpoint."""
