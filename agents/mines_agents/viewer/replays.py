"""A finished game as one piece of HTML, which needs neither a kernel nor a network."""

import base64
import html
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from mines_agents.analysis import Turn, replay
from mines_agents.evaluation.results import BAD_LUCK, BLUNDER, POOR_GUESS
from mines_agents.viewer.assets import look_of, text_of
from mines_env.config import FLAG, UNOPENED, GameStatus
from mines_env.game import Minesweeper
from mines_env.rendering.heat import heat_map
from mines_env.rendering.image import png_bytes
from mines_env.shared.atomic import FilePath, write_atomically
from mines_env.shared.outputs import HTML, check_output
from mines_env.solver.chances import SAME_CHANCE

Policy = Callable[[np.ndarray], np.ndarray]  # From state layers to the chance of each move.

_SHOWN_MINE, _HIGHEST = 12, 4095
_DIGITS = np.frombuffer(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", np.uint8)
_VERDICTS = {
    BLUNDER: "a blunder, since a cell was certainly safe",
    POOR_GUESS: "a poor guess, since a safer cell existed",
    BAD_LUCK: "bad luck, since no cell was safer",
}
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


class Replay:
    """A game to step through, as `show` returns it for an agent or an evaluation. A notebook displays it.

    Attributes:
        title: Who played which game.
    """

    def __init__(
        self, game: Minesweeper, moves: np.ndarray, title: str, policy: Policy | None = None, at_the_loss: bool = False
    ) -> None:
        self.title, look = title, look_of(game.config)
        turns = list(replay(game, moves))
        states = np.array([*(turn.state for turn in turns), with_mines_shown(game)])
        is_lost = game.status == GameStatus.LOST
        # A repeat leaves the position as it was, and shares its layers.
        _, firsts, positions = np.unique(
            np.count_nonzero(states[:-1], axis=(1, 2)), return_index=True, return_inverse=True
        )
        chances = policy(states[firsts]) if policy and turns else [None] * len(firsts)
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
                _described(turn, number, len(turns)) | {"position": int(positions[number - 1])}
                for number, turn in enumerate(turns, 1)
            ],
            "hasPolicy": policy is not None,
            "outcome": game.status.name.lower(),
            "ending": _ending(game.status, turns),
            "firstFrame": len(turns) - 1 if is_lost and at_the_loss else 0,
        }
        if is_lost:
            caption = f"Lost on move {len(turns)}: {turns[-1].verdict}"
            still = heat_map(turns[-1].state, turns[-1].risks, move=turns[-1].move, caption=caption, cell_size=24)
        else:
            still = heat_map(game.state_layer, None, caption=_ending(game.status, turns), cell_size=24)
        self._still = png_bytes(np.asarray(still))

    def save(self, path: FilePath) -> None:
        """Write one HTML file, which opens in any browser and loads nothing else."""
        check_output(path, HTML)
        page = _PAGE.format(title=html.escape(self.title), body=self._repr_html_())
        write_atomically(path, page.encode(errors="backslashreplace"))

    def __repr__(self) -> str:
        return f"<Replay of {self.title}>"

    def _repr_html_(self) -> str:
        """The script puts the viewer in the place of the picture. Where scripts do not run, the picture stays."""
        data = html.escape(json.dumps(self._data, separators=(",", ":")), quote=False).replace("'", "&#39;")
        still = base64.b64encode(self._still).decode()
        picture = f'<img alt="{html.escape(self.title)}" src="data:image/png;base64,{still}">'
        script = f"<script>(() => {{\n{text_of('board.js', 'replay.js')}}})();</script>"
        return f"<div class='mines-replay' data-game='{data}'>{picture}</div>\n{script}"

    def _repr_png_(self) -> bytes:
        return self._still


def with_mines_shown(game: Minesweeper) -> np.ndarray:
    """The state layer. Once the game is won its mines are flags, and once it is lost they have the code 12."""
    state = game.state_layer
    if game.status != GameStatus.PLAYING:
        state[game.mine_layer & (state == UNOPENED)] = FLAG if game.status == GameStatus.WON else _SHOWN_MINE
    return state


def _packed(shares: np.ndarray | None, state: np.ndarray) -> str | None:
    """Two digits of base 64 for each unopened cell. Only exact values become the lowest and the highest."""
    if shares is None or not shares.any():  # A protected first click would be a board of zeros.
        return None
    own = shares[state == UNOPENED]
    levels = np.clip((own * _HIGHEST).round(), own > 0, _HIGHEST - (own < 1)).astype(int)
    return _DIGITS[np.stack(np.divmod(levels, 64), axis=1)].tobytes().decode()


def _described(turn: Turn, number: int, count: int) -> dict[str, Any]:
    (x, y), width, safest = turn.move, turn.state.shape[1], None
    risk = None if turn.risks is None else float(turn.risks[y, x])
    if turn.state[y, x] != UNOPENED:
        risk, said = 0, "is already open."
    elif turn.risks is None or risk is None:
        said = "has a risk that is past the solver's budget."
    elif risk == 0:
        said = "is certainly safe."
    else:
        risks = np.where(turn.state == UNOPENED, turn.risks, 1)
        said = f"is a guess, with a risk of {risk:.1%}. No cell is safer."
        if risk > risks.min() + SAME_CHANCE:
            safest = int(risks.argmin())
            said = f"is a guess, with a risk of {risk:.1%}. The safest is x={safest % width}, y={safest // width}"
            said += f", at {risks.min():.1%}."
    said += f" The chosen cell is a mine: {turn.verdict}." * bool(turn.verdict)
    caption = f"Move {number} of {count}: x={x}, y={y} {said}"
    return {"cell": y * width + x, "safest": safest, "isGuess": risk != 0, "caption": caption}


def _ending(status: GameStatus, turns: list[Turn]) -> str:
    if status == GameStatus.LOST:
        return f"Lost on move {len(turns)}. It was {_VERDICTS.get(turns[-1].verdict, 'past the solver to judge')}."
    return f"{'Won' if status == GameStatus.WON else 'Stalled'} after {len(turns)} moves."
