"""An agent's games as a Minari dataset."""

import re
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gymnasium
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.namespace import create_namespace, list_local_namespaces
from minari.storage import get_dataset_path

from mines_agents.agent import Agent, agent_name
from mines_agents.evaluation.evaluate import evaluate
from mines_agents.evaluation.results import Evaluation
from mines_agents.plumbing.messages import counted
from mines_env.config import Configuration
from mines_env.plumbing.checks import MAX_SEED, InputError
from mines_env.plumbing.files import PARTIAL_SUFFIX
from mines_env.plumbing.process import with_variable

_DATASET_ID = re.compile(r"([-\w]{2,}/)*[-\w]+-v\d+")
_EPISODES_AT_ONCE = 64
_ROOT_VARIABLE = "MINARI_DATASETS_PATH"  # Minari takes its root in no other way.


def collect_dataset(
    agent: Agent,
    config: Configuration,
    games: int,
    seed: int = 0,
    dataset_id: str | None = None,
    observation: str = "state",
    workers: int = 1,
    progress: Callable[[int], None] | None = None,
    *,
    name: str | None = None,
) -> Any:
    """Play games, and store each as an episode whose seed and actions replay it. Return the `MinariDataset`.

    The dataset appears whole or not at all. `progress` is called with the number of episodes written.
    """
    name = name or agent_name(agent)
    if dataset_id is None:
        slug = re.sub(r"\W+", "-", Path(name).name).strip("-") or "agent"
        dataset_id = f"minesweeper/{config.width}x{config.height}-{config.mines}-{config.first_click}/{slug}-v0"
    if not _DATASET_ID.fullmatch(dataset_id):
        raise InputError(f"dataset must look like NAMESPACE/NAME-v0, in letters, digits, - and _, got {dataset_id!r}")
    folder = get_dataset_path(dataset_id)
    if folder.exists():
        raise InputError(f"the dataset {dataset_id!r} already exists in {folder}: give another with --dataset")
    env = gymnasium.make("Minesweeper-v0", observation=observation, **asdict(config))
    with _staged(dataset_id) as root:
        with warnings.catch_warnings(), with_variable(_ROOT_VARIABLE, str(root)):
            warnings.filterwarnings("ignore", "`.*` is set to None")  # Authors and links are the user's to add.
            dataset = minari.create_dataset_from_buffers(dataset_id, [], env, algorithm_name=name)

        def write(played: Evaluation) -> None:
            for first in range(dataset.total_episodes, played.games, _EPISODES_AT_ONCE):
                batch = enumerate(played.records[first : first + _EPISODES_AT_ONCE], seed + first)
                dataset.update_dataset_from_buffer([_episode(env, own & MAX_SEED, game.moves) for own, game in batch])
                if progress:
                    progress(dataset.total_episodes)

        result = evaluate(agent, config, games, seed, workers, observer=write)
        played = f"{counted(games, 'game')} by {name} on {config}, first click {config.first_click}"
        dataset.storage.update_metadata({"description": f"{played}; it won {result.win_rate:.1%}."})
    return minari.load_dataset(dataset_id)


@contextmanager
def _staged(dataset_id: str) -> Iterator[Path]:
    """A hidden root for datasets. Once the block has ended well, the dataset in it moves to its place."""
    get_dataset_path("").mkdir(parents=True, exist_ok=True)
    root = Path(tempfile.mkdtemp(PARTIAL_SUFFIX, ".", get_dataset_path("")))
    try:
        yield root
        namespace = dataset_id.rpartition("/")[0]
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
        (root / dataset_id).rename(get_dataset_path(dataset_id))
    finally:
        shutil.rmtree(root, ignore_errors=True)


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
