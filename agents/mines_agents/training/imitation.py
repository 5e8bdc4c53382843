"""Training on the solver's labels, for the positions of the network's own games.

Each position has two labels: every cell's exact chance of a mine, and the right moves, which are all
the certainly safe cells or else the solver's guess. The solver is used here and never at play.
"""

from itertools import cycle
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mines_agents.network.architecture import MASKED
from mines_agents.network.module import MinesweeperNetwork
from mines_agents.network.optimizer import Soap
from mines_agents.sb3.vec_env import training_seeds
from mines_agents.search.agents import SolverAgent
from mines_agents.search.obvious import open_obvious
from mines_agents.training.curriculum import slots_for
from mines_env.config import PLAYING, UNOPENED, Configuration
from mines_env.engine.boards import Boards
from mines_env.game import new_boards
from mines_env.padding import Padding, padded_shape
from mines_env.solver.chances import chances_of

SETTINGS: dict[str, Any] = {
    "learning_rate": 3e-3,
    "batch_size": 64,
    "batches": 32,  # Sets of games that take turns, so that one update is unlike the last.
    "skip_obvious": 0.85,  # The share of moves after which play skips to the next position that takes thought.
    "risk_weight": 10.0,
    "each_safe_weight": 0.0,
    "solver_effort": 1,
}
_COUNTING_BUDGET = 2**16


class ImitationLearner:
    """Each `update` learns from one position of each game in a batch, and plays the network's move there."""

    settings: ClassVar = SETTINGS
    shares: ClassVar = ("skip_obvious",)
    for_few_steps: ClassVar[dict[str, Any]] = {}
    for_fine_tuning: ClassVar = {"learning_rate": 0.1}

    def __init__(
        self, network: MinesweeperNetwork, boards: list[Configuration], settings: dict[str, Any], seed: int
    ) -> None:
        self.network = network
        self.optimizer = Soap(network.parameters(), settings["learning_rate"])
        self._settings = settings
        self._teacher = SolverAgent(settings["solver_effort"])
        self._random = np.random.default_rng(seed)
        self._padding = Padding(*padded_shape(boards))
        self.figures: dict[str, float] = {}
        slots = slots_for(boards, settings["batch_size"])
        self._mines = np.repeat([board.mines for board in boards], slots)
        is_told = network.architecture.start == "learned"  # A fixed start would bar the teacher's.
        self._promises = np.repeat([is_told and board.promises_zero for board in boards], slots)
        self._splits = np.cumsum(slots)[:-1]
        self._batches = cycle([list(map(self._new_games, boards, slots)) for _ in range(settings["batches"])])

    def update(self, learning_rate: float, progress: float) -> int:
        batch = next(self._batches)
        states = np.concatenate([self._padding.boards(boards.state_layers()) for boards in batch])
        outputs = self.network(states, self._mines, self._promises)
        labels = np.concatenate([self._labels(boards) for boards in batch], axis=1).reshape(2, len(states), -1)
        risks, right_moves = torch.from_numpy(labels).to(outputs.logits.device)
        move_loss, risk_loss = _move_loss(outputs.logits, right_moves > 0), _risk_loss(outputs.risks, risks)
        loss = move_loss + self._settings["risk_weight"] * risk_loss
        if weight := self._settings.get("each_safe_weight"):  # Older runs lack this setting.
            loss = loss + weight * _each_safe_loss(outputs.logits, risks == 0)
        self.figures = {"train/move_loss": move_loss.item(), "train/risk_loss": risk_loss.item()}

        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate
        self.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.optimizer.step()

        moves = outputs.logits.detach().argmax(dim=1).cpu().numpy()
        for boards, own in zip(batch, np.split(moves, self._splits), strict=True):
            self._play(boards, own)
        return len(states)

    def _new_games(self, config: Configuration, count: int) -> Boards:
        boards = new_boards(config, count)
        boards.seed(training_seeds(int(self._random.integers(2**63)), count))
        boards.start()
        return boards

    def _labels(self, boards: Boards) -> np.ndarray:
        """(2, boards, height, width), padded: the risk (NaN where there is none to learn), and 1 for a right move."""
        config, states = boards.config, boards.state_layers()
        risks = chances_of(states, config.mines, _COUNTING_BUDGET)[0]
        risks[states != UNOPENED] = np.nan
        right = (risks == 0).reshape(len(states), -1)
        guessing = np.flatnonzero(~right.any(axis=1))
        right[guessing, self._teacher.act(states[guessing], config)] = True
        labels = np.full((2, len(states), *self._padding), np.nan, np.float32)
        labels[:, :, : config.height, : config.width] = risks, right.reshape(states.shape)
        return labels

    def _play(self, boards: Boards, padded_moves: np.ndarray) -> None:
        boards.open(self._padding.cells_of(padded_moves, boards.config))
        skipping = self._random.random(len(padded_moves)) < self._settings["skip_obvious"]
        open_obvious(boards, skipping)
        boards.start(boards.games["status"] != PLAYING)


def _move_loss(logits: Tensor, right_moves: Tensor) -> Tensor:
    """Minus the log of the probability of any right move."""
    return (logits.logsumexp(dim=1) - logits.masked_fill(~right_moves, MASKED).logsumexp(dim=1)).mean()


def _each_safe_loss(logits: Tensor, safe: Tensor) -> Tensor:
    """The move's loss if each safe cell were the only one. Without it, a cell that is never urgent is overlooked."""
    others = logits.masked_fill(safe, MASKED).logsumexp(dim=1, keepdim=True)
    return ((functional.softplus(others - logits) * safe).sum(dim=1) / safe.sum(dim=1).clamp(min=1)).mean()


def _risk_loss(predicted: Tensor, risks: Tensor) -> Tensor:
    known = ~risks.isnan()
    return functional.binary_cross_entropy_with_logits(predicted[known], risks[known], reduction="sum") / max(
        1, int(known.sum())
    )
