"""What today's `solver` wins of each benchmark task's scored games, beside the figures that its version froze.

It also sets the solver beside perfect play on the board of `small`.
"""

from itertools import combinations

import numpy as np

from benchmarks.tables import print_table
from mines_agents import action_values, evaluate, load_agent
from mines_agents.benchmark.tasks import TASKS, solver_wins
from mines_env import Configuration
from mines_env.config import config_of


def exact_win_rate(board: Configuration) -> float:
    """The solver's, over every layout that leaves its first click safe."""
    [first_click] = load_agent("solver").act(np.zeros((1, *board.shape), np.uint8), board)
    others = [cell for cell in range(board.cells) if cell != first_click]
    layouts = {}
    for mines in combinations(others, board.mines):
        layouts[str(mines)] = np.isin(np.arange(board.cells), mines).reshape(board.shape)
    return evaluate("solver", layouts=layouts).win_rate


if __name__ == "__main__":
    rows = (
        [task.name, str(task.games), str(list(task.solver_wins)), str(solver_wins(task))] for task in TASKS.values()
    )
    print_table("The solver's wins", ["Task", "Games a board", "Frozen", "Today"], rows)
    small = config_of(TASKS["small"].boards[0])
    perfect = action_values(np.zeros(small.shape, np.uint8), small.mines).max()
    print(f"\nOn {small}, perfect play wins {perfect:.2%}, and the solver wins {exact_win_rate(small):.2%}.")
