"""A finished game as one piece of HTML, which needs neither a kernel nor a network."""

import base64
import html
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mines_agents.plumbing.messages import printable
from mines_agents.viewer.analysis import Turn, replay
from mines_agents.viewer.scenes import caption_of_ending, caption_of_move, with_mines_shown
from mines_env.config import UNOPENED, Configuration, GameStatus
from mines_env.game import Minesweeper
from mines_env.plumbing.checks import InputError
from mines_env.plumbing.files import HTML, FilePath, check_output, write_atomically
from mines_env.rendering import palette
from mines_env.rendering.heat import heat_map
from mines_env.rendering.image import png_bytes

MOST_CELLS = 2500
LONGEST_SIDE = 64


Policy = Callable[[np.ndarray, np.ndarray], np.ndarray]  # From a game's positions and moves to each cell's chance.

_BINS = 2000
_DIGITS = np.frombuffer(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", np.uint8)
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>{title}</title>
{body}
</html>
"""


def text_of(*names: str) -> str:
    """Some of the files beside this one, joined. The scripts need no build step."""
    return "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)


def look_of(config: Configuration) -> dict[str, Any]:
    """What `board.js` needs to draw an empty board."""
    if config.cells > MOST_CELLS or max(config.shape) > LONGEST_SIDE:
        raise InputError(
            f"a {config.width}x{config.height} board is too large for the viewer, which takes {MOST_CELLS:,} cells "
            f"and sides of {LONGEST_SIDE}: draw a position of it with mines_env.rendering.heat_map"
        )
    heat = palette.heat_colours(np.linspace(0, 1, 101)).tolist()
    return {
        "width": config.width,
        "height": config.height,
        "numbers": list(map(_hex, palette.NUMBERS)),
        "heat": [[_hex(colour), _hex(palette.ink_on(colour))] for colour in heat],
        "style": text_of("viewer.css"),
    }


def _hex(colour: palette.Colour) -> str:
    return f"#{bytes(colour).hex()}"


class Replay:
    """A game to step through, as `show` returns it for an agent or an evaluation. A notebook displays it.

    Attributes:
        title: Who played which game.
    """

    def __init__(
        self, game: Minesweeper, moves: np.ndarray, title: str, policy: Policy | None = None, at_the_loss: bool = False
    ) -> None:
        self.title = title
        look = look_of(game.config)
        turns = list(replay(game, moves))
        states = np.array([*(turn.state for turn in turns), with_mines_shown(game)])
        is_lost = game.status == GameStatus.LOST
        # A repeat leaves the position as it was, and shares its layers.
        _, firsts, positions = np.unique(
            np.count_nonzero(states[:-1], axis=(1, 2)), return_index=True, return_inverse=True
        )
        chances = policy(states[firsts], np.asarray(moves)[firsts]) if policy and turns else [None] * len(firsts)
        ending = caption_of_ending(game.status, len(turns), verdict=turns[-1].verdict if turns else "").headline
        self._data = {
            "look": look,
            "title": title,
            "codes": states[-1].ravel().tolist(),
            "shownFrom": (states == UNOPENED).sum(axis=0).ravel().tolist(),
            "layers": [
                {"risks": _packed(turns[first].risks, states[first]), "policy": _packed(own, states[first])}
                for first, own in zip(firsts, chances, strict=True)
            ],
            "turns": [
                _for_the_script(turn, number, len(turns)) | {"position": int(positions[number - 1])}
                for number, turn in enumerate(turns, 1)
            ],
            "hasPolicy": policy is not None,
            "outcome": game.status.name.lower(),
            "ending": ending,
            "firstFrame": len(turns) - 1 if is_lost and at_the_loss else 0,
        }
        if is_lost:
            still = heat_map(turns[-1].state, turns[-1].risks, move=turns[-1].move, caption=ending, cell_size=24)
        else:
            still = heat_map(game.state_layer, None, caption=ending, cell_size=24)
        self._still = png_bytes(np.asarray(still))

    def save(self, path: FilePath) -> None:
        """Write one HTML file, which opens in any browser and loads nothing else."""
        check_output(path, HTML)
        page = _PAGE.format(title=html.escape(self.title), body=self._repr_html_())
        write_atomically(path, page.encode(errors="backslashreplace"))

    def __repr__(self) -> str:
        return f"<Replay of {printable(self.title)}>"

    def _repr_html_(self) -> str:
        """The script puts the viewer in the place of the picture. Where scripts do not run, the picture stays."""
        data = html.escape(json.dumps(self._data, separators=(",", ":")), quote=False).replace("'", "&#39;")
        still = base64.b64encode(self._still).decode()
        picture = f'<img alt="{html.escape(self.title)}" src="data:image/png;base64,{still}">'
        script = f"<script>(() => {{\n{text_of('board.js', 'replay.js')}}})();</script>"
        return f"<div class='mines-replay' data-game='{data}'>{picture}</div>\n{script}"

    def _repr_png_(self) -> bytes:
        return self._still


def _packed(shares: np.ndarray | None, state: np.ndarray) -> str | None:
    """Two digits of base 64 for each unopened cell.

    A share becomes the middle of its bin, which rounds to the same tenth of a percent. Only 0 and 1 stay exact.
    """
    if shares is None or not shares.any():  # A protected first click would be a board of zeros.
        return None
    own = shares[state == UNOPENED]
    is_between = (own > 0) & (own < 1)
    levels = 2 * np.floor(own * _BINS).astype(int) + is_between
    return _DIGITS[np.stack(np.divmod(levels, 64), axis=1)].tobytes().decode()


def _for_the_script(turn: Turn, number: int, moves: int) -> dict[str, Any]:
    x, y = turn.move
    caption = caption_of_move(turn, number, moves)
    cell = y * turn.state.shape[1] + x
    return {"cell": cell, "safest": caption.safer_cell, "isGuess": caption.is_guess, "caption": str(caption)}
