"""The game as a conversation, for language models."""

from mines_env.text.env import MinesweeperTextEnv, MinesweeperTextEnvV1
from mines_env.text.moves import read_move
from mines_env.text.prompts import picture_prompt, position_prompt, prompt_for
from mines_env.text.replies import parse_reply
from mines_env.text.spaces import AnyText
from mines_env.text.tools import ToolGame

__all__ = [
    "AnyText",
    "MinesweeperTextEnv",
    "MinesweeperTextEnvV1",
    "ToolGame",
    "parse_reply",
    "picture_prompt",
    "position_prompt",
    "prompt_for",
    "read_move",
]
