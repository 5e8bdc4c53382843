"""Few layouts, boards that vary, risks and memory: each against single environments, and against the plain game."""

import copy
import inspect
import pickle
import warnings
from collections import Counter
from dataclasses import asdict

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import load_env_creator
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from scipy.stats import chisquare

from mines_env import Configuration, MixedVectorEnv
from references import fitting_layouts, layout, same, state

SMALL = {"width": 4, "height": 3, "mines": 3}
BOARDS = [
    Configuration(width=5, height=2, mines=2),
    Configuration(width=3, height=4, mines=1, first_click="opening"),
    Configuration(width=3, height=4, mines=3, first_click="any"),
]
NO_GUESS = Configuration(width=5, height=4, mines=3, first_click="no_guess")
PLAIN, MIXED, MEMORY = "Minesweeper-v0", "Minesweeper-Mixed-v0", "Minesweeper-Memory-v0"
TASKS = [
    (PLAIN, SMALL | {"risks": True, "risk_reward": -2.0}),
    (PLAIN, SMALL | {"risk_reward": -1.0, "first_click": "any", "max_episode_steps": 3}),
    (PLAIN, asdict(NO_GUESS) | {"num_layouts": 3, "first_layout": 2**40, "risks": True}),
    (MEMORY, SMALL),
    (MEMORY, SMALL | {"observation": "one_hot", "num_layouts": 4, "max_steps": 3}),
    (MIXED, {"boards": BOARDS}),
    (MIXED, {"boards": [*BOARDS, NO_GUESS], "observation": "one_hot", "max_episode_steps": 4, "num_layouts": 30}),
    (MIXED, {"boards": BOARDS, "weights": [1, 0, 2], "risks": True, "risk_reward": -1.0, "max_steps": 5}),
]


def both(env_id, keywords, mode=AutoresetMode.NEXT_STEP):
    sync = SyncVectorEnv([lambda: gymnasium.make(env_id, **keywords)] * 5, autoreset_mode=mode)
    native = gymnasium.make_vec(env_id, 5, autoreset_mode=mode, **keywords)
    assert not isinstance(native, SyncVectorEnv)
    return native, sync


def assert_step_alike(native, sync, steps):
    random, ends = np.random.default_rng(0), 0
    for _ in range(steps):
        actions = random.integers(native.single_action_space.n, size=5)
        output = native.step(actions)
        assert same(output, sync.step(actions))
        assert output[0] in native.observation_space
        ends += (finished := output[2] | output[3]).sum()
        if native.autoreset_mode is AutoresetMode.DISABLED and finished.any():
            assert same(native.reset(options={"reset_mask": finished}), sync.reset(options={"reset_mask": finished}))
    return ends


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize(("env_id", "keywords"), TASKS)
def test_the_batch_equals_sync_vector_env(env_id, keywords, mode):
    native, sync = both(env_id, keywords, mode)
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    assert same(native.reset(seed=11), sync.reset(seed=11))
    assert assert_step_alike(native, sync, 80) > 15
    assert native.get_attr("np_random_seed") == sync.get_attr("np_random_seed")
    assert list(map(str, native.get_attr("game"))) == list(map(str, sync.get_attr("game")))
    assert_step_alike(pickle.loads(pickle.dumps(native)), copy.deepcopy(sync), 10)


@pytest.mark.slow
@pytest.mark.parametrize(("env_id", "keywords"), TASKS)
def test_gymnasiums_checker(env_id, keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "step.. was called on a finished game")
        check_env(gymnasium.make(env_id, **keywords).unwrapped)


@pytest.mark.parametrize("env_id", [PLAIN, MIXED, MEMORY, "Minesweeper-Text-v1"])
def test_every_signature_shows_the_keywords(env_id):
    spec = gymnasium.spec(env_id)
    makers = [load_env_creator(entry) for entry in (spec.entry_point, spec.vector_entry_point) if entry]
    for maker in makers:
        defaults = {name: one.default for name, one in inspect.signature(maker).parameters.items()}
        assert defaults.pop("repeat_reward") == (-0.5 if env_id == MEMORY else -0.05) and "risk_reward" in defaults
        with pytest.raises(TypeError, match="unexpected keyword argument 'mine'"):
            maker(mine=3)
    plain = load_env_creator(gymnasium.spec(PLAIN).entry_point)
    assert all(f"{name}: " in plain.__doc__ for name in inspect.signature(plain).parameters)


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_a_new_list_of_boards_leaves_running_games_alone(mode):
    native, sync = both(MIXED, {"boards": BOARDS, "render_mode": "rgb_array"}, mode)
    assert same(native.reset(seed=0), sync.reset(seed=0))
    for boards, weights in ([Configuration(width=2, height=2, mines=1)], None), (BOARDS[::-1], [3, 1, 0]):
        native.set_boards(boards, weights), sync.call("set_boards", boards, weights)
        assert assert_step_alike(native, sync, 30) > 5 and same(native.render(), sync.render())
    assert np.array_equal(native.action_masks(), sync.call("action_masks"))
    for options in ({"layout": layout("*..", "...", "...", "..*")}, {"state": state("1..", "...", "...", "...")}):
        assert same(native.reset(seed=3, options=options), sync.reset(seed=3, options=options))
        assert_step_alike(native, sync, 10)


def test_boards_are_drawn_by_their_weights():
    drawn = MixedVectorEnv(6000, BOARDS, weights=[1, 0, 2]).reset(seed=0)[1]["board"]
    counts = np.bincount(drawn)
    assert counts[1] == 0 and chisquare(counts[::2], [2000, 4000]).pvalue > 0.01


@pytest.mark.parametrize(
    ("env_id", "keywords"), [(PLAIN, SMALL), (PLAIN, asdict(NO_GUESS)), (MIXED, {"boards": BOARDS})]
)
def test_few_layouts_are_the_first_games_of_their_seeds(env_id, keywords):
    env, plain = gymnasium.make(env_id, num_layouts=4, first_layout=100, **keywords), gymnasium.make(env_id, **keywords)
    env.reset(seed=0)
    drawn = Counter()
    for episode in range(120):
        drawn[seed := env.reset()[1]["layout_seed"]] += 1
        plain.reset(seed=seed)
        assert env.step(episode % 2)[4]["layout_seed"] == seed and plain.step(episode % 2)
        assert np.array_equal(env.unwrapped.game.mine_layer, plain.unwrapped.game.mine_layer)
    assert sorted(drawn) == [100, 101, 102, 103] and chisquare(list(drawn.values())).pvalue > 0.01


@pytest.mark.parametrize("rule", ["any", "safe"])
def test_risks_and_costs_equal_brute_force(rule):
    def true_risks(codes):
        is_protected = rule == "safe" and not codes.any()
        return np.mean(list(fitting_layouts(codes, 3)), axis=0) * (not is_protected)

    env, plain = (gymnasium.make(PLAIN, **SMALL, first_click=rule, **more) for more in ({"risks": True}, {}))
    shaped, random, excesses = (
        gymnasium.make(PLAIN, **SMALL, first_click=rule, risk_reward=-3),
        np.random.default_rng(0),
        0,
    )
    for seed in range(12):
        (codes, info), is_over = env.reset(seed=seed), False
        plain.reset(seed=seed), shaped.reset(seed=seed)
        assert (info["cost"], info["excess_risk"], info["risks"].dtype) == (0, 0, np.float32)
        while not is_over:
            risks, action = true_risks(codes), random.integers(12)
            np.testing.assert_allclose(info["risks"], risks, atol=1e-7)
            cost = risks.flat[action]
            excess = cost - risks[codes == 0].min() if codes.flat[action] == 0 else 0
            codes, reward, is_over, _, info = env.step(action)
            assert (info["cost"], info["excess_risk"]) == pytest.approx((cost, excess))
            assert plain.step(action)[1] == reward and shaped.step(action)[1] == pytest.approx(reward - 3 * excess)
            excesses += excess > 0
        np.testing.assert_allclose(info["risks"], true_risks(codes), atol=1e-7)
    assert excesses > 5


def test_risks_follow_a_given_layout_and_moves_made_on_the_game():
    env = gymnasium.make(PLAIN, width=4, height=1, mines=1, risks=True)
    assert env.reset(options={"layout": layout("*.*.")})[1]["risks"].tolist() == [[0.5] * 4]
    env.unwrapped.game.open(1, 0)
    assert env.step(3)[4]["cost"] == 0


def test_past_the_budget_risks_are_nan_and_add_no_reward(monkeypatch):
    monkeypatch.setattr("mines_env.solver.risks.FULL_BUDGET", 1)
    envs = gymnasium.make_vec(PLAIN, 2, width=4, height=2, mines=2, risks=True, risk_reward=-5, reveal_reward=0)
    starts = {"state": [state(".1..", "..1."), state("....", "....")], "layout": layout("*...", "...*")}
    assert np.isnan(envs.reset(options=starts)[1]["risks"]).all(axis=(1, 2)).tolist() == [True, False]
    _, rewards, *_, info = envs.step([4, 4])
    assert np.isnan([info["cost"], info["excess_risk"]]).tolist() == [[True, False]] * 2 and rewards.tolist() == [0, 0]


def test_memory_shows_what_the_last_move_opened_and_nothing_else():
    env, plain, random = gymnasium.make(MEMORY, **SMALL), gymnasium.make(PLAIN, **SMALL), np.random.default_rng(0)
    for seed in range(30):
        (seen, info), (before, _), is_over = env.reset(seed=seed), plain.reset(seed=seed), False
        while not is_over:
            after, reward, is_over, _, _ = plain.step(action := random.integers(12))
            seen, own_reward, terminated, _, info = env.step(action)
            assert np.array_equal(seen, after - before) and terminated == is_over and list(info) == ["is_success"]
            assert own_reward == (reward if seen.any() else -0.5)
            before = after
    assert not env.has_wrapper_attr("action_masks") and not hasattr(gymnasium.make_vec(MEMORY, 2), "action_masks")
    start = state("1...", "....", "....")
    assert np.array_equal(env.reset(options={"state": start})[0], start) and not env.step(0)[0].any()


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "risks is not offered", lambda: gymnasium.make(MEMORY, risks=True)),
        (ValueError, "risk_reward is not offered", lambda: gymnasium.make_vec(MEMORY, 2, risk_reward=-1)),
        (TypeError, "risks must be True or False", lambda: gymnasium.make(PLAIN, risks="no")),
        (ValueError, "num_envs with risks", lambda: gymnasium.make_vec(PLAIN, 2**21, risks=True)),
        (ValueError, "num_layouts", lambda: gymnasium.make(PLAIN, num_layouts=0)),
        (ValueError, "first_layout needs num_layouts", lambda: gymnasium.make(PLAIN, first_layout=5)),
        (ValueError, "weights must have a number for each", lambda: MixedVectorEnv(2, BOARDS, weights=[1])),
        (ValueError, "weights must be at least 0", lambda: gymnasium.make(MIXED, weights=[0, 0, 0])),
        (ValueError, "does not fit", lambda: MixedVectorEnv(2, BOARDS[:1]).set_boards(BOARDS)),
    ],
)
def test_mistakes_are_named(error, message, call):
    with pytest.raises(error, match=message):
        call()
