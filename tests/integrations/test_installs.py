"""Install into new environments outside the checkout, as users do."""

import json
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from examples import ROOT

PLAY = (
    "import gymnasium; env = gymnasium.make('mines_env:Minesweeper-v0'); env.reset(seed=0); assert env.step(0)[1] > 0"
)


class Installation:
    def __init__(self, folder, python=sys.executable):
        self.folder = folder
        subprocess.run([python, "-m", "venv", folder / "venv"], check=True)

    def run(self, program, *arguments, code=0):
        done = subprocess.run(
            [self.folder / "venv" / "bin" / program, *arguments], cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout[-3000:] + done.stderr[-3000:]
        return done

    def install(self, *requirements):
        self.run("pip", "install", "--constraint", ROOT / "constraints.txt", *requirements)

    def test(self, *folders, options=()):
        paths = [ROOT / "tests" / folder for folder in folders]
        self.run("pytest", "-q", "--disable-warnings", "-p", "no:cacheprovider", *options, *paths)

    def win_rate(self, agent):
        return json.loads(self.run("mines", "eval", "--agent", agent, "--games", "200", "--json").stdout)[0]["win_rate"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ROOT], check=True
    )
    return next(folder.glob("*.whl")).as_uri()


def lower_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    tested = ("train", "window", "minari", "onnx", "tensorboard", "openai", "jax")
    ranges = project["dependencies"] + [requirement for extra in tested for requirement in extras[extra]]
    # PyTorch stays at the version of constraints.txt.
    return [
        re.sub(r">=([^,]+).*", r"==\1", requirement) for requirement in ranges if not requirement.startswith("torch")
    ]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_without_and_then_with_train(source, wheel, tmp_path):
    user, url = Installation(tmp_path), wheel if source == "wheel" else f"git+file://localhost{ROOT}"
    user.install(f"mines-env @ {url}")
    user.run("python", "-c", PLAY)
    user.run("python", "-c", "import torch", code=1)
    assert min(map(user.win_rate, ["ppo", "imitation"])) > 0.8
    assert ".[train]" in user.run("mines", "train", "--out", "run", code=2).stderr

    user.install(f"mines-env[train] @ {url}")
    user.run("mines", "train", "--out", "run", "--steps", "100000")
    assert user.win_rate("run") > 0.7


@pytest.mark.parametrize("pins", [["numpy==2.1.3", "numba==0.61.2"], ["numba==0.65.0"]], ids=["colab", "vllm"])
def test_beside_the_versions_of(pins, wheel, tmp_path):
    user = Installation(tmp_path)
    user.install(f"mines-env @ {wheel}", *pins)
    assert user.win_rate("ppo") > 0.8


def test_the_suite_passes_on_the_lower_bounds(wheel, tmp_path):
    user = Installation(tmp_path)
    user.install(f"mines-env[train,window,minari,onnx,dev] @ {wheel}", *lower_bounds())
    user.test("env", "agents")


def test_the_newest_python_runs_all_that_needs_no_pytorch(wheel, tmp_path):
    maker = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    assert maker, "this test needs micromamba, mamba or conda"
    options = ["--yes", "--quiet", "--prefix", tmp_path / "python", "--override-channels", "--channel", "conda-forge"]
    subprocess.run([maker, "create", *options, "python"], check=True)
    user = Installation(tmp_path, tmp_path / "python" / "bin" / "python")
    print(user.run("python", "--version").stdout)
    user.install(f"mines-env[window] @ {wheel}", "hypothesis", "moviepy", "ms-toollib", "pandas", "pytest")
    user.test(
        "env",
        "agents/evaluation",
        "agents/search",
        "agents/test_plots.py",
        options=["--without-extras", "--ignore", ROOT / "tests/env/jax"],
    )
    assert user.win_rate("ppo") > 0.8
