"""The pictures that the commands write: of a position, of a losing move, and of a whole game."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from PIL import Image

from mines_agents.plumbing.messages import tell
from mines_agents.plumbing.progress import progress_bar
from mines_agents.viewer.analysis import Analysis, Turn
from mines_agents.viewer.scenes import Caption, Scene
from mines_env.plumbing.files import FilePath, open_atomically, write_atomically
from mines_env.rendering.gif import write_gif
from mines_env.rendering.heat import heat_map
from mines_env.rendering.image import CELL_SIZE, png_bytes

_GIF_SIDE = 1024  # Pixels. Larger boards get smaller cells.
_WIDTH_OF_ANY_HEADLINE = 504  # So that frames, and pictures side by side, have one size.


def save_analysis(path: FilePath, analysis: Analysis) -> None:
    caption = "Orange: the solver's move" if analysis.best_move else ""
    outlined = []
    if analysis.safest and analysis.safest != analysis.best_move:
        caption += ". Black: the safest cell"
        outlined.append(analysis.safest)
    picture = heat_map(
        analysis.state, analysis.probabilities, caption=caption, move=analysis.best_move, outlined=outlined
    )
    write_atomically(path, png_bytes(np.asarray(picture)))


def save_move(path: FilePath, turn: Turn, caption: Caption, policy: np.ndarray | None, policy_name: str) -> None:
    """The position with its risks, and beside it with the chances of a network's policy."""
    draw = partial(heat_map, turn.state, move=turn.move, min_width=_WIDTH_OF_ANY_HEADLINE)
    pictures = [draw(turn.risks, caption=caption.headline)]
    if policy is not None:
        pictures.append(draw(policy, legend="Chance of being chosen (%)", caption=policy_name))
    height = max(picture.height for picture in pictures)
    panels = [
        np.pad(np.asarray(picture), [(0, height - picture.height), (0, 0), (0, 0)], constant_values=255)
        for picture in pictures
    ]
    write_atomically(path, png_bytes(np.hstack(panels)))


def save_game(path: FilePath, scenes: Iterator[Scene], count: int, delay: float) -> None:
    """So many scenes as a GIF."""
    with open_atomically(path) as file:
        write_gif(file, _frames(scenes, count, delay))


def _frames(scenes: Iterator[Scene], count: int, delay: float) -> Iterator[tuple[Image.Image, float]]:
    with progress_bar("Drawing") as update:
        for number, scene in enumerate(scenes, 1):
            picture = heat_map(
                scene.state,
                scene.risks,
                caption=scene.caption.headline,
                move=scene.move,
                cell_size=min(max(_GIF_SIDE // max(scene.state.shape), 4), CELL_SIZE),
                min_width=_WIDTH_OF_ANY_HEADLINE,
            )
            yield picture, delay * scene.delays
            update(number / count, f"{number:,} frames")
    tell(str(scene.caption))
