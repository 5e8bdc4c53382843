"""The game as a conversation, for language models."""

from mines_env.text.env import AnyText, MinesweeperTextEnvV1
from mines_env.text.moves import read_move
from mines_env.text.prompts import picture_prompt, position_prompt
from mines_env.text.tools import ToolGame

__all__ = ["AnyText", "MinesweeperTextEnvV1", "ToolGame", "picture_prompt", "position_prompt", "read_move"]
