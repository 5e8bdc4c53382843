"""The game as a conversation, for language models."""

from mines_env.text.env import MinesweeperTextEnv
from mines_env.text.prompts import prompt_for
from mines_env.text.replies import parse_reply
from mines_env.text.spaces import AnyText

__all__ = ["AnyText", "MinesweeperTextEnv", "parse_reply", "prompt_for"]
