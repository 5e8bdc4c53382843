"""From a visible position to exact probabilities, and layouts that need no guess."""
