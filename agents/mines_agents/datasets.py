"""An agent's games as a Minari dataset."""

import re
import shutil
import warnings
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gymnasium
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.storage import get_dataset_path

from mines_agents.agent import agent_name
from mines_agents.evaluation.evaluate import evaluate
from mines_env._support.checks import InputError
from mines_env.config import Configuration

_DATASET_ID = re.compile(r"([-\w]{2,}/)*[-\w]+-v\d+")
_EPISODES_AT_ONCE = 256


def collect_dataset(
    agent: Any,
    config: Configuration,
    games: int,
    seed: int = 0,
    dataset_id: str | None = None,
    observation: str = "state",
    workers: int = 1,
    progress: Callable[[int], None] | None = None,
) -> Any:
    """Play games, and store each as an episode whose seed and actions replay it. Return the `MinariDataset`."""
    name = agent_name(agent)
    if dataset_id is None:
        slug = re.sub(r"\W+", "-", Path(name).name).strip("-") or "agent"
        dataset_id = f"minesweeper/{config.width}x{config.height}-{config.mines}-{config.first_click}/{slug}-v0"
    if not _DATASET_ID.fullmatch(dataset_id):
        raise InputError(f"dataset must look like NAMESPACE/NAME-v0, in letters, digits, - and _, got {dataset_id!r}")
    folder = get_dataset_path(dataset_id)
    if folder.exists():
        raise InputError(f"the dataset {dataset_id!r} already exists in {folder}: give another with --dataset")
    env = gymnasium.make("Minesweeper-v0", observation=observation, **asdict(config))
    result = evaluate(agent, config, games, seed, workers, progress=progress)
    description = (
        f"{games:,} games by {name} on {config}, first click {config.first_click}; it won {result.win_rate:.1%}."
    )
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "`.*` is set to None")  # Authors and links are the user's to add.
            dataset = minari.create_dataset_from_buffers(
                dataset_id, [], env, algorithm_name=name, description=description
            )
        played = list(zip(result.seeds.tolist(), result.records, strict=True))
        for first in range(0, games, _EPISODES_AT_ONCE):
            episodes = [
                _episode(env, game_seed, game.moves) for game_seed, game in played[first : first + _EPISODES_AT_ONCE]
            ]
            dataset.update_dataset_from_buffer(episodes)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)  # Half a dataset would pass for a whole one.
        raise
    return minari.load_dataset(dataset_id)


def _episode(env: gymnasium.Env, seed: int, moves: np.ndarray) -> Any:
    first_observation, first_info = env.reset(seed=seed)
    observations, rewards, terminations, truncations, infos = zip(*map(env.step, moves), strict=True)
    return EpisodeBuffer(
        seed=seed,
        observations=np.stack([first_observation, *observations]),
        actions=moves.astype(np.int64),
        rewards=list(rewards),
        terminations=list(terminations),
        truncations=list(truncations),
        infos={key: np.array([info[key] for info in (first_info, *infos)]) for key in first_info},
    )
