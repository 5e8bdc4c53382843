"""Install into new environments outside the checkout, as users do."""

import json
import re
import subprocess
import sys
import tomllib

import pytest

from examples import ROOT

PLAY = (
    "import gymnasium; env = gymnasium.make('mines_env:Minesweeper-v0'); env.reset(seed=0); assert env.step(0)[1] > 0"
)


class Installation:
    def __init__(self, folder):
        self.folder = folder
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)

    def run(self, program, *arguments, code=0):
        done = subprocess.run(
            [self.folder / "venv" / "bin" / program, *arguments], cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout[-3000:] + done.stderr[-3000:]
        return done

    def install(self, *requirements):
        self.run("pip", "install", "--constraint", ROOT / "constraints.txt", *requirements)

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
    ranges = project["dependencies"] + extras["train"] + extras["window"] + extras["minari"]
    return [re.sub(r">=([^,]+).*", r"==\1", requirement) for requirement in ranges]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_without_and_then_with_train(source, wheel, tmp_path):
    user, url = Installation(tmp_path), wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
    user.install(f"mines-env @ {url}")
    user.run("python", "-c", PLAY)
    user.run("python", "-c", "import torch", code=1)
    assert user.win_rate("solver") > 0.8
    for command in (["eval", "--agent", "ppo"], ["train", "--out", "run"]):
        assert ".[train]" in user.run("mines", *command, code=2).stderr

    user.install(f"mines-env[train] @ {url}")
    user.run("mines", "train", "--out", "run", "--steps", "60000")
    assert min(map(user.win_rate, ["run", "ppo", "imitation"])) > 0.7


def test_the_suite_passes_on_the_lower_bounds(wheel, tmp_path):
    user = Installation(tmp_path)
    user.install(f"mines-env[train,window,minari,dev] @ {wheel}", *lower_bounds())
    collecting = [
        ROOT / "tests" / "integrations" / "test_libraries.py::test_minari_loads_a_collected_dataset_and_it_replays"
    ]
    user.run("pytest", "-q", "-p", "no:cacheprovider", ROOT / "tests" / "env", ROOT / "tests" / "agents", *collecting)
