"""Training on the solver's labels, for the positions of the network's own games.

Each position has two labels: every cell's exact chance of a mine, and the right moves, which are all
the certainly safe cells or else the solver's guess. With `regret_weight`, the solver also weighs the
network's own favourite guesses, and the best of them all is right. The solver is used here and never at play.
"""

from itertools import cycle
from typing import Any, ClassVar

import numpy as np
import torch
from scipy.ndimage import maximum_filter
from torch import Tensor
from torch.nn import functional

from mines_agents.envs.curriculum import slots_for
from mines_agents.envs.vec_env import training_seeds
from mines_agents.networks.base import Network
from mines_agents.networks.graph.architecture import MASKED, SAME_LOGIT
from mines_agents.networks.names import GRAPH
from mines_agents.networks.optimizer import Soap, descend
from mines_agents.networks.outputs import require_finite
from mines_agents.run_folders.recipe import Recipe
from mines_agents.search.agents import SolverAgent
from mines_agents.search.obvious import open_certain, open_obvious
from mines_agents.search.regrets import regrets_of
from mines_agents.training.settings import Report, linear_decay
from mines_env.config import PLAYING, UNOPENED, Configuration, FieldState
from mines_env.engine.boards import Boards
from mines_env.game import new_boards
from mines_env.mixed.padding import Padding
from mines_env.solver.chances import SAME_CHANCE, chances_of

SETTINGS: dict[str, Any] = {
    "learning_rate": 3e-3,
    "batch_size": 64,
    "batches": 32,  # Sets of games that take turns, so that one update is unlike the last.
    "skip_obvious": 0.85,  # The share of moves after which play skips to the next position that takes thought.
    "skip_certain": 0.0,  # The share after which it skips further, to the next guess.
    "cover_again": 0.0,  # The share of positions in which one opened cell is shown as unopened.
    "risk_weight": 10.0,
    "regret_weight": 0.0,
    "each_safe_weight": 0.0,
    "solver_effort": 1,
}
_WARM_UP_STEPS = 10_000
_COOL_DOWN = 1 / 1.3
_COUNTING_BUDGET = 2**16
_FAVOURITES = 6  # The network's own guesses whose regret is weighed.


class ImitationLearner:
    """Each `update` learns from one position of each game in a batch, and plays the network's move there."""

    settings: ClassVar = SETTINGS
    shares: ClassVar = ("skip_obvious", "skip_certain", "cover_again")
    for_other_networks: ClassVar[dict[str, Any]] = {}

    def __init__(self, network: Network, recipe: Recipe, boards: list[Configuration], seed: int) -> None:
        settings = recipe.settings
        self._recipe = recipe
        self.network = network
        self.optimizer = Soap(network.parameters(), settings["learning_rate"], every_matrix=recipe.network != GRAPH)
        self._settings = settings
        self._teacher = SolverAgent(settings["solver_effort"])
        self._random = np.random.default_rng(seed)
        self._padding = Padding.around(boards)
        self._configs = boards
        self._episodes = 0  # Those that ended in the last update.
        self.metrics: dict[str, float] = {}
        slots = slots_for(boards, settings["batch_size"])
        self._mines = np.repeat([board.mines for board in boards], slots)
        is_told = recipe.architecture.get("start") == "learned"  # A fixed start would bar the teacher's.
        self._promises = np.repeat([is_told and board.promises_zero for board in boards], slots)
        self._splits = np.cumsum(slots)[:-1]
        self._batches = cycle([list(map(self._new_games, boards, slots)) for _ in range(settings["batches"])])

    def learn(self, report: Report) -> None:
        steps = 0
        while report(steps, self._episodes, self.metrics):
            steps = self.update(self._recipe.steps_done, self._recipe.progress)

    def update(self, steps_done: int, progress: float) -> int:
        batch = next(self._batches)
        shown = list(map(self._shown, batch))
        states = np.concatenate(list(map(self._padding.boards, shown)))
        outputs = self.network(states, self._mines, self._promises)
        require_finite(outputs.logits)
        logits = np.split(outputs.logits.detach().cpu().numpy(), self._splits)
        labels = np.concatenate(list(map(self._labels, self._configs, shown, logits)), axis=1)
        risks, right_moves, regrets = torch.from_numpy(labels).flatten(2).to(outputs.logits.device)
        of_moves = move_loss(outputs.logits, right_moves > 0)
        of_risks = risk_loss(outputs.risks, risks)
        loss = of_moves + self._settings["risk_weight"] * of_risks
        weight = self._settings["each_safe_weight"]
        if weight:
            loss = loss + weight * each_safe_loss(outputs.logits, risks == 0)
        weight = self._settings["regret_weight"]
        if weight:
            loss = loss + weight * regret_loss(outputs.logits, regrets)
        self.metrics = {"train/move_loss": of_moves.item(), "train/risk_loss": of_risks.item()}

        warmed_up = 0.1 + steps_done / _WARM_UP_STEPS
        for group in self.optimizer.param_groups:
            group["lr"] = self._settings["learning_rate"] * min(warmed_up, linear_decay(progress, _COOL_DOWN))
        descend(self.optimizer, loss, max_grad_norm=1.0)

        self._episodes = sum(self._play(boards, own.argmax(axis=1)) for boards, own in zip(batch, logits, strict=True))
        return len(states)

    def _new_games(self, config: Configuration, count: int) -> Boards:
        boards = new_boards(config, count)
        boards.seed(training_seeds(int(self._random.integers(2**63)), count))
        boards.start()
        return boards

    def _shown(self, boards: Boards) -> np.ndarray:
        """Skipping leaves no safe cell behind to be walled in, as real play does. So some are covered again."""
        states = boards.state_layers().copy()
        share = self._settings["cover_again"]
        if share:
            opened = (states != UNOPENED) & (maximum_filter(states == FieldState.OPENED_0, (1, 3, 3)) == 0)
            for board in np.flatnonzero((self._random.random(len(states)) < share) & (opened.sum(axis=(1, 2)) > 1)):
                states[board].flat[self._random.choice(np.flatnonzero(opened[board]))] = UNOPENED
        return states

    def _labels(self, config: Configuration, states: np.ndarray, padded_logits: np.ndarray) -> np.ndarray:
        """(3, boards, height, width), padded: the risk, 1 for a right move, and the regret. NaN teaches nothing."""
        risks = chances_of(states, config.mines, _COUNTING_BUDGET)[0]
        risks[states != UNOPENED] = np.nan
        right = (risks == 0).reshape(len(states), -1)
        guessing = np.flatnonzero(~right.any(axis=1))
        guesses = self._teacher.act(states[guessing], config)
        regrets = np.full(right.shape, np.nan)
        right[guessing, guesses] = True
        if self._settings["regret_weight"]:
            logits = padded_logits.reshape(-1, *self._padding)[guessing, : config.height, : config.width]
            cells = np.column_stack([guesses, _favourites(logits.reshape(len(guessing), config.cells))])
            regrets[guessing[:, None], cells] = regrets_of(states[guessing], config.mines, cells)
            weighed = ~np.isnan(regrets).all(axis=1)
            right[weighed] = regrets[weighed] < SAME_CHANCE
        labels = np.full((3, len(states), *self._padding), np.nan, np.float32)
        labels[:, :, : config.height, : config.width] = risks, right.reshape(risks.shape), regrets.reshape(risks.shape)
        return labels

    def _play(self, boards: Boards, padded_moves: np.ndarray) -> int:
        """Make the moves, and return how many games have ended."""
        boards.open(self._padding.cells_of(padded_moves, boards.config))
        draws = self._random.random(len(padded_moves))
        open_obvious(boards, draws < self._settings["skip_obvious"])
        for slot in np.flatnonzero(draws < self._settings["skip_certain"]).tolist():
            list(open_certain(boards, slot))
        ended = boards.games["status"] != PLAYING
        boards.start(ended)
        return int(ended.sum())


def _favourites(logits: np.ndarray) -> np.ndarray:
    """Each board's likeliest moves. Of cells that are alike only one is taken, or they would crowd out all others."""
    order = np.argsort(-logits, axis=1, kind="stable")
    repeats = np.diff(np.take_along_axis(logits, order, axis=1), axis=1, prepend=np.inf) > -SAME_LOGIT
    return np.take_along_axis(order, np.argsort(repeats, axis=1, kind="stable")[:, :_FAVOURITES], axis=1)


def move_loss(logits: Tensor, right_moves: Tensor) -> Tensor:
    """Minus the log of the probability of any right move."""
    return (logits.logsumexp(dim=1) - logits.masked_fill(~right_moves, MASKED).logsumexp(dim=1)).mean()


def each_safe_loss(logits: Tensor, safe: Tensor) -> Tensor:
    """The move's loss if each safe cell were the only one. Without it, a cell that is never urgent is overlooked."""
    others = logits.masked_fill(safe, MASKED).logsumexp(dim=1, keepdim=True)
    return ((functional.softplus(others - logits) * safe).sum(dim=1) / safe.sum(dim=1).clamp(min=1)).mean()


def regret_loss(logits: Tensor, regrets: Tensor) -> Tensor:
    """The expected regret of a choice among the weighed guesses. A near tie then costs little, and a bad guess much."""
    return (logits.masked_fill(regrets.isnan(), MASKED).softmax(dim=1) * regrets.nan_to_num()).sum(dim=1).mean()


def risk_loss(predicted: Tensor, risks: Tensor) -> Tensor:
    known = ~risks.isnan()
    return functional.binary_cross_entropy_with_logits(predicted[known], risks[known], reduction="sum") / max(
        1, int(known.sum())
    )
