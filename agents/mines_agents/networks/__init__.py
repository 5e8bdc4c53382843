"""The graph network, the convolutional one, and users' own modules."""
