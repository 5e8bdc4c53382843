"""The `VecEnv` of each task, against `DummyVecEnv`, and how its models are scored."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import TransformReward
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import load_results
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from mines_agents import as_model, evaluate, load_agent, make_vec_env
from mines_agents.envs.vec_env import MinesweeperVecEnv
from mines_env import Configuration

SMALL = {"width": 4, "height": 3, "mines": 3}
BOARDS = [Configuration(width=5, height=2, mines=2), Configuration(width=3, height=4, mines=3)]


@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [
        ("Minesweeper-v0", SMALL | {"risks": True, "risk_reward": -1.0, "first_click": "any", "max_steps": 4}),
        ("Minesweeper-Mixed-v0", {"boards": BOARDS, "risks": True}),
        ("Minesweeper-Memory-v0", SMALL | {"num_layouts": 5}),
    ],
)
def test_it_equals_dummy_vec_env(env_id, keywords):
    native, dummy = make_vec_env(env_id, 4, **keywords), DummyVecEnv([lambda: gymnasium.make(env_id, **keywords)] * 4)
    dummy._seeds = native.seed(3)
    np.testing.assert_equal(native.reset(), dummy.reset())
    assert type(native) is MinesweeperVecEnv and native.has_attr("action_masks") == ("Memory" not in env_id)
    for step, actions in enumerate(np.random.default_rng(0).integers(native.action_space.n, size=(60, 4))):
        if step == 30 and "boards" in keywords:
            native.set_boards(BOARDS, [0, 1]), dummy.env_method("set_boards", BOARDS, [0, 1])
        (*ours, infos), (*theirs, their_infos) = native.step(actions), dummy.step(actions)
        np.testing.assert_equal([ours, native.reset_infos], [theirs, dummy.reset_infos])
        for info, their in zip(infos, their_infos, strict=True):
            info.pop("episode", None)
            np.testing.assert_equal({"TimeLimit.truncated": False} | info, their)


def test_wrappers_need_single_envs_and_set_boards_works_either_way():
    for keywords in ({}, {"wrappers": [gymnasium.Wrapper]}):
        envs = make_vec_env("Minesweeper-Mixed-v0", 3, boards=BOARDS, **keywords)
        assert isinstance(envs, DummyVecEnv) == bool(keywords)
        envs.set_boards(BOARDS[:1])
        assert envs.reset()["mines"].tolist() == [[2]] * 3
        envs.env_method("set_boards", BOARDS[1:])
        assert envs.reset()["mines"].tolist() == [[3]] * 3 and envs.get_attr("boards") == [BOARDS[1:]] * 3


def test_a_model_of_the_memory_task_is_scored_there_or_not_at_all():
    model = PPO("MlpPolicy", make_vec_env("Minesweeper-Memory-v0", 2, **SMALL))
    with pytest.raises(ValueError, match=r"Memory-v0.* make_env"):
        evaluate(model, Configuration(**SMALL), 5)
    assert evaluate(model, make_env=lambda: gymnasium.make("Minesweeper-Memory-v0", **SMALL), games=5).games == 5
    with pytest.raises(ValueError, match="would show the earlier moves"):
        evaluate(model, make_env=lambda: gymnasium.make("Minesweeper-Memory-v0", **SMALL), mask=True)


def test_an_environment_of_few_layouts_is_not_scored():
    with pytest.raises(ValueError, match="num_layouts"):
        evaluate(
            as_model(load_agent("random"), "beginner"), make_env=lambda: gymnasium.make("Minesweeper-v0", num_layouts=9)
        )


@pytest.mark.parametrize(
    "options",
    [
        {"wrapper_class": TransformReward, "wrapper_kwargs": {"func": abs}},
        {"wrappers": [lambda env: TransformReward(env, abs)], "vectorization_mode": "sync"},
        {
            "wrappers": [lambda env: TransformReward(env, abs)],
            "vec_env_cls": partial(SubprocVecEnv, start_method="fork"),
        },
    ],
)
def test_the_options_of_sb3_and_gymnasium_wrap_the_same_games(options):
    native, wrapped = (make_vec_env("Minesweeper-v0", 2, seed=5, **SMALL, **more) for more in ({}, options))
    np.testing.assert_equal(native.reset(), wrapped.reset())
    for actions in np.random.default_rng(0).integers(12, size=(30, 2)):
        observations, rewards, dones, _ = native.step(actions)
        seen, wrapped_rewards, wrapped_dones, _ = wrapped.step(actions)
        np.testing.assert_equal((seen, wrapped_dones), (observations, dones))
        assert wrapped_rewards == pytest.approx(abs(rewards))
    wrapped.close()


def test_monitor_dir_gets_the_logs_that_sb3_reads(tmp_path):
    envs = make_vec_env(n_envs=2, seed=0, monitor_dir=tmp_path, **SMALL)
    envs.reset()
    ended = sum(envs.step(np.full(2, step % 12))[2].sum() for step in range(40))
    envs.close()
    assert len(load_results(str(tmp_path))) == ended > 4
    with pytest.raises(ValueError, match="vec_env_cls=SubprocVecEnv"):
        make_vec_env(vectorization_mode="async")
