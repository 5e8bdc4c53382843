"""The benchmark: give `run` one function that learns, and get a score card."""

from mines_agents.benchmark.cards import Card, baselines, load_card
from mines_agents.benchmark.envs import BudgetSpent
from mines_agents.benchmark.ranking import scoreboard
from mines_agents.benchmark.running import run
from mines_agents.benchmark.tasks import TASKS, VERSION, Task
from mines_agents.benchmark.trial import CannotDo, Trial
from mines_agents.evaluation.scores import TaskScore

__all__ = [
    "TASKS",
    "VERSION",
    "BudgetSpent",
    "CannotDo",
    "Card",
    "Task",
    "TaskScore",
    "Trial",
    "baselines",
    "load_card",
    "run",
    "scoreboard",
]
