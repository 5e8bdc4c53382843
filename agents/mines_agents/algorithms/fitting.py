"""Keeping a network's strength when it goes on by another method.

Its outputs are first fitted to what that method reads in them. The network is its own teacher. It learns to choose
as it did, and it learns its second output from how its moves end. No solver has a part in that.
"""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from mines_agents.baselines.network_agent import NetworkAgent
from mines_agents.envs.curriculum import ONLY_THE_PENALTY, PracticeEnv
from mines_agents.evaluation.evaluate import evaluate
from mines_agents.networks.base import Network
from mines_agents.networks.graph.architecture import LOGITS_A_VALUE
from mines_agents.networks.graph.module import MinesweeperNetwork
from mines_agents.networks.optimizer import Soap, descend
from mines_agents.networks.outputs import Outputs
from mines_agents.policies.base import best_cells
from mines_env.config import UNOPENED, Configuration
from mines_env.engine.mixed_batch import RULE_KEY
from mines_env.plumbing.checks import InputError

# How a network goes on after the fit. A new method's optimizer knows nothing of it, and must not shake it.
# With random first clicks, DQN would move its start to a cell from which it has not yet learned to play.
AFTER_THE_FIT = {"learning_rate": 1e-4, "halved_after": 1000, "exploring_starts": 0.0}

_REWARDS_OF_MASKED_PLAY = {"safe_reward": 0.0, "blind_reward": None} | ONLY_THE_PENALTY
_UPDATES = 800
_UPDATES_TO_FULL_SCALE = 300
_BATCH_SIZE = 128
_RATE = 2e-3
_RANDOM_MOVES = 0.05  # So that it also sees what the cells are worth that it never opens.
_VALUE_WEIGHT = 10.0
_TRIAL_GAMES = 100
_TRIAL_SEED = 6 * 10**8


def plays_well(network: Network, board: Configuration) -> bool:
    """Whether its moves hit a mine less than half as often as random ones do."""

    def losses_a_move(agent: NetworkAgent | str) -> float:
        result = evaluate(agent, board, _TRIAL_GAMES, _TRIAL_SEED)
        return (result.games - result.wins) / sum(len(record.moves) for record in result.records)

    return losses_a_move(NetworkAgent(network)) < losses_a_move("random") / 2


def require_lasting_strength(network: Network, method: str, cure: str) -> None:
    """Refuse the changes of method that weaken the graph network. `cure` says how to train all the same."""
    if not isinstance(network, MinesweeperNetwork):
        return
    if method == "dqn" and not network.plays_values:
        reason = "DQN plays a network's values, and this graph network plays its logits"
    elif method == "imitation" and network.plays_values:
        reason = "imitation unsettles a graph network that learned by DQN"
    else:
        return
    raise InputError(f"{reason}, so it would grow weaker. By PPO it keeps its strength. {cure}")


def require_rewards(required: dict[str, Any] | None, paid: dict[str, Any] | None) -> None:
    """Refuse other rewards than those that a network's values are for, if both are known."""
    if required is None or paid is None:
        return
    for name, usual in _REWARDS_OF_MASKED_PLAY.items():
        amount = required.get(name, usual)
        if paid[name] != amount:
            raise InputError(
                f"the network's values are for {name}={amount}, and env pays {paid[name]}, so it would grow weaker. "
                "Give a board as env, or an env with the same rewards. To train all the same, give to_sb3 "
                "may_weaken=True"
            )


def fit_outputs(network: Network, played_values: bool, boards: Sequence[Configuration], gamma: float | None) -> None:
    """Fit a network in place. It has the old weights, and `plays_values` as the new method needs it.

    Args:
        network: The network.
        played_values: Whether it played its values before.
        boards: Those that it is to train on.
        gamma: The discount of the values that the new method needs, or None if it needs risks.
    """
    if isinstance(network, MinesweeperNetwork) and not network.plays_values:
        # It has an output for each purpose, so its play needs no fit. Values that are noise would wreck the rest.
        if gamma is not None and not played_values:
            network.heads.weight.data[1] = 0
            network.heads.bias.data[1] = 0
        return
    teacher = copy.deepcopy(network).eval()
    teacher.plays_values = played_values
    envs = PracticeEnv(boards[-1], boards, max(_BATCH_SIZE, len(boards)), ONLY_THE_PENALTY, tell_rule=True)
    envs.seed(int(torch.randint(2**62, ())))
    optimizer = Soap(network.parameters(), _RATE, every_matrix=True)
    observed = envs.reset()
    chances = _chances(teacher, observed)
    takes_up_values = network.plays_values and not played_values
    # It takes longer to teach the same moves to an output that did not choose them before.
    updates = _UPDATES if network.plays_values == played_values else 2 * _UPDATES
    for update in range(updates):
        actions = _explore(chances, observed)
        following, rewards, ended, _ = envs.step(actions.cpu().numpy()[:, 0])
        next_chances = _chances(teacher, following)
        targets = torch.from_numpy(rewards).to(chances.device)
        if gamma is not None:
            with torch.no_grad():
                next_values = (next_chances * _outputs(network.eval(), following).values).sum(dim=1)
            targets = targets + gamma * next_values * torch.from_numpy(~ended).to(chances.device)

        outputs = _outputs(network.train(), observed)
        logits = outputs.logits
        if takes_up_values:
            # That output may be far larger than a value yet. At the full scale, its gradients would wreck the rest.
            logits = logits / LOGITS_A_VALUE ** max(1 - update / _UPDATES_TO_FULL_SCALE, 0)
        loss = functional.cross_entropy(logits, chances)
        if gamma is None:
            loss = loss + functional.binary_cross_entropy_with_logits(outputs.risks.gather(1, actions)[:, 0], -targets)
        else:
            loss = loss + _VALUE_WEIGHT * functional.mse_loss(outputs.values.gather(1, actions)[:, 0], targets)
        for group in optimizer.param_groups:
            group["lr"] = _RATE * (1 - update / updates)
        descend(optimizer, loss, max_grad_norm=1.0)
        observed = following
        chances = next_chances


def _outputs(network: Network, observed: Any) -> Outputs:
    return network.infer(observed["observation"], observed["mines"][:, 0], observed[RULE_KEY][:, 0] > 0)


@torch.no_grad()
def _chances(teacher: Network, observed: Any) -> Tensor:
    """Half is its policy and half its best move, or a near tie could tip the other way."""
    logits = _outputs(teacher, observed).logits
    best = functional.one_hot(best_cells(logits), logits.shape[1])
    return (logits.softmax(dim=1) + best) / 2


def _explore(chances: Tensor, observed: Any) -> Tensor:
    """A move for each board, (boards, 1)."""
    unopened = torch.from_numpy(observed["observation"] == UNOPENED).flatten(1).to(chances)
    evenly = unopened / unopened.sum(dim=1, keepdim=True)
    return torch.multinomial(chances.lerp(evenly, _RANDOM_MOVES), 1)
