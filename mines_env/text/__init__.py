"""The game as a conversation, for language models."""

from mines_env.text.env import MinesweeperTextEnv, MinesweeperTextEnvV1
from mines_env.text.moves import read_move
from mines_env.text.prompts import position_prompt, prompt_for
from mines_env.text.replies import parse_reply
from mines_env.text.spaces import AnyText

__all__ = [
    "AnyText",
    "MinesweeperTextEnv",
    "MinesweeperTextEnvV1",
    "parse_reply",
    "position_prompt",
    "prompt_for",
    "read_move",
]
