"""`evaluate` must score a user's model as it plays in its own environment, or say why it cannot."""

import gymnasium
import numpy as np
import pytest
import stable_baselines3
import torch
from gymnasium import spaces, wrappers
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_with_masks
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnvWrapper, VecFrameStack, VecNormalize

from mines_agents import PPO_SETTINGS, MinesweeperPolicy, as_model, evaluate, load_agent, make_vec_env, to_sb3
from mines_env import Configuration
from mines_env.env import MinesweeperEnv
from mines_env.wrappers import MinesInObservation
from references import layout

BOARD = {"width": 4, "height": 3, "mines": 2}
CONFIG = Configuration(**BOARD)
GAMES = 12
QUICK = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}

pytestmark = pytest.mark.filterwarnings("ignore:.*rounded observations")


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


def plain():
    return gymnasium.make("Minesweeper-v0", **BOARD)


def unchanged(env):
    return env


def moves_of(result):
    return [game.moves.tolist() for game in result.records]


def until_a_repeat(result):
    """Each game's moves, up to the first that opens nothing. The model draws the one after that."""
    games = []
    for index, record in enumerate(result.records):
        game = result.game(index)
        games.append([])
        for move in record.moves.tolist():
            games[-1].append(move)
            if game.state_layer.flat[move]:
                break
            game.open(move % 4, move // 4)
    return games


def moves_in_own_env(model, envs, noted, seed):
    """The loop that a user would write, up to the first move that opens nothing."""
    envs.seed(seed)
    observation, memory, done = envs.reset(), None, np.ones(1, bool)
    game = noted.games[-1]
    while not (game and done[0]):
        masks = {"action_masks": np.stack(envs.env_method("action_masks"))} if isinstance(model, MaskablePPO) else {}
        action, memory = model.predict(observation, memory, done, deterministic=True, **masks)
        before = noted.unwrapped.game.state_layer
        observation, _, done, _ = envs.step(action)
        if before.flat[game[-1]]:
            break
    return game


def scramble(model):
    """So that its moves turn on what it sees and remembers."""
    with torch.no_grad():
        for weights in model.policy.parameters():
            weights.normal_(std=0.5 * (weights.ndim > 1))
    return model


@pytest.mark.parametrize(
    ("algorithm", "policy", "wrap", "wrap_batch", "is_plain"),
    [
        (MaskablePPO, "MlpPolicy", Monitor, VecNormalize, True),
        (MaskablePPO, "MultiInputPolicy", MinesInObservation, VecNormalize, True),
        (MaskablePPO, "MlpPolicy", lambda env: wrappers.TransformReward(env, abs), unchanged, True),
        (RecurrentPPO, "MlpLstmPolicy", Monitor, unchanged, True),
        (MaskablePPO, "MlpPolicy", Monitor, lambda envs: VecNormalize(VecFrameStack(envs, 3)), False),
        (MaskablePPO, "MlpPolicy", Monitor, Negated, False),
        (MaskablePPO, "MlpPolicy", scaled, unchanged, False),
        (MaskablePPO, "MlpPolicy", lambda env: wrappers.FrameStackObservation(env, 2), unchanged, False),
        (MaskablePPO, "MlpPolicy", wrappers.NormalizeObservation, unchanged, False),
        (PPO, "MlpPolicy", reversed_actions, unchanged, False),
    ],
)
def test_a_model_is_scored_as_it_plays(algorithm, policy, wrap, wrap_batch, is_plain):
    envs = wrap_batch(DummyVecEnv([lambda: wrap(plain())]))
    model = scramble(algorithm(policy, envs, **QUICK).learn(64))
    result = evaluate(model, make_env=lambda: wrap_batch(DummyVecEnv([lambda: wrap(plain())])), games=GAMES, seed=0)
    if is_plain:
        assert moves_of(evaluate(model, CONFIG, GAMES, seed=0)) == moves_of(result)
    else:
        with pytest.raises(ValueError, match="make_env"):
            evaluate(model, CONFIG, GAMES)

    (outermost,) = envs.unwrapped.envs
    noted = Noted(outermost.env)
    outermost.env = noted
    envs.training = outermost.update_running_mean = False
    expected = [moves_in_own_env(model, envs, noted, seed) for seed in range(GAMES)]
    assert until_a_repeat(result) == expected
    assert len(set(map(tuple, expected))) > 3


def test_a_normaliser_without_trained_statistics_is_refused(tmp_path):
    def with_statistics():
        env = wrappers.NormalizeObservation(plain())
        env.obs_rms = trained.obs_rms
        return env

    trained = wrappers.NormalizeObservation(plain())
    model = scramble(PPO("MlpPolicy", trained, **QUICK).learn(64))
    expected = moves_of(evaluate(model, make_env=lambda: wrappers.NormalizeObservation(plain()), games=GAMES))
    model.save(tmp_path / "model")
    loaded = PPO.load(tmp_path / "model")
    with pytest.raises(ValueError, match=r"no trained statistics.*obs_rms"):
        evaluate(loaded, make_env=lambda: wrappers.NormalizeObservation(plain()), games=GAMES)
    count = trained.obs_rms.count
    assert moves_of(evaluate(loaded, make_env=with_statistics, games=GAMES)) == expected
    assert trained.obs_rms.count == count


def test_a_loaded_vec_normalize_plays_frozen(tmp_path):
    envs = VecNormalize(DummyVecEnv([plain]))
    model = scramble(PPO("MlpPolicy", envs, **QUICK).learn(64))
    model.save(tmp_path / "model")
    envs.save(tmp_path / "statistics")
    loaded = PPO.load(tmp_path / "model")
    for make_env in (plain, lambda: VecNormalize(DummyVecEnv([plain]))):
        with pytest.raises(ValueError, match=r"VecNormalize\.load"):
            evaluate(loaded, make_env=make_env, games=GAMES)
    result = evaluate(
        loaded, make_env=lambda: VecNormalize.load(tmp_path / "statistics", DummyVecEnv([plain])), games=GAMES
    )
    assert moves_of(result) == moves_of(evaluate(model, CONFIG, GAMES))


def test_rounded_training_is_named_with_a_cure_that_works(recwarn):
    def is_rounded(model):
        stored = model.rollout_buffer.observations
        return (stored == stored.round()).all()

    envs = VecNormalize(make_vec_env(n_envs=2, **BOARD))
    model = PPO("MlpPolicy", envs, **QUICK).learn(32)
    if stable_baselines3.__version__ != "2.7.0":  # That one stores floats whatever the space, and needs no cure.
        assert is_rounded(model)
        with pytest.warns(UserWarning, match="rounded observations") as warned:
            evaluate(model, CONFIG, 2)
        exec(str(warned[0].message).rpartition("train again: ")[2], {"envs": envs, "gymnasium": gymnasium})
        model = PPO("MlpPolicy", envs, **QUICK).learn(32)
    assert not is_rounded(model)
    evaluate(model, CONFIG, 2)
    assert not recwarn


@pytest.mark.slow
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
def test_an_unknown_wrapper_is_refused_and_make_env_plays_it(policy, wrap, in_process):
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
    assert until_a_repeat(result) == expected


def test_known_wrappers_are_no_obstacle_and_a_loaded_model_plays_the_plain_game(tmp_path, recwarn):
    model = PPO(MinesweeperPolicy, Monitor(MinesInObservation(plain())))
    model.save(tmp_path / "model")
    assert moves_of(evaluate(PPO.load(tmp_path / "model"), CONFIG, 5)) == moves_of(evaluate(model, CONFIG, 5))
    assert not recwarn
    ours = make_vec_env(vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "fork"}, **vars(CONFIG))
    assert evaluate(PPO("MlpPolicy", ours), CONFIG, 2).games == 2
    unseen = SubprocVecEnv([lambda: Monitor(plain())], "fork")
    with pytest.raises(ValueError, match=r"SubprocVecEnv.*make_env"):
        evaluate(PPO("MlpPolicy", unseen), CONFIG, 2)
    ours.close(), unseen.close()
    with pytest.raises(ValueError, match=r"Noted.*make_env"):
        evaluate(PPO(MinesweeperPolicy, Noted(plain())), CONFIG, 1)


@pytest.mark.parametrize("wrap", [scaled, lambda env: wrappers.FrameStackObservation(env, 2)])
def test_a_loaded_model_of_another_game_is_refused(tmp_path, wrap):
    PPO("MlpPolicy", wrap(plain()), **QUICK).learn(16).save(tmp_path / "model")
    with pytest.raises(ValueError, match="make_env"):
        evaluate(PPO.load(tmp_path / "model"), CONFIG, 1)


def test_a_subclass_of_our_policy_plays_its_own_code():
    class Stubborn(MinesweeperPolicy):
        def _predict(self, observation, deterministic=False):
            return torch.full((len(observation),), 5)

    result = evaluate(PPO(Stubborn, plain()), CONFIG, 5)
    assert {move for game in moves_of(result) for move in game} == {5}


def test_after_a_repeat_a_model_draws_from_its_own_distribution_by_the_games_seed():
    chances = np.array([0.5, 0.3, 0.2] + [1e-9] * 9)
    model = PPO("MlpPolicy", plain(), seed=0)
    with torch.no_grad():
        model.policy.action_net.weight.zero_()
        model.policy.action_net.bias.copy_(torch.tensor(np.log(chances)))
    torch_state = torch.get_rng_state()
    games = moves_of(evaluate(model, CONFIG, 600, seed=0))
    assert torch.equal(torch.get_rng_state(), torch_state)
    assert all(game[:2] == [0, 0][: len(game)] for game in games)
    third_moves = [game[2] for game in games if len(game) > 2]
    assert np.bincount(third_moves) / len(third_moves) == pytest.approx(chances[:3], abs=0.06)
    assert moves_of(evaluate(model, CONFIG, 7, seed=30)) == games[30:37]


def test_a_model_with_no_distribution_is_told_of_the_mask():
    model = DQN("MlpPolicy", plain(), buffer_size=10, seed=0)
    with pytest.warns(UserWarning, match="mask=True"):
        assert evaluate(model, CONFIG, 20).truncated.any()
    masked = evaluate(model, make_env=plain, games=20, mask=True)
    assert not masked.truncated.any() and np.array_equal(masked.won, evaluate(model, CONFIG, 20, mask=True).won)


def test_other_peoples_tools_play_our_agents():
    envs = make_vec_env(n_envs=4, seed=0, env_kwargs=BOARD | {"reveal_reward": 0}, mine_reward=0)
    expected = evaluate(load_agent("solver"), CONFIG, 2000).win_rate
    for tool in (evaluate_policy, evaluate_with_masks):
        assert tool(as_model(load_agent("solver"), CONFIG), envs, 400)[0] == pytest.approx(expected, abs=0.05)
    with pytest.raises(ValueError, match="mines is given twice"):
        make_vec_env(env_kwargs=BOARD, mines=1)


def test_a_subclass_of_our_env_needs_make_env():
    class Own(MinesweeperEnv):
        def step(self, action):
            state, *rest = super().step(action)
            return state[::-1], *rest

    model = PPO("MlpPolicy", Own(**BOARD))
    with pytest.raises(ValueError, match=r"Own.*make_env"):
        evaluate(model, CONFIG, 2)
    assert evaluate(model, make_env=lambda: Own(**BOARD), games=2).games == 2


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
