"""Stand-ins for what the models of releases 0.1 to 0.4 name, and upgrades of what they hold."""

from typing import Any

from gymnasium import spaces
from stable_baselines3.common.buffers import DictRolloutBuffer, RolloutBuffer

from mines_agents.old_files.runs import OLD_DQN_SETTINGS
from mines_agents.policies.base import without_stock_layers
from mines_agents.policies.ppo import MinesweeperPolicy


class OldPolicy(MinesweeperPolicy):
    """Up to 0.3 it took the keywords of stock layers, and ignored them."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **without_stock_layers(keywords))


class OldRate:
    """The falling rate of 0.4. A stock algorithm has no count of updates, so it goes on at the rate's last value."""

    def __init__(self, rate: float, halved_after: int, halved_for_others: int | None = None) -> None:
        self.rate = rate
        self.halved_after = halved_after

    def __call__(self, progress_remaining: float) -> float:
        return self.rate / 20


def held_then_falling(progress_remaining: float) -> float:
    """The learning rate of 0.3."""
    return 3e-3 * min(1.0, 1.3 * max(progress_remaining, 0.0))


def stock_rollout_buffer(size: int, space: Any, *arguments: Any, kept_share: float, **keywords: Any) -> RolloutBuffer:
    """Stock PPO takes no weights, so it goes on with all the steps of a rollout."""
    buffer_class = DictRolloutBuffer if isinstance(space, spaces.Dict) else RolloutBuffer
    return buffer_class(size, space, *arguments, **keywords)


def upgrades_of(stored: dict[str, Any]) -> dict[str, Any]:
    """The attributes that one of our algorithms must change in a file of 0.4 or earlier, or of a stock algorithm."""
    if "curve" in stored:
        return {}
    changes: dict[str, Any] = {"schedules": {}}
    if "n_epochs" in stored:
        changes["rollout_size"] = None
    else:
        changes |= OLD_DQN_SETTINGS
    if isinstance(stored["learning_rate"], OldRate):
        changes["learning_rate"] = stored["learning_rate"].rate
        changes["halved_after"] = stored["learning_rate"].halved_after
    else:
        changes["halved_after"] = float("inf")
    if stored.get("rollout_buffer_class") is stock_rollout_buffer:
        changes["rollout_buffer_class"] = None
        changes["rollout_buffer_kwargs"] = {}
    if stored.get("replay_ratio") is not None:
        changes["gradient_steps"] = None
    return changes


def upgrade_replay_buffer(buffer: Any) -> None:
    if hasattr(buffer, "_surprises"):
        buffer.priorities = vars(buffer).pop("_surprises")
