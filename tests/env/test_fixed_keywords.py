"""Curricula set attributes on a running environment. That must never change only what it says."""

import gymnasium
import pytest

from mines_env import Configuration, MixedVectorEnv
from mines_env.text import ToolGame

MAKERS = {
    "plain": lambda: gymnasium.make("Minesweeper-v0").unwrapped,
    "batch": lambda: gymnasium.make_vec("Minesweeper-v0", 2).unwrapped,
    "mixed": lambda: gymnasium.make("Minesweeper-Mixed-v0").unwrapped,
    "mixed batch": lambda: MixedVectorEnv(2),
    "memory": lambda: gymnasium.make("Minesweeper-Memory-v0").unwrapped,
    "text": lambda: gymnasium.make("Minesweeper-Text-v1").unwrapped,
    "tool": ToolGame,
}
CHANGES = {"config": Configuration(width=9, height=9, mines=30), "mines": 30, "mine_reward": -5, "max_steps": 3}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_keyword_can_be_read_and_not_set(make):
    env = make()
    for name, value in CHANGES.items():
        with pytest.raises(ValueError, match="set_boards"):
            setattr(env, name, value)
    assert env.mine_reward == -1


@pytest.mark.slow
def test_nor_through_a_batch_or_a_wrapper():
    from stable_baselines3.common.vec_env import SubprocVecEnv

    from mines_agents import make_vec_env

    in_processes = make_vec_env(vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "spawn"})
    setters = [
        gymnasium.make("Minesweeper-v0").set_wrapper_attr,
        gymnasium.make_vec("Minesweeper-v0", 2).set_attr,
        gymnasium.make_vec("Minesweeper-v0", 2, vectorization_mode="sync").set_attr,
        make_vec_env(n_envs=2).set_attr,
        in_processes.set_attr,
    ]
    for set_attribute in setters:
        with pytest.raises(ValueError, match="set_boards"):
            set_attribute("mine_reward", -5)
    assert in_processes.get_attr("mine_reward") == [-1]
    in_processes.close()
