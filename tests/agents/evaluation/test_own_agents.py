"""A user's own agent: as a function, behind wrappers, from a module, in workers, and when resuming."""

import importlib
import json
import os
import subprocess
import sys
import textwrap

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab

from mines_agents import as_model, compare, evaluate, load_agent, load_records, replay
from mines_agents.plumbing.processes import new_pool
from mines_env import Configuration, GameStatus
from mines_env.wrappers import MaskInObservation, MinesInObservation
from references import layout, state

BOARD = {"width": 5, "height": 4, "mines": 3}
CONFIG = Configuration(**BOARD)


def plain(**keywords):
    return gymnasium.make("Minesweeper-v0", **BOARD | keywords)


def first_unopened(states, config):
    return (states.reshape(len(states), -1) == 0).argmax(axis=1)


def moves(result):
    return [game.moves.tolist() for game in result.records]


class Mirror(gymnasium.Wrapper):
    """Shows the board from left to right, and takes actions in that view."""

    def reset(self, **keywords):
        observation, info = self.env.reset(**keywords)
        return observation[:, ::-1], info

    def step(self, action):
        observation, *rest = self.env.step(action // 5 * 5 + 4 - action % 5)
        return observation[:, ::-1], *rest


class Counter:
    """Plays by its memory alone: the cells 0, 7, 14 and so on."""

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        count = np.where(episode_start, 0, 0 if state is None else state)
        return 7 * count % 20, count + 1


def own_loop(model, env, seed):
    observation, memory, start, done = env.reset(seed=seed)[0], None, np.ones(1, bool), False
    while not done:
        (action,), memory = model.predict(observation[None], memory, start)
        observation, _, terminated, truncated, info = env.step(action)
        start, done = np.zeros(1, bool), terminated or truncated
    return info["is_success"], env.unwrapped.game.state_layer


def test_a_function_and_a_levels_name():
    result = evaluate(first_unopened, "intermediate", 5)
    assert (result.agent, result.config) == ("first_unopened", Configuration.from_level("intermediate"))
    assert moves(evaluate(first_unopened, "Minesweeper-Intermediate-v0", 5)) == moves(result)
    with pytest.raises(ValueError, match=r"config must be one of.*'hard'"):
        evaluate(first_unopened, "hard")
    with pytest.raises(TypeError, match="needs make_env"):
        evaluate(Counter(), CONFIG)


@pytest.mark.parametrize("model", [Counter(), as_model(load_agent("greedy"), CONFIG)], ids=["memory", "greedy"])
def test_make_env_gives_the_games_of_a_users_own_loop_and_records_that_replay(model, tmp_path):
    path = tmp_path / "games.csv"
    result = evaluate(model, make_env=lambda: Mirror(plain()), games=60, seed=3, diagnose=True, records=path)
    (loaded,) = load_records(path)
    assert result.config == CONFIG and 0 < result.wins < 60 and sum(result.losses.values()) == 60 - result.wins
    for index, record in enumerate(loaded.records):
        won, last = own_loop(model, Mirror(plain()), 3 + index)
        list(replay(game := loaded.game(index), record.moves))
        assert record.won == won == (game.status == GameStatus.WON) and np.array_equal(game.state_layer, last)


@pytest.mark.parametrize("name", ["random", "solver"])
@pytest.mark.parametrize(
    "make_env",
    [
        plain,
        lambda: MaskInObservation(plain(observation="one_hot")),
        lambda: MinesInObservation(plain()),
        lambda: gymnasium.make("Minesweeper-Mixed-v0", boards=[CONFIG]),
    ],
)
def test_as_model_plays_as_its_agent(name, make_env):
    agent = load_agent(name)
    direct = evaluate(agent, CONFIG, 40, diagnose=True)
    wrapped = evaluate(as_model(agent, CONFIG), make_env=make_env, games=40, diagnose=True)
    assert moves(wrapped) == moves(direct) and wrapped.losses == direct.losses and wrapped.adjusted == direct.adjusted
    assert compare(wrapped, direct).difference == 0


def test_as_model_takes_one_observation_and_refuses_another_board():
    model = as_model(first_unopened, CONFIG)
    action, memory = model.predict(state("1....", ".....", ".....", "....."), "kept")
    assert (action.shape, action, memory) == ((), 1, "kept")
    with pytest.raises(ValueError, match="5x4/3"):
        model.predict(np.zeros((9, 9), np.uint8))


@pytest.mark.slow
def test_masks_reach_a_model_that_takes_them_and_workers_change_nothing():
    class Masked:
        def predict(self, observation, state=None, episode_start=None, deterministic=True, action_masks=None):
            return action_masks.argmax(axis=1), state

    result = evaluate(Masked(), make_env=plain, games=300, workers=2)
    assert moves(result) == moves(evaluate(first_unopened, CONFIG, 300))


def test_wins_come_from_the_game_underneath():
    class Boasting(gymnasium.Wrapper):
        def step(self, action):
            observation, *_ = self.env.step(action)
            return observation, 100.0, True, False, {"is_success": True}

    result = evaluate(Counter(), make_env=lambda: Boasting(plain(mines=8)), games=20)
    assert (result.wins, result.truncated.sum()) == (0, 20)
    model = as_model(load_agent("greedy"), CONFIG)
    assert max(map(len, moves(evaluate(model, make_env=lambda: plain(max_steps=2), games=20)))) == 2
    assert evaluate(model, make_env=plain, layouts={"one": layout(".....", ".....", ".....", "..***")}).wins == 1


class OwnSeed(gymnasium.Wrapper):
    def reset(self, **_):
        return self.env.reset(seed=1)


SHARED = plain()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"make_env": plain, "config": CONFIG}, "config or make_env"),
        ({"make_env": SHARED}, "make_env must be a function"),
        ({"make_env": lambda: SHARED}, "a new environment at each call"),
        ({"make_env": lambda: gymnasium.make("CartPole-v1")}, "one Minesweeper environment"),
        ({"make_env": lambda: gymnasium.make("Minesweeper-Mixed-v0")}, "for one board"),
        ({"make_env": lambda: OwnSeed(plain())}, "does not replay"),
    ],
)
def test_what_cannot_be_scored_is_refused(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate(Counter(), games=5, **arguments)


@pytest.mark.slow
def test_make_env_needs_no_pytorch():
    code = """
        import sys, gymnasium
        from mines_agents import as_model, evaluate, load_agent
        evaluate(as_model(load_agent("random"), "beginner"), make_env=lambda: gymnasium.make("Minesweeper-v0"), games=3)
        print({"torch", "stable_baselines3"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", textwrap.dedent(code)], text=True) == "set()\n"


class Mine:
    def __init__(self, act, weights_hash=None):
        self.act, self.weights_hash = act, weights_hash


def test_resuming_needs_the_same_agent(tmp_path):
    path, good = tmp_path / "games.csv", load_agent("greedy").act
    evaluate(Mine(good), CONFIG, 50, records=path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="another agent"):
        evaluate(Mine(first_unopened), CONFIG, 60, records=path, resume=True)
    assert path.read_bytes() == before
    resumed = evaluate(Mine(good), CONFIG, 60, records=path, resume=True)
    assert moves(resumed) == moves(evaluate(good, CONFIG, 60))


def test_a_weights_hash_is_taken_at_its_word_unless_wrappers_may_differ(tmp_path):
    path = tmp_path / "games.csv"
    evaluate(Mine(first_unopened, "v1"), CONFIG, 20, records=path)
    assert evaluate(Mine(lambda *_: 1 / 0, "v1"), CONFIG, 20, records=path, resume=True).games == 20
    with pytest.raises(ValueError, match="weights_hash"):
        evaluate(Mine(first_unopened, "v2"), CONFIG, 30, records=path, resume=True)
    model = Counter()
    model.weights_hash = "v1"
    evaluate(model, make_env=plain, games=20, records=path)
    with pytest.raises(ValueError, match="other wrappers"):
        evaluate(model, make_env=lambda: Mirror(plain()), games=30, records=path, resume=True)
    recorded = wrappers.RecordEpisodeStatistics
    assert evaluate(model, make_env=lambda: recorded(plain()), games=30, records=path, resume=True).games == 30


def test_an_agent_that_does_not_repeat_itself_cannot_resume(tmp_path):
    random = np.random.default_rng(0)
    agent = Mine(lambda states, config: random.integers(config.cells, size=len(states)))
    evaluate(agent, CONFIG, 20, records=tmp_path / "games.csv")
    with pytest.raises(ValueError, match=r"does not repeat its own games.*weights_hash"):
        evaluate(agent, CONFIG, 30, records=tmp_path / "games.csv", resume=True)
    assert load_records(tmp_path / "games.csv")[0].games == 20


MODULE = """
import numpy as np
from mines_agents import load_agent

KIND = "{kind}"

class Mine:
    def act(self, states, config):
        return load_agent("greedy").act(states, config) if KIND == "good" else np.zeros(len(states), int)

class Named(Mine):
    name = "my name"

def make():
    return Mine()

def function(states, config):
    return Mine().act(states, config)

def needs_an_argument(size):
    return Mine()

def network():
    return load_agent("ppo")

instance, number = Mine(), 3
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    """The file of the module `own_module`, in the current folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (path := tmp_path / "own_module.py").write_text(MODULE.format(kind="good"))
    yield path
    sys.modules.pop("own_module", None)


@pytest.mark.slow
def test_workers_play_the_code_that_this_process_has(module):
    def wins():
        agent = load_agent("own_module:Mine")
        alone, shared = (evaluate(agent, CONFIG, 1100, workers=workers) for workers in (1, 2))
        assert moves(shared) == moves(alone)
        return alone.wins

    good = wins()
    module.write_text(MODULE.format(kind="bad"))
    assert wins() == good  # Edited, but not yet reloaded.
    importlib.reload(sys.modules["own_module"])
    assert wins() < good / 4
    sys.modules["own_module"].KIND = "good"
    assert wins() == good


def test_code_that_cannot_be_sent_is_refused_because_its_file_may_differ(module):
    locked = MODULE.format(kind="good").replace('if KIND == "good"', 'if LOCK and KIND == "good"')
    module.write_text(f"import threading\nLOCK = threading.Lock()\n{locked}")
    agent = load_agent("own_module:Mine")
    module.write_text(MODULE.format(kind="bad"))
    with pytest.raises(ValueError, match="workers=1"):
        evaluate(agent, CONFIG, 1100, workers=2)


@pytest.mark.slow
def test_workers_run_no_file_of_the_current_folder_but_the_users_agent(module):
    for name in ("random", "pickle", "signal"):
        module.with_stem(name).write_text("open('was-run', 'w')")
    command = "eval --agent own_module:make --width 5 --height 4 --mines 3 --games 1100 --workers 2 --json"
    said = subprocess.check_output([sys.executable, "-P", "-m", "mines_agents.cli", *command.split()])
    assert json.loads(said)[0]["wins"] == evaluate(load_agent("greedy"), CONFIG, 1100).wins
    assert not module.with_name("was-run").exists()


def test_workers_share_the_cores_that_the_process_may_use(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setattr("joblib.cpu_count", lambda: 6)
    monkeypatch.setattr("os.cpu_count", lambda: 128)
    with new_pool(1, sharing=2) as pool:
        assert pool.submit(os.getenv, "OMP_NUM_THREADS").result() == "3"


def test_a_subclass_that_changes_act_plays_by_it():
    quick = load_agent("ppo", quick=True)
    quick.__class__ = type("Own", (type(quick),), {"act": lambda self, states, config: first_unopened(states, config)})
    assert moves(evaluate(quick, CONFIG, 10)) == moves(evaluate(first_unopened, CONFIG, 10))


@pytest.mark.parametrize("name", ["Mine", "make", "function", "instance"])
def test_a_module_gives_an_agent(module, name):
    expected = moves(evaluate(load_agent("greedy"), CONFIG, 5))
    assert moves(evaluate(load_agent(f"own_module:{name}"), CONFIG, 5)) == expected


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("no_such_module:make", "no module 'no_such_module'"),
        ("own_module.py:make", "Leave out the .py"),
        ("own_module:missing", "own_module.py has no 'missing'"),
        ("own_module:number", "must be an agent"),
        ("own_module:needs_an_argument", "with no arguments"),
    ],
)
def test_a_wrong_reference_is_one_line(module, mines, reference, message):
    outcome = mines("eval --agent", reference)
    assert outcome.code == 2 and message in outcome.err and outcome.err.count("\n") == 1


def test_an_error_inside_a_users_module_keeps_its_traceback(module):
    module.write_text("import no_such_library")
    with pytest.raises(ModuleNotFoundError, match="no_such_library"):
        load_agent("own_module:make")


def test_every_command_takes_a_users_agent(module, mines, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    mines("eval --games 60 --records r.csv --agent own_module:make --agent own_module:Mine --agent own_module:Named")
    assert [result.agent for result in load_records("r.csv")] == ["own_module:make", "own_module:Mine", "my name"]
    explained = mines("explain r.csv --png lost.png --agent own_module:Named --policy own_module:network")
    assert explained.out.startswith("my name, seed")
    assert "has none" in mines("explain r.csv --png lost.png --agent own_module:make --policy own_module:make").err
    assert mines("watch --seed 1 --agent own_module:make").out == mines("watch --seed 1 --agent greedy").out
    assert mines("collect --games 2 --agent own_module:make").out.endswith("/own_module-make-v0\n")
    mines("export --onnx own.onnx --agent own_module:network"), mines("export --onnx ppo.onnx --agent ppo")
    assert (tmp_path / "own.onnx").read_bytes() == (tmp_path / "ppo.onnx").read_bytes()
    assert "plays by other code" in mines("export --onnx own.onnx --agent own_module:make").err


def test_an_agents_seeds_are_independent_of_the_mines():
    def by_seed(states, config, seeds):
        first_seeds.extend(seeds[~states.any(axis=(1, 2))].tolist())
        return first_unopened(states, config)

    first_seeds, board = [], Configuration(width=4, height=2, mines=1, first_click="any")
    result = evaluate(by_seed, board, 3200)
    mines = [result.game(index).mine_layer.argmax() for index in range(result.games)]
    for bits in ([seed % 8 for seed in first_seeds], [seed >> 61 for seed in first_seeds]):
        assert chi2_contingency(crosstab(bits, mines).count).pvalue > 0.001
