"""Which seeds a script or a notebook scores on, and which it plays otherwise. Importing this starts the watch."""

import sys

import numpy as np

from mines_env.engine.boards import Boards

scored, played = set(), set()
_seed = Boards.seed


def _noting(boards, seeds, *slots):
    is_scoring = sys._getframe(1).f_code.co_name == "play_games"
    (scored if is_scoring else played).update(np.ravel(np.asarray(seeds, np.uint64)).tolist())
    _seed(boards, seeds, *slots)


Boards.seed = _noting


def check():
    assert scored and not scored & played, f"{len(scored & played)} of {len(scored)} scored seeds were also played"
