"""`evaluate` must score a user's model as it plays in its own environment, or say why it cannot."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces, wrappers
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnvWrapper, VecFrameStack, VecNormalize

from mines_agents import (
    PPO_SETTINGS,
    MinesweeperPolicy,
    MixedBoards,
    as_model,
    evaluate,
    load_agent,
    make_vec_env,
    to_sb3,
)
from mines_env import Configuration
from mines_env.env import MinesweeperEnv
from mines_env.wrappers import MinesInObservation
from references import layout

BOARD = {"width": 4, "height": 3, "mines": 2}
CONFIG = Configuration(**BOARD)
GAMES = 12
QUICK = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}


def scaled(env):
    return wrappers.TransformObservation(env, lambda state: state / np.float32(11), spaces.Box(0, 1, (3, 4)))


def reversed_actions(env):
    return wrappers.TransformAction(env, lambda action: 11 - action, env.action_space)


class Negated(VecEnvWrapper):
    """Holds a row for each slot, as users' wrappers may."""

    def __init__(self, envs):
        super().__init__(envs, spaces.Box(-11, 0, (3, 4)))
        self.signs = np.full((envs.num_envs, 1, 1), -1, np.float32)

    def reset(self):
        return self.signs * self.venv.reset()

    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        return self.signs * observations, *rest


class Noted(gymnasium.Wrapper):
    def reset(self, **keywords):
        self.games = [*getattr(self, "games", []), []]
        return self.env.reset(**keywords)

    def step(self, action):
        self.games[-1].append(int(action))
        return self.env.step(action)


def moves_in_own_env(model, envs, noted, seed):
    """The loop that a user would write."""
    envs.seed(seed)
    observation, memory, done = envs.reset(), None, np.ones(1, bool)
    game = noted.games[-1]
    while not (game and done[0]):
        masks = {"action_masks": np.stack(envs.env_method("action_masks"))} if isinstance(model, MaskablePPO) else {}
        action, memory = model.predict(observation, memory, done, deterministic=True, **masks)
        observation, _, done, _ = envs.step(action)
    return game


@pytest.mark.parametrize(
    ("algorithm", "policy", "wrap", "wrap_batch"),
    [
        (MaskablePPO, "MlpPolicy", Monitor, VecNormalize),
        (MaskablePPO, "MultiInputPolicy", MinesInObservation, VecNormalize),
        (MaskablePPO, "MlpPolicy", Monitor, lambda envs: VecNormalize(VecFrameStack(envs, 3))),
        (MaskablePPO, "MlpPolicy", Monitor, Negated),
        (MaskablePPO, "MlpPolicy", scaled, None),
        (MaskablePPO, "MlpPolicy", lambda env: wrappers.FrameStackObservation(env, 2), None),
        (MaskablePPO, "MlpPolicy", wrappers.NormalizeObservation, None),
        (PPO, "MlpPolicy", reversed_actions, None),
        (RecurrentPPO, "MlpLstmPolicy", Monitor, None),
    ],
)
def test_a_model_is_scored_as_it_plays(algorithm, policy, wrap, wrap_batch):
    noted = Noted(gymnasium.make("Minesweeper-v0", **BOARD))
    envs = DummyVecEnv([lambda: wrap(noted)])
    envs = wrap_batch(envs) if wrap_batch else envs
    model = algorithm(policy, envs, **QUICK).learn(64)
    with torch.no_grad():  # So that its moves turn on what it sees and remembers.
        for weights in model.policy.parameters():
            weights.normal_(std=0.5 * (weights.ndim > 1))
    result = evaluate(model, CONFIG, GAMES, seed=0)
    envs.training = envs.envs[0].update_running_mean = False
    expected = [moves_in_own_env(model, envs, noted, seed) for seed in range(GAMES)]
    assert [game.moves.tolist() for game in result.records] == expected
    assert len(set(map(tuple, expected))) > 3
    if wrap_batch in (None, VecNormalize) and wrap is not wrappers.NormalizeObservation:
        asked = evaluate(model, make_env=lambda: wrap(plain()), games=GAMES, seed=0)
        assert [game.moves.tolist() for game in asked.records] == expected


def test_a_normalised_model_on_our_batch_in_workers_on_layouts_and_once_saved(tmp_path):
    envs = VecNormalize(make_vec_env(n_envs=4, seed=0, **BOARD))
    model = MaskablePPO("MlpPolicy", envs, **QUICK).learn(128)
    result = evaluate(model, CONFIG, 1001, workers=2)
    assert np.array_equal(result.cleared[:50], evaluate(model, CONFIG, 50).cleared)
    assert evaluate(model, layouts={"one": layout("*...", "....", "....")}).games == 1
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="VecNormalize"):
        evaluate(MaskablePPO.load(tmp_path / "model"), CONFIG, 1)
    assert evaluate(MaskablePPO.load(tmp_path / "model", envs), CONFIG, 1).setup == result.setup
    envs.obs_rms.mean += 1
    assert evaluate(model, CONFIG, 1).setup.weights_hash != result.setup.weights_hash


def test_scaled_rewards_alone_are_no_obstacle(tmp_path):
    for policy in ("MlpPolicy", MinesweeperPolicy):
        model = PPO(policy, VecNormalize(make_vec_env(n_envs=2, **BOARD), norm_obs=False), **QUICK).learn(32)
        model.save(tmp_path / "model")
        assert np.array_equal(
            evaluate(PPO.load(tmp_path / "model"), CONFIG, 20).cleared, evaluate(model, CONFIG, 20).cleared
        )


class Fog(gymnasium.ObservationWrapper):
    def observation(self, state):
        return np.where((state > 1) & (state < 10), np.uint8(2), state)


class Shifted(gymnasium.Wrapper):
    def step(self, action):
        return self.env.step((action + 1) % 12)


def plain():
    return gymnasium.make("Minesweeper-v0", **BOARD)


@pytest.mark.parametrize(
    ("policy", "wrap", "in_process"),
    [
        (MinesweeperPolicy, Fog, True),
        (MinesweeperPolicy, Shifted, True),
        (MinesweeperPolicy, Fog, False),
        ("MlpPolicy", Shifted, False),
        ("MlpPolicy", scaled, False),
        ("MlpPolicy", reversed_actions, False),
    ],
)
def test_a_wrapper_that_we_cannot_play_is_refused_and_make_env_plays_it(policy, wrap, in_process):
    def make_env():
        return wrap(noted := Noted(plain())), noted

    envs = DummyVecEnv([lambda: make_env()[0]]) if in_process else SubprocVecEnv([lambda: wrap(plain())], "fork")
    model = PPO(policy, envs, seed=0)
    with pytest.raises(ValueError, match="make_env"):
        evaluate(model, CONFIG, 1)
    envs.close()
    result = evaluate(model, make_env=lambda: make_env()[0], games=GAMES, seed=0)
    env, noted = make_env()
    expected = [moves_in_own_env(model, DummyVecEnv([lambda: env]), noted, seed) for seed in range(GAMES)]
    assert [game.moves.tolist() for game in result.records] == expected


def test_a_wrapper_that_may_be_harmless_warns_and_known_ones_do_not(tmp_path, recwarn):
    model = PPO(MinesweeperPolicy, Monitor(MinesInObservation(plain())))
    evaluate(model, CONFIG, 1)
    assert not recwarn
    with pytest.warns(UserWarning, match=r"without Noted.*make_env"):
        evaluate(PPO(MinesweeperPolicy, Noted(plain())), CONFIG, 1)
    model.save(tmp_path / "model")
    with pytest.warns(UserWarning, match=r"has no env.*make_env"):
        evaluate(PPO.load(tmp_path / "model"), CONFIG, 1)


def test_a_model_that_stalls_is_told_of_the_mask():
    model = PPO("MlpPolicy", plain(), seed=0)
    with pytest.warns(UserWarning, match="mask=True"):
        assert evaluate(model, CONFIG, 20).truncated.any()
    masked = evaluate(model, make_env=plain, games=20, mask=True)
    assert not masked.truncated.any() and np.array_equal(masked.won, evaluate(model, CONFIG, 20, mask=True).won)


def test_other_peoples_tools_play_our_agents():
    envs = make_vec_env(n_envs=4, seed=0, env_kwargs=BOARD | {"reveal_reward": 0}, mine_reward=0)
    assert evaluate_policy(as_model(load_agent("solver"), CONFIG), envs, 200)[0] == pytest.approx(0.85, abs=0.1)
    with pytest.raises(ValueError, match="mines is given twice"):
        make_vec_env(env_kwargs=BOARD, mines=1)


def test_a_subclass_may_change_rewards_but_not_what_the_model_sees():
    def subclass(change):
        return type("Own", (MinesweeperEnv,), {"step": lambda env, cell: change(*MinesweeperEnv.step(env, cell))})(
            **BOARD
        )

    with pytest.warns(UserWarning, match="without Own"):
        assert evaluate(PPO("MlpPolicy", subclass(lambda state, _, *rest: (state, 0, *rest))), CONFIG, 2).games == 2
    with pytest.raises(ValueError, match=r"Own changes.*make_env"):
        evaluate(PPO("MlpPolicy", subclass(lambda state, *rest: (state[::-1], *rest))), CONFIG, 2)


def test_our_policy_refuses_scaled_or_stacked_observations():
    def envs():
        return make_vec_env(n_envs=32, **BOARD)

    for attempt in (
        lambda: PPO(MinesweeperPolicy, VecNormalize(envs()), **PPO_SETTINGS).learn(256),
        lambda: evaluate(PPO(MinesweeperPolicy, VecNormalize(envs()), **PPO_SETTINGS), CONFIG, 1),
        lambda: to_sb3(load_agent("ppo"), VecNormalize(envs())),
    ):
        with pytest.raises(ValueError, match="norm_obs=False"):
            attempt()
    with pytest.raises(ValueError, match="an action for each cell"):
        PPO(MinesweeperPolicy, VecFrameStack(envs(), 2))


@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 1 cannot read the pickles of NumPy 2")
@pytest.mark.parametrize(("rule", "wins"), [("safe", 180), ("opening", 187)])
def test_a_model_saved_by_version_0_1_plays_as_it_did(rule, wins):
    model = PPO.load(Path(__file__).parents[2] / "fixtures" / "sb3-model-v1.zip")
    result = evaluate(model, Configuration(width=5, height=5, mines=3, first_click=rule), 300)
    assert (result.wins, result.records[0].moves.tolist()) == (wins, [0, 4, 24, 9, 14, 2])
    assert result.setup.weights_hash.startswith("c67c3772fb75836a")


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
