import functools
import importlib
import linecache
import os
import shutil
import sys

import pytest

from examples import ROOT
from learners import KINDS, TINY, made_up_card, wander
from mines_agents import benchmark
from mines_agents.benchmark import CannotDo
from mines_agents.benchmark.sources import learner_hash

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
from my_settings import helper

def learn(trial):
    trial.follow(helper() and "greedy")
"""


@pytest.mark.slow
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
        return benchmark.run(
            learn, more.pop("name", "mine"), tmp_path, [TINY, *KINDS[2:] * (workers == 1)], 2, config={}, **more
        )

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
    assert not card.was_resumed and "resumed" not in str(card)
    card = run(resume=True)
    assert benchmark.load_card(tmp_path).was_resumed and "resumed" in str(card)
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
        benchmark.run(made_up_card, "mine", tmp_path, [TINY], seeds=2, resume=True)
    with pytest.raises(ValueError, match="is not the card of 'random'"):
        benchmark.baselines()["random"].save(tmp_path)
    assert benchmark.load_card(tmp_path) == card


def test_a_mended_learner_begins_again_if_no_trial_had_a_result(tmp_path):
    with pytest.warns(UserWarning, match="must call trial.follow"):
        benchmark.run(lambda trial: None, "mine", tmp_path, [TINY], seeds=2)
    card = benchmark.run(wander, "mine", tmp_path, [TINY], seeds=1, resume=True)
    assert not card.failures and card.learner_hash == learner_hash(wander)


def test_a_resumed_card_keeps_a_task_that_could_not_be_done(tmp_path):
    def learn(trial):
        if trial.task.is_memory:
            raise CannotDo("it has no memory")
        trial.follow("greedy")

    benchmark.run(learn, "mine", tmp_path, KINDS[2:], seeds=1, config={})
    card = benchmark.run(learn, "mine", tmp_path, [TINY], seeds=1, config={}, resume=True)
    assert (card.gaps, list(card.scores)) == ({"blind": "cannot"}, ["tiny"])


def test_a_file_keeps_its_hash_when_it_is_installed_under_another_name(tmp_path, monkeypatch):
    hashes = set()
    for folder, name in (tmp_path, "my_draft"), (tmp_path / "site-packages", "my_release"):
        folder.mkdir(exist_ok=True)
        (folder / f"{name}.py").write_text("def learn(trial): pass")
        monkeypatch.syspath_prepend(folder)
        hashes.add(learner_hash(importlib.import_module(name).learn))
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
        before = learner_hash(learn)
        (tmp_path / file).write_bytes(files[file].replace(old, new).encode())
        assert (learner_hash(learn) == before) == is_same
    finally:
        for name in [name for name in sys.modules if name.startswith("my_")]:
            del sys.modules[name]


def test_a_notebooks_function_resumes_with_a_config_and_the_same_text(tmp_path, monkeypatch):
    def run(cells, out, **more):
        monkeypatch.setitem(linecache.cache, "<cell>", (len(cells), None, cells.splitlines(True), "<cell>"))
        names = {"__name__": "notebook"}
        exec(compile(cells, "<cell>", "exec"), names)
        return benchmark.run(names["learn"], "mine", tmp_path / out, [TINY], resume=True, **{"seeds": 1} | more)

    (tmp_path / "my_settings.py").write_text("def helper(): return 1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "my_settings", importlib.import_module("my_settings"))
    run(CELLS, "bare")
    with pytest.raises(ValueError, match="as config"):
        run(CELLS, "bare")
    run(CELLS, "out", config={})
    assert run("unused = 1" + CELLS, "out", config={}, seeds=2).scores["tiny"].seeds == 2
    with pytest.raises(ValueError, match="has changed"):
        run(CELLS.replace("greedy", "solver"), "out", config={})
    (tmp_path / "my_settings.py").write_text("def helper(): return 22")
    with pytest.raises(ValueError, match="has changed"):
        run(CELLS, "out", config={})


def closed_over(player):
    return lambda trial: wander(trial, player)


def with_default(player):
    def learn(trial, player=player):
        wander(trial, player)

    return learn


class Learner:
    def __init__(self, player):
        self.player = player

    def __call__(self, trial):
        wander(trial, self.player)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        closed_over,
        with_default,
        Learner,
        lambda one: Learner(one).__call__,
        lambda one: functools.partial(wander, player=one),
    ],
)
def test_a_learner_that_can_hide_its_settings_resumes_only_with_the_same_config(tmp_path, make):
    def run(player, out, seeds, **more):
        return benchmark.run(make(player), "mine", tmp_path / out, [TINY], seeds, resume=True, **more)

    run("random", "bare", 1)
    with pytest.raises(ValueError, match="as config"):
        run("solver", "bare", 2)
    run("random", "told", 1, config={"player": "random"})
    with pytest.raises(ValueError, match=r"begun with config=.*random"):
        run("solver", "told", 2, config={"player": "solver"})
    assert run("random", "told", 2, config={"player": "random"}).scores["tiny"].seeds == 2


def test_each_trial_gets_its_own_copy_of_the_config_and_the_card_stores_it(tmp_path):
    def learn(trial):
        trial.follow(trial.config["players"].pop())

    config = {"players": ["greedy"], "rate": 0.5}
    card = benchmark.run(learn, "mine", tmp_path, [TINY], seeds=2, config=config)
    assert not card.failures
    assert benchmark.load_card(tmp_path).config == config == {"players": ["greedy"], "rate": 0.5}


@pytest.mark.parametrize("config", [[1], {"a": object()}, {"a": (1, 2)}, {1: 2}, {"a": float("nan")}])
def test_a_config_that_json_cannot_hold_is_refused(tmp_path, config):
    with pytest.raises((TypeError, ValueError), match="config must be a dict of JSON values"):
        benchmark.run(wander, "mine", tmp_path / "out", [TINY], config=config)
    assert not (tmp_path / "out").exists()
