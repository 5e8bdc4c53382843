import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecMonitor

from mines_agents import MixedBoards, make_vec_env
from references import layout

QUICK = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}


def mixed(**keywords):
    return MixedBoards([make_vec_env(n_envs=2, width=w, height=h, mines=2, **keywords) for w, h in ((3, 4), (5, 2))])


@pytest.mark.parametrize("observation", ["state", "one_hot"])
def test_mixed_boards_mask_their_padding_and_train_maskable_ppo(observation):
    envs = mixed(observation=observation)
    envs.reset()
    observed = envs.step(np.zeros(4, int))[0]
    assert envs.observation_space.contains({key: rows[0] for key, rows in observed.items()})
    codes = observed["observation"].argmax(axis=1) if observation == "one_hot" else observed["observation"]
    assert np.array_equal(envs.env_method("action_masks"), codes.reshape(4, -1) == 0) and (codes[0, :, 3:] == 11).all()
    assert MaskablePPO("MultiInputPolicy", envs, **QUICK).learn(64).num_timesteps == 64


def test_the_risks_and_masks_of_mixed_boards_count_cells_as_actions_do():
    envs, rng, ended = mixed(risks=True), np.random.default_rng(0), 0
    envs.seed(0)
    envs.reset()
    infos = envs.reset_infos
    for _ in range(20):
        assert np.array_equal([info["action_mask"] for info in infos], envs.action_masks())
        actions = [rng.choice(np.flatnonzero(info["action_mask"])) for info in infos]
        risks = [info["risks"].ravel()[action] for info, action in zip(infos, actions, strict=True)]
        _, _, dones, infos = envs.step(np.array(actions))
        assert [info["cost"] for info in infos] == pytest.approx(risks)
        infos, ended = list(np.where(dones, envs.reset_infos, infos)), ended + dones.sum()
    assert ended > 4


def test_mixed_boards_take_options_and_render():
    envs = mixed(render_mode="rgb_array")
    envs.set_options([{}, {}, {}, {"layout": layout("*....", ".....")}])
    envs.reset()
    assert envs.step(np.zeros(4, int))[1][3] == -1
    assert envs.render().shape == (2 * 4 * 32, 2 * 5 * 32, 3)
    texts = mixed(render_mode="ansi")
    texts.reset()
    assert texts.render()[3] == ". . . . .\n. . . . ."
    with pytest.raises(ValueError, match="must all have observation="):
        MixedBoards([make_vec_env(), make_vec_env(observation="one_hot")])


def test_each_slot_plays_the_games_of_its_part_with_its_own_rewards_and_padding_is_a_repeat():
    def parts():
        return [
            make_vec_env(n_envs=3, seed=1, width=3, height=4, mines=2, mine_reward=-2, max_steps=3),
            make_vec_env(n_envs=2, seed=2, width=5, height=4, mines=3, first_click="opening"),
            make_vec_env(n_envs=1, seed=3, width=3, height=4, mines=2),
        ]

    envs, alone, random = MixedBoards(parts(), tell_rule=True), parts(), np.random.default_rng(0)
    assert envs.reset()["promises_zero"].ravel().tolist() == [0, 0, 0, 1, 1, 0]
    assert [config.width for config in envs.get_attr("config")] == [3, 3, 3, 5, 5, 3]
    for part in alone:
        part.reset()
    for rows, columns in zip(random.integers(4, size=(40, 6)), random.integers(3, size=(40, 6)), strict=True):
        observed, rewards, dones, _ = envs.step(5 * rows + columns)
        for part, slots in zip(alone, np.split(np.arange(6), [3, 5]), strict=True):
            width = part.config.width
            expected = part.step(width * rows[slots] + columns[slots])[:3]
            np.testing.assert_equal((observed["observation"][slots, :, :width], rewards[slots], dones[slots]), expected)
    envs.reset()
    assert envs.step(np.full(6, 4))[1][:3] == pytest.approx(-0.05)


def test_what_cannot_be_joined_is_refused():
    with pytest.raises(ValueError, match="risks=True"):
        MixedBoards([make_vec_env(), make_vec_env(risks=True)])
    for part in (VecMonitor(make_vec_env()), make_vec_env("Minesweeper-Memory-v0")):
        with pytest.raises(TypeError, match="for the plain game"):
            MixedBoards([part])
    with pytest.raises(ValueError, match="keeps its board"):
        mixed().set_boards(["beginner"])
