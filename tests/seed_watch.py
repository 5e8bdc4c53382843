"""Which seeds a script or a notebook scores on, and which it plays otherwise. Importing this starts the watch."""

import inspect
import traceback

import numpy as np

from mines_env.engine.boards import Boards

scored, played = set(), set()
_seed = Boards.seed


def _noting(boards, seeds, *slots):
    callers = {frame.f_code.co_name for frame, _ in traceback.walk_stack(inspect.currentframe())}
    is_scoring = "play_games" in callers and "make_positions" not in callers  # The latter's games are for training.
    if "show" not in callers:  # A replay teaches no agent.
        (scored if is_scoring else played).update(np.ravel(np.asarray(seeds, np.uint64)).tolist())
    _seed(boards, seeds, *slots)


Boards.seed = _noting


def check():
    assert scored and not scored & played, f"{len(scored & played)} of {len(scored)} scored seeds were also played"
