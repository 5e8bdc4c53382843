"""What importing loads, and how the compile cache copes. Each case needs a new process."""

import inspect
import os
import subprocess
import sys

import gymnasium
import pytest

import mines_agents
import mines_env
from mines_env.plumbing.compiling import NOTICE

FIRST_STEP = (
    "import gymnasium; env = gymnasium.make('mines_env:Minesweeper-v0'); env.reset(seed=0); assert env.step(0)[1] > 0"
)
WITHOUT_EXTRAS = (
    "import sys; sys.modules.update(dict.fromkeys(['torch', 'stable_baselines3', 'onnx', 'pygame', 'minari']))"
)


def python(code, **environment):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment)


def modules_after(code):
    run = python(f"{code}\nimport sys; print(*sys.modules)")
    assert run.returncode == 0, run.stderr
    return set(run.stdout.split())


def test_the_environment_loads_neither_agents_nor_the_solver():
    assert not modules_after(FIRST_STEP) & {"mines_agents", "mines_env.solver", "torch", "pygame", "matplotlib"}


def test_help_loads_nothing_heavy():
    assert not modules_after("from mines_agents.cli import main; main(['--help'])") & {
        "numba",
        "torch",
        "gymnasium",
        "numpy",
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ("eval --agent random --games 5", 0, "Win rate"),
        ("eval --agent ppo --games 5", 0, "Win rate"),
        ("eval --agent ppo --device cuda", 2, ".[train]"),
        ("export --agent ppo --onnx nowhere", 2, ".[onnx]"),
        ("train --out nowhere", 2, ".[train]"),
        ("collect --agent random", 2, ".[minari]"),
    ],
)
def test_without_extras(words, code, said):
    run = python(f"{WITHOUT_EXTRAS}; from mines_agents.cli import main; sys.exit(main({words.split()}))")
    assert run.returncode == code and said in run.stdout + run.stderr


def test_check_env_passes_without_extras():
    check = "from gymnasium.utils.env_checker import check_env; check_env(env.unwrapped)"
    run = python(f"{WITHOUT_EXTRAS}; {FIRST_STEP}; {check}; print(env.unwrapped.metadata['render_modes'])")
    assert "rgb_array" in run.stdout and "WARN" not in run.stderr, run.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:40], lambda data: data[:600] + bytes(len(data[600:2000])) + data[2000:]],
    ids=["cut", "zeroed"],
)
def test_a_damaged_cache_only_means_compiling_again(tmp_path, damage):
    derive = "from mines_env.engine.randomness import derive_seeds, _derive as f"
    derive += "; print(derive_seeds(1, 2), *f.stats.cache_hits.values())"
    fresh = python(derive, NUMBA_CACHE_DIR=str(tmp_path)).stdout
    files = list(tmp_path.rglob("*.nb?"))
    for path in files:
        path.write_bytes(damage(path.read_bytes()))
    assert files and python(derive, NUMBA_CACHE_DIR=str(tmp_path)).stdout == fresh
    assert python(derive, NUMBA_CACHE_DIR=str(tmp_path)).stdout == fresh.replace("\n", " 1\n")


@pytest.mark.slow
def test_an_edit_to_an_imported_constant_recompiles_its_users(tmp_path):
    user = "from mines_env.plumbing.compiling import kernel\nfrom mines_size import SIZE\n"
    (tmp_path / "mines_user.py").write_text(user + "@kernel\ndef size():\n    return SIZE\n")
    for size, hits in (("1", ""), ("1", " 1"), ("22", "")):
        (tmp_path / "mines_size.py").write_text(f"SIZE = {size}")
        run = python(
            "from mines_user import size; print(size(), *size.stats.cache_hits.values())", PYTHONPATH=str(tmp_path)
        )
        assert run.stdout == f"{size}{hits}\n", run.stderr


@pytest.mark.slow
def test_a_wait_for_the_compiler_is_announced_once_and_a_warm_start_is_silent(tmp_path):
    cold, warm = (python(FIRST_STEP, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert (cold.stdout, cold.stderr, warm.stdout, warm.stderr) == ("", NOTICE + "\n", "", "")


@pytest.mark.slow
def test_it_runs_without_numbas_private_parts():
    hide = "import numba.core.registry as registry, numba.core.caching as caching, numba.experimental.function_type"
    hide += "; del caching.FunctionCache; target = registry.cpu_target; del registry.cpu_target"
    restore = "import mines_env.env; registry.cpu_target = target"  # Numba itself needs it from here on.
    plain = (
        "from mines_env.engine.observations import observe as f; print('_nrt' in f.targetoptions, f.stats.cache_path)"
    )
    run = python(f"{hide}; {restore}; {FIRST_STEP}; {plain}")
    assert run.stdout == "False None\n", run.stderr


SAME_GAMES = """
import gymnasium, hashlib, warnings, numpy as np
from mines_agents import evaluate, load_agent
from mines_env import Configuration, mine_probabilities, sample_layouts
warnings.simplefilter("error", RuntimeWarning)
def show(*arrays):
    print(hashlib.sha256(b"".join(np.array(array).tobytes() for array in arrays)).hexdigest())
boards = (5, 4, 3, "any"), (5, 4, 15, "safe"), (300, 120, 5000, "opening"), (6, 6, 5, "no_guess")
for width, height, mines, rule in boards:
    board = {"width": width, "height": height, "mines": mines, "first_click": rule}
    env, envs = gymnasium.make("Minesweeper-v0", **board), gymnasium.make_vec("Minesweeper-v0", 2, **board)
    env.reset(seed=2**64 - 1), envs.reset(seed=7)
    show(*env.step(width * height - 1)[:4])
    for actions in np.random.default_rng(0).integers(width * height, size=(2 if width > 99 else 20, 2)):
        show(*envs.step(actions)[:4])
position = np.zeros((20, 30), np.uint8)
position[0, :3] = 3, 4, 4
print(mine_probabilities(position, 300).round(9).tolist())
show(sample_layouts(position, 300, 2, seed=0))
for name, games in ("random", 5), ("greedy", 10), ("solver", 10), ("ppo", 1):
    config = Configuration(width=3, height=3, mines=2) if name == "ppo" else Configuration(width=7, height=6, mines=9)
    for game in evaluate(load_agent(name), config, games, diagnose=True).records:
        print(name, game)
"""


@pytest.mark.slow
def test_the_same_games_without_the_compiler():
    compiled, plain = python(SAME_GAMES), python(SAME_GAMES, NUMBA_DISABLE_JIT="1")
    assert plain.returncode == 0, plain.stderr
    assert plain.stdout == compiled.stdout


@pytest.mark.slow
def test_the_same_games_on_a_plain_processor_and_an_untested_numba(tmp_path):
    untested = "import mines_env.plumbing.numba_internals as internals; internals._NEWEST_TESTED = (0, 0)"
    rules_alone = SAME_GAMES.partition("position =")[0]
    plain = python(f"{untested}{rules_alone}", NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path))
    assert plain.returncode == 0, plain.stderr
    assert plain.stdout == python(rules_alone).stdout


def test_help_can_list_the_exports_without_the_extras():
    run = python(
        f"{WITHOUT_EXTRAS}; import inspect, mines_agents; print(dict(inspect.getmembers(mines_agents))['evaluate'])"
    )
    assert "evaluate" in run.stdout, run.stderr


def test_every_public_name_has_a_docstring():
    packages = (mines_env, mines_env.rendering, mines_env.text, mines_agents)
    public = [getattr(package, name) for package in packages for name in package.__all__]
    public += [
        gymnasium.envs.registration.load_env_creator(f"mines_env.{path}")
        for path in ("env:MinesweeperEnv", "vector:MinesweeperVectorEnv")
    ]
    public += [
        member for kind in filter(inspect.isclass, public) for name, member in vars(kind).items() if name[0] != "_"
    ]
    documented = [one for one in public if inspect.isclass(one) or inspect.isfunction(one) or isinstance(one, property)]
    assert [getattr(one, "fget", one).__qualname__ for one in documented if not one.__doc__] == []


def test_the_human_mode_names_our_extra():
    run = python(f"{WITHOUT_EXTRAS}; import gymnasium; gymnasium.make('mines_env:Minesweeper-v0', render_mode='human')")
    assert ".[window]" in run.stderr


@pytest.mark.slow
def test_it_runs_where_no_folder_is_writable():
    refuse = "import tempfile\ndef refuse(*_, **__): raise PermissionError\ntempfile.TemporaryFile = refuse\n"
    uncached = "from mines_env.engine.observations import observe; print(observe.stats.cache_path)"
    run = python(f"{refuse}{FIRST_STEP}; {uncached}")
    assert run.stdout == "None\n", run.stderr


LOADED_BY_LATER_USE = """
import gc, gymnasium, numpy as np
from mines_agents import analyze, evaluate, load_agent, make_positions, train
from mines_agents.cli.precompile import PARTS, warm
from mines_env import *
def loaded():
    ours = (one for one in gc.get_objects() if type(one).__name__ in ("Linking", "CPUDispatcher"))
    return {(one.__name__, str(types)) for one in ours for types in one.signatures if "mines_" in one.__module__}
list(map(warm, PARTS))
before, board = loaded(), Configuration(width=4, height=4, mines=3)
for name in ("random", "greedy", "solver", "dqn", "imitation"):
    evaluate(load_agent(name), board, 5, diagnose=True)
evaluate(load_agent("greedy"), Configuration(width=40, height=40, mines=100, first_click="any"), 1)
make_positions(board, 5), outcomes(np.zeros((3, 3), int), 2, 0, 0), analyze([[2, 0], [0, 0]], 1)
for method in ("ppo", "dqn", "imitation"):
    train(f"run-{method}", board, method=method, steps=1)
    evaluate(f"run-{method}", board, 1)
for name in ("v0", "Mixed-v0", "Memory-v0"):
    env = gymnasium.make(f"Minesweeper-{name}", observation="one_hot")
    env.reset(), env.step(0)
    envs = gymnasium.make_vec(f"Minesweeper-{name}", 2, observation="scaled", autoreset_mode="SameStep", max_steps=1)
    envs.reset(), envs.step([0, 0])
print(len(before) > 20, loaded() - before)
"""


@pytest.mark.slow
def test_mines_compile_leaves_nothing_to_compile(mines):
    code, _, err = mines("compile --workers 1")
    assert code == 0 and "100%" in err and NOTICE not in err
    run = python(LOADED_BY_LATER_USE)
    assert run.stdout == "True set()\n", run.stderr
