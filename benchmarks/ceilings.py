"""What today's `solver` wins of each benchmark task's scored games, beside the figures that its version froze."""

from benchmarks.tables import print_table
from mines_agents.benchmark.tasks import TASKS, solver_wins

if __name__ == "__main__":
    rows = (
        [task.name, str(task.games), str(list(task.solver_wins)), str(solver_wins(task))] for task in TASKS.values()
    )
    print_table("The solver's wins", ["Task", "Games a board", "Frozen", "Today"], rows)
