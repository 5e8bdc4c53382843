"""What every Gymnasium environment adds to the rules: keywords, observations, rewards and the step limit."""

from mines_env.engine.observations import one_hot

__all__ = ["one_hot"]
