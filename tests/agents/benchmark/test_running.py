import functools
import importlib
import os
import shutil
import sys

import pytest

from examples import ROOT
from learners import KINDS, TINY, wander
from mines_agents import benchmark
from mines_agents.benchmark import CannotDo
from mines_agents.benchmark.fingerprints import fingerprint

LEARNER = """
from mines_agents import benchmark
from my_settings import PLAYER

RATE = 0.1

def helper():
    from my_package import later
    return 1

def learn(trial):
    trial.follow(PLAYER)

if __name__ == "__main__":
    benchmark.run(learn, "mine", "out")
"""

CELLS = """
SETTINGS = {"rate": 0.1}
unused = 1

class Network:
    def forward(self):
        return "relu"

def helper(width=16):
    return Network(), 0.5

def learn(trial):
    return [helper() for _ in SETTINGS], trial.unused
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_a_failure_loses_no_other_trial_and_a_resumed_run_redoes_only_that(tmp_path, workers):
    def learn(trial):
        if trial.task.is_memory:
            raise CannotDo("it has no memory")
        is_first_try = not (mark := tmp_path / f"{trial.seed}.log").exists()
        mark.write_text("x" if is_first_try else "xx")
        (trial.folder / "checkpoint").touch(exist_ok=False)
        if trial.seed == 1 and is_first_try:
            os._exit(1) if workers > 1 else sys.exit(3)
        wander(trial, "random")

    def run(**more):
        return benchmark.run(learn, more.pop("name", "mine"), tmp_path, [TINY, *KINDS[2:] * (workers == 1)], 2, **more)

    with pytest.warns(UserWarning, match="tiny failed with seed 1"):
        card = run(workers=workers)
    assert (
        list(card.failures) == [("tiny", 1)] and card.scores["tiny"].seeds == 1 and "1 of 2 trials failed" in str(card)
    )
    for message, more in [
        ("out is in use", {}),
        ("its name is 'mine'", {"resume": True, "name": "yours"}),
        ("begun with tuning=False", {"resume": True, "tuning": True}),
    ]:
        with pytest.raises(ValueError, match=message):
            run(**more)
    card = run(resume=True)
    assert not card.failures and [path.read_text() for path in sorted(tmp_path.glob("*.log"))] == ["x", "xx"]
    assert ("cannot do it: it has no memory" in str(card)) == (workers == 1) and list(card.scores) == ["tiny"]
    assert {path.parent.name for path in tmp_path.glob("trials/tiny/*/checkpoint")} == {"0", "1", "1-attempt-1"}


def test_a_learner_may_change_the_working_folder(tmp_path, monkeypatch):
    def learn(trial):
        os.chdir(trial.folder)
        trial.follow("greedy")

    monkeypatch.chdir(tmp_path)
    assert benchmark.run(learn, "mine", "out", [TINY], seeds=2) == benchmark.load_card(tmp_path / "out")


def test_a_changed_learner_does_not_resume_and_no_card_replaces_another(tmp_path):
    card = benchmark.run(wander, "mine", tmp_path, [TINY], seeds=1)
    with pytest.raises(ValueError, match="has changed"):
        benchmark.run(functools.partial(wander, player="random"), "mine", tmp_path, [TINY], seeds=2, resume=True)
    with pytest.raises(ValueError, match="is not the card of 'random'"):
        benchmark.baselines()["random"].save(tmp_path)
    assert benchmark.load_card(tmp_path) == card


def test_a_mended_learner_begins_again_if_no_trial_had_a_result(tmp_path):
    with pytest.warns(UserWarning, match="must call trial.follow"):
        benchmark.run(lambda trial: None, "mine", tmp_path, [TINY], seeds=2)
    card = benchmark.run(wander, "mine", tmp_path, [TINY], seeds=1, resume=True)
    assert not card.failures and card.learner_hash == fingerprint(wander)


def test_a_resumed_card_keeps_a_task_that_could_not_be_done(tmp_path):
    def learn(trial):
        if trial.task.is_memory:
            raise CannotDo("it has no memory")
        trial.follow("greedy")

    benchmark.run(learn, "mine", tmp_path, KINDS[2:], seeds=1)
    card = benchmark.run(learn, "mine", tmp_path, [TINY], seeds=1, resume=True)
    assert (card.gaps, list(card.scores)) == ({"blind": "cannot"}, ["tiny"])


def test_a_file_keeps_its_hash_when_it_is_installed_under_another_name(tmp_path, monkeypatch):
    hashes = set()
    for folder, name in (tmp_path, "my_draft"), (tmp_path / "site-packages", "my_release"):
        folder.mkdir(exist_ok=True)
        (folder / f"{name}.py").write_text(CELLS)
        monkeypatch.syspath_prepend(folder)
        hashes.add(fingerprint(importlib.import_module(name).learn))
        del sys.modules[name]
    assert len(hashes) == 1


def test_a_card_of_version_1_does_not_resume(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "card-v1-ppo", tmp_path / "card")
    before = (folder / "card.json").read_bytes()
    with pytest.raises(ValueError, match="version 1"):
        benchmark.run(wander, "ppo", folder, ["beginner"], resume=True)
    assert (folder / "card.json").read_bytes() == before


@pytest.mark.parametrize(
    ("file", "old", "new", "is_same"),
    [
        ("my_learner.py", "0.1", "0.25", False),
        ("my_learner.py", "return 1", "return 22", False),
        ("my_settings.py", "greedy", "solver", False),
        ("my_package/later.py", "1", "22", False),
        ("my_package/deeper.py", "1", "22", False),
        ("my_learner.py", '"out")', '"out", resume=True,\n        workers=2)', True),
        ("my_learner.py", "\n", "\r\n", True),
        ("unused.py", "1", "22", True),
    ],
)
def test_the_hash_covers_the_learners_file_and_those_that_it_imports(tmp_path, monkeypatch, file, old, new, is_same):
    files = {
        "my_learner.py": LEARNER,
        "my_settings.py": "PLAYER = 'greedy'",
        "my_package/later.py": "from . import deeper\nX = 1",
        "my_package/deeper.py": "X = 1",
        "unused.py": "X = 1",
    }
    (tmp_path / "my_package").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    monkeypatch.syspath_prepend(tmp_path)
    try:
        learn = importlib.import_module("my_learner").learn
        before = fingerprint(learn)
        (tmp_path / file).write_bytes(files[file].replace(old, new).encode())
        assert (fingerprint(learn) == before) == is_same
    finally:
        for name in [name for name in sys.modules if name.startswith("my_")]:
            del sys.modules[name]


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [("0.1", "0.2", False), ("relu", "tanh", False), ("16", "32", False), ("0.5", "0.6", False), ("= 1", "= 2", True)],
)
def test_in_a_notebook_the_hash_covers_what_the_learner_names(old, new, is_same):
    def hash_of(cells):
        names = {"__name__": "notebook"}
        exec(cells, names)
        return fingerprint(names["learn"])

    assert (hash_of(CELLS) == hash_of(CELLS.replace(old, new))) == is_same


def test_the_hash_covers_what_a_learner_was_made_with():
    def closed_over(player):
        return lambda trial: wander(trial, player)

    class Learner:
        def __init__(self, player):
            self.player = player

        def __call__(self, trial):
            wander(trial, self.player)

    for make in closed_over, Learner, lambda player: functools.partial(wander, player=player):
        assert fingerprint(make("greedy")) == fingerprint(make("greedy")) != fingerprint(make("random"))
