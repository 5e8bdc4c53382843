"""What a run folder says about its network: how it was trained, and its learning curve. No PyTorch needed."""

import csv
import io
import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import PlainValidator

from mines_agents.networks.names import GRAPH
from mines_agents.networks.storage import RUN_FORMAT, unknown_format
from mines_agents.old_files.runs import upgraded_recipe
from mines_agents.plumbing.json_checks import checked
from mines_agents.run_folders.methods import METHODS
from mines_env.config import Configuration
from mines_env.plumbing.checks import InputError, check_choice, check_finite, check_integer, check_seed

RECIPE_FILE = "recipe.json"
WEIGHTS_FILE = "weights.safetensors"
CURVE_FILE = "curve.csv"
CHECKPOINT_FILE = "checkpoint.safetensors"
PACKAGES = ("mines-env", "gymnasium", "numba", "numpy", "stable-baselines3", "torch")
OTHER = "other"  # The method of a module that its user has trained.

StoredBoard = Annotated[Configuration, PlainValidator(lambda fields: Configuration(**fields))]  # As JSON holds one.


class CurvePoint(NamedTuple):
    """The network's most likely moves, scored on validation games on the run's board.

    `episodes` counts the games of training so far. It is None in runs that did not count them.
    """

    steps: int
    seconds: float
    games: int
    win_rate: float
    episodes: int | None = None


@dataclass
class Recipe:
    """A run's plan and its progress. `recipe.json` holds the same fields.

    Attributes:
        method: `"ppo"`, `"dqn"` or `"imitation"`, or `"other"` for a module that its user has trained.
        board: The board that the run is for, and is scored on. A saved agent may have None.
        seed: Fixes the initial weights and the games. A saved agent may have None.
        minutes: The budget in time, or None.
        steps: The budget in moves, or None.
        curriculum: The boards that it trains on.
        settings: The method's numbers, such as `learning_rate`.
        architecture: The fields of the graph network's `Architecture`. Any other has only `curved_values`.
        device: The PyTorch device.
        threads: PyTorch's threads.
        commands: The commands that trained it, the first and each resumption.
        versions: Of the packages that trained it.
        steps_done: Moves so far.
        seconds_done: Time so far.
        core_hours: Processor time so far.
        curve: Win rates on validation games, from step 0.
        started_from: The recipe of the network that this one fine-tunes.
        network: `"graph"`, `"conv"`, or the `module:name` of a user's own. It is only a name, and is never imported.
        episodes_done: Games played to their ends so far, or None if they were not counted.
        last_learning_rate: That of the last update, or 0 if it is not known.
        parent_name: The name of the agent that this one started from, as it was given.
        parent_hash: That agent's `weights_hash`.
        earlier_stages: For an older run whose curriculum had stages, all but the last, as its file has them.
    """

    method: str
    board: StoredBoard | None
    seed: int | None
    minutes: float | None
    steps: int | None
    curriculum: list[StoredBoard]
    settings: dict[str, Any]
    architecture: dict[str, Any]
    device: str = "cpu"
    threads: int = 1
    commands: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    steps_done: int = 0
    seconds_done: float = 0.0
    core_hours: float = 0.0
    curve: list[CurvePoint] = field(default_factory=list)
    started_from: "Recipe | None" = None
    network: str = GRAPH
    episodes_done: int | None = None
    last_learning_rate: float = 0.0
    parent_name: str = ""
    parent_hash: str = ""
    earlier_stages: list[Any] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_choice("method", self.method, [*METHODS, OTHER])
        if self.seed is not None:
            check_seed(self.seed)
        check_integer("threads", self.threads, 1, 1024)
        if self.minutes is not None or self.steps is not None:
            check_budget(self.minutes, self.steps)

    @classmethod
    def of_unknown_training(cls, network: str, architecture: dict[str, Any], plays_values: bool) -> Self:
        """The recipe of a bare module or network."""
        recipe = cls(
            method=OTHER,
            board=None,
            seed=None,
            minutes=None,
            steps=None,
            curriculum=[],
            settings={},
            architecture=architecture,
            network=network,
        )
        return replace(recipe, method="dqn", started_from=recipe) if plays_values else recipe

    @property
    def plays_values(self) -> bool:
        """Whether the network's move is the cell of the highest value, and not of the highest logit."""
        return self.method != OTHER and METHODS[self.method].plays_values

    @property
    def untrained_output(self) -> str | None:
        """The output of the network that training has left as noise, if that is known."""
        return None if self.method == OTHER else METHODS[self.method].untrained_output

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        spent = self.steps_done / self.steps if self.steps else self.seconds_done / 60 / (self.minutes or 1)
        return min(spent, 1.0)

    @property
    def learned_from(self) -> str:
        """Labels count for ever, also when a later stage trains on reward."""
        methods = {recipe.method for recipe in self._chain()}
        if OTHER in methods:
            return "a signal that is not recorded"
        signals = {METHODS[method].learns_from for method in methods}
        return signals.pop() if len(signals) == 1 else "the solver's labels and reward"

    @property
    def all_steps(self) -> int:
        """Its own steps, and those of the runs that it started from."""
        return sum(recipe.steps_done for recipe in self._chain())

    def _chain(self) -> list["Recipe"]:
        return [self, *(self.started_from._chain() if self.started_from else [])]

    def to_json(self) -> str:
        """The content of `recipe.json`."""
        return json.dumps(self._to_fields(), indent=2) + "\n"

    def _to_fields(self) -> dict[str, Any]:
        return {
            "format_version": RUN_FORMAT,
            "learned_from": self.learned_from,
            **vars(self),
            "board": self.board and asdict(self.board),
            "curriculum": list(map(asdict, self.curriculum)),
            "curve": [point._asdict() for point in self.curve],
            "started_from": self.started_from and self.started_from._to_fields(),
        }

    @classmethod
    def from_json(cls, text: str | bytes, source: Path) -> Self:
        """Read what `to_json` wrote, in any format version. Errors name the file `source`."""
        try:
            fields = json.loads(text)
            version = fields["format_version"]
            if version in range(1, RUN_FORMAT + 1):
                return checked(cls, upgraded_recipe(fields))  # A field that is newer than the file keeps its default.
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{source} is damaged or cut off: {type(error).__name__}: {error}") from None
        raise unknown_format(source, version)

    def curve_csv(self) -> str:
        """The content of `curve.csv`."""
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([CurvePoint._fields, *self.curve])
        return text.getvalue()


def status_of(steps: int, curve: list[CurvePoint]) -> str:
    """How far a training has come, for a line of progress."""
    if not curve:
        return f"{steps:,} steps"
    return f"{steps:,} steps, won {curve[-1].win_rate:.0%} of {curve[-1].games:,} validation games"


def check_budget(minutes: float | None, steps: int | None) -> None:
    if (minutes is None) == (steps is None):
        raise InputError(f"give exactly one of minutes and steps, got {minutes=} and {steps=}")
    if steps is not None:
        check_integer("steps", steps, 1)
    elif check_finite("minutes", minutes) <= 0:
        raise InputError(f"minutes must be above 0, got {minutes}")


def load_recipe(folder: str | os.PathLike[str]) -> Recipe:
    """The recipe of a folder that `mines train` wrote."""
    path = Path(folder) / RECIPE_FILE
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder: it has no {RECIPE_FILE}")
    return Recipe.from_json(path.read_bytes(), path)
