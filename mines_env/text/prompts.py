"""A game as a prompt."""

from mines_env.config import GameStatus
from mines_env.game import Minesweeper
from mines_env.rendering.text import labelled_board_text

_RULES = """You are playing Minesweeper on a board of {height} rows and {width} columns with {mines} hidden mines.
A digit is an opened cell, and says how many of its eight neighbours are mines. A "." is an unopened cell.
You win when every cell without a mine is open, and you lose if you open a mine.{promise}
Column numbers are above the board and row numbers are to its left. Both start at 0."""
_PROMISES = {"any": "", "safe": " Your first move is safe."}
_ZERO_PROMISE = " Your first move is safe, and so are its neighbours."
_REQUEST = "Which cell do you open? End your reply with its row and then its column, as two numbers."
_ENDINGS = {GameStatus.WON: "You have won.", GameStatus.LOST: "You opened a mine (*), and have lost."}


def prompt_for(game: Minesweeper, complaint: str = "") -> str:
    """The prompt that `Minesweeper-Text-v0` gives for a game: the rules, the labelled board, and a request.

    Args:
        game: Any game. For one that is over, the prompt says how it ended, and asks for nothing.
        complaint: A line before the request, such as why the last reply opened nothing.
    """
    config = game.config
    promise = _PROMISES.get(config.first_click, _ZERO_PROMISE)
    rules = _RULES.format(height=config.height, width=config.width, mines=config.mines, promise=promise)
    closing = _ENDINGS.get(game.status) or f"{complaint}\n{_REQUEST}".strip()
    return f"{rules}\n\n{labelled_board_text(game.state_layer)}\n\n{closing}"
