"""The puzzles as a task for Inspect: inspect eval inspect_task.py --model PROVIDER/MODEL -T count=200"""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import CORRECT, INCORRECT, NOANSWER, Score, Scorer, Target, accuracy, grouped, scorer, stderr
from inspect_ai.solver import TaskState, generate

from mines_agents import make_puzzles, move_reward
from mines_env import Configuration
from mines_env.text import read_move

# Providers of local models give the reason "unknown" for a whole reply.
CUT_OFF = ("max_tokens", "model_length", "content_filter")


@scorer(metrics=[accuracy(), stderr(), grouped(accuracy(), "kind", all=False)])
def safest_cell() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        reply = "" if state.output.stop_reason in CUT_OFF else state.output.completion
        (reward,) = move_reward([reply], state=[state.metadata["state"]], answers=[state.metadata["answers"]])
        return Score(value={1: CORRECT, 0: INCORRECT, -1: NOANSWER}[reward], answer=str(read_move(reply)))

    return score


@task
def minesweeper(level: str = "beginner", count: int = 100, seed: int = 0) -> Task:
    samples = [
        Sample(
            input=puzzle.pop("prompt")[0]["content"],
            target=[f"{row}, {column}" for row, column in puzzle["answers"]],
            metadata=puzzle | {"kind": f"grade {puzzle['grade']}"},
        )
        for puzzle in make_puzzles(Configuration.from_level(level), count, seed, split="test")
    ]
    return Task(dataset=samples, solver=generate(), scorer=safest_cell())
