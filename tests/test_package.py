"""What importing loads, and how the compile cache copes. Each case needs a new process."""

import os
import subprocess
import sys

import pytest

from examples import ROOT

FIRST_STEP = (
    "import gymnasium; env = gymnasium.make('mines_env:Minesweeper-v0'); env.reset(seed=0); assert env.step(0)[1] > 0"
)
WITHOUT_EXTRAS = (
    "import sys; sys.modules.update(dict.fromkeys(['torch', 'stable_baselines3', 'safetensors', 'pygame', 'minari']))"
)


def python(code, **environment):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment)


def modules_after(code):
    run = python(f"{code}\nimport sys; print(*sys.modules)")
    assert run.returncode == 0, run.stderr
    return set(run.stdout.split())


def test_the_environment_loads_neither_agents_nor_the_solver():
    assert not modules_after(FIRST_STEP) & {"mines_agents", "mines_env.solver", "torch", "pygame", "matplotlib"}
    for path in (ROOT / "mines_env").rglob("*.py"):
        assert not any(
            f"{word} {name}" in path.read_text()
            for word in ("import", "from")
            for name in ("mines_agents", "torch", "stable_baselines3")
        )


def test_help_loads_nothing_heavy():
    assert not modules_after("from mines_agents.cli import main; main(['--help'])") & {
        "numba",
        "torch",
        "gymnasium",
        "numpy",
    }


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ("eval --agent random --games 5", 0, "Win rate"),
        ("eval --agent ppo", 2, ".[train]"),
        ("train --out nowhere", 2, ".[train]"),
        ("collect --agent random", 2, ".[minari]"),
    ],
)
def test_without_extras(words, code, said):
    run = python(f"{WITHOUT_EXTRAS}; from mines_agents.cli import main; sys.exit(main({words.split()}))")
    assert run.returncode == code and said in run.stdout + run.stderr


def test_check_env_passes_without_extras():
    check = "from gymnasium.utils.env_checker import check_env; check_env(env.unwrapped)"
    run = python(f"{WITHOUT_EXTRAS}; {FIRST_STEP}; {check}")
    assert run.returncode == 0, run.stderr


def test_a_damaged_cache_only_means_compiling_again(tmp_path):
    assert python(FIRST_STEP, NUMBA_CACHE_DIR=str(tmp_path)).returncode == 0
    files = list(tmp_path.rglob("*.nb?"))
    for path in files:
        path.write_bytes(path.read_bytes()[:40])
    assert files and python(FIRST_STEP, NUMBA_CACHE_DIR=str(tmp_path)).returncode == 0


def test_it_runs_where_no_folder_is_writable():
    refuse = "import tempfile\ndef refuse(*_, **__): raise PermissionError\ntempfile.TemporaryFile = refuse\n"
    uncached = "from mines_env.engine.stepping import step_single; assert step_single.stats.cache_path is None"
    run = python(f"{refuse}{FIRST_STEP}; {uncached}")
    assert run.returncode == 0, run.stderr
