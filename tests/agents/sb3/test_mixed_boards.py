import numpy as np
import pytest
from sb3_contrib import MaskablePPO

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
