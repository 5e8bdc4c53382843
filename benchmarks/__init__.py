"""Speed and strength measurements. Run them from the top of the repository, through make."""
