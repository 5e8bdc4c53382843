"""Agents for mines-env, and the means to train and judge them."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mines_agents.agent import Agent
    from mines_agents.analysis import analyze, replay
    from mines_agents.evaluation.evaluate import evaluate
    from mines_agents.evaluation.records import load_records, save_records
    from mines_agents.evaluation.results import Evaluation
    from mines_agents.evaluation.statistics import aggregate, compare
    from mines_agents.loading import load_agent
    from mines_agents.sb3.mixed_boards import MixedBoards
    from mines_agents.sb3.policy import PPO_SETTINGS, MinesweeperPolicy
    from mines_agents.sb3.transfer import to_sb3
    from mines_agents.sb3.vec_env import make_vec_env
    from mines_agents.training.recipe import load_recipe
    from mines_agents.training.runs import resume, train

_HOMES = {
    "agent": ["Agent"],
    "analysis": ["analyze", "replay"],
    "evaluation.evaluate": ["evaluate"],
    "evaluation.records": ["load_records", "save_records"],
    "evaluation.results": ["Evaluation"],
    "evaluation.statistics": ["aggregate", "compare"],
    "loading": ["load_agent"],
    "plots": [],
    "training.recipe": ["load_recipe"],
}
_HOMES_WITH_TORCH = {
    "sb3.mixed_boards": ["MixedBoards"],
    "sb3.policy": ["PPO_SETTINGS", "MinesweeperPolicy"],
    "sb3.transfer": ["to_sb3"],
    "training.runs": ["resume", "train"],
    "sb3.vec_env": ["make_vec_env"],
}
__all__ = [
    "PPO_SETTINGS",
    "Agent",
    "Evaluation",
    "MinesweeperPolicy",
    "MixedBoards",
    "aggregate",
    "analyze",
    "compare",
    "evaluate",
    "load_agent",
    "load_recipe",
    "load_records",
    "make_vec_env",
    "replay",
    "resume",
    "save_records",
    "to_sb3",
    "train",
]


def __getattr__(name: str) -> Any:
    # Even mines_env is imported late, so that `mines --help` does not wait for Gymnasium.
    from mines_env._support.extras import lazy_exports, needs_extra

    if any(name in names for names in _HOMES_WITH_TORCH.values()):
        with needs_extra("train", f"mines_agents.{name}"):
            return lazy_exports(__name__, _HOMES_WITH_TORCH)(name)
    return lazy_exports(__name__, _HOMES)(name)
