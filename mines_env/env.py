"""The Gymnasium environment."""

from dataclasses import dataclass

from mines_env.task.base import OneBoard
from mines_env.task.single_env import SingleEnv


@dataclass(kw_only=True, eq=False, repr=False)
class MinesweeperEnv(OneBoard, SingleEnv):
    """Minesweeper, where action `y * width + x` opens the cell in column `x` and row `y`.

    `info` holds `"action_mask"` (flat int8, 1 for unopened) and `"is_success"`.
    `reset(options={"layout": mines})` plays a given layout, and `options={"state": state}` starts in mid-game,
    on that layout or on one that the seed draws.

    Args:
        level: `"beginner"`, `"intermediate"` or `"expert"`.
        width: Columns, in place of the level's. A changed size needs `mines` or `mine_rate` too.
        height: Rows, in place of the level's.
        mines: The number of mines, in place of the level's.
        mine_rate: The same, as a share of the cells.
        first_click: `"any"`, `"safe"`, `"opening"` or `"no_guess"`; see `Configuration`.
        observation: `"state"`, the `FieldState` codes as uint8 (height, width); `"one_hot"`, as (12, height, width);
            or `"scaled"`, as float32 (1, height, width).
        reveal_reward: A move earns this times the share of the safe cells that it opened.
        safe_reward: Added on a move that opens something and does not end the game.
        blind_reward: In place of `safe_reward`, if no neighbour of the cell was open. None means the same as that.
        win_reward: Added on the winning move.
        mine_reward: The reward of a move that hits a mine.
        repeat_reward: The reward for a cell that is open or flagged.
        max_steps: The step that truncates a game; twice the cells by default.
        risks: Add `"risks"`, `"cost"` and `"excess_risk"` to `info`.
        risk_reward: This times a move's excess risk is added to its reward.
        num_layouts: Play only the first games of this many seeds. None means all.
        first_layout: The first of those seeds.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or None.

    Attributes:
        history: None, or a list that you set. Each reset then adds its game, which keeps its `moves`. So it shows
            what was really played underneath any wrappers.
    """
