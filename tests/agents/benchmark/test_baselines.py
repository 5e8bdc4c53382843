import importlib
import pkgutil
from dataclasses import replace
from itertools import combinations

import pytest

from benchmarks.scoreboard import PAGE, with_tables
from learners import SMALL
from mines_agents import benchmark
from mines_agents.benchmark import learners
from mines_agents.benchmark.cards import SHIPPED
from mines_agents.benchmark.sources import learner_hash

FILES = [module.name for module in pkgutil.iter_modules(learners.__path__)]


def learner_in(file):
    return importlib.import_module(f"{learners.__name__}.{file}").learn


def test_each_shipped_file_has_a_whole_card_that_comes_from_it():
    hashes = {learner_hash(learner_in(file)) for file in FILES}
    cards = benchmark.baselines()
    assert sorted(cards) == sorted(folder.name for folder in SHIPPED.iterdir())
    for card in cards.values():
        assert (card.benchmark_version, card.is_standard, card.tasks) == (2, True, list(benchmark.TASKS.values()))
        assert card.score is not None
    assert {card.learner_hash for card in cards.values()} == hashes


@pytest.mark.parametrize("file", FILES)
def test_each_file_still_runs(file, tmp_path):
    task = benchmark.Task("short", SMALL, 640, games=5)
    card = benchmark.run(learner_in(file), file, tmp_path, [task], seeds=1)
    assert card.failures == {} and list(card.scores) == ["short"]


def test_every_task_but_expert_tells_three_baselines_apart():
    scores = [card.scores for card in benchmark.baselines().values()]
    telling = set()
    for task in benchmark.TASKS:
        intervals = sorted(own[task].interval for own in scores if task in own)
        for low, middle, high in combinations(intervals, 3):
            if low[1] < middle[0] and middle[1] < high[0]:
                telling.add(task)
    assert telling >= set(benchmark.TASKS) - {"expert"}


def test_the_page_shows_the_shipped_cards():
    text = PAGE.read_text("utf-8")
    assert with_tables(text) == text and benchmark.scoreboard(benchmark.baselines()) in text


def test_the_command_remakes_a_shipped_trial(mines):
    learner = "mines_agents.benchmark.learners.random_moves:learn"
    code, out, _ = mines(
        f"benchmark --learner {learner} --out random --task beginner --seeds 1 --config {{}} --baselines"
    )
    assert code == 0 and "outside the standard" in out and "| Learner" in out
    made = benchmark.load_card("random").trials["beginner"][0]
    shipped = benchmark.baselines()["random"].trials["beginner"][0]
    assert replace(made, seconds=0) == replace(shipped, seconds=0)
    assert benchmark.load_card("random").config == {}
    assert "--config must" in mines(f"benchmark --learner {learner} --out other --config 3").err
    assert "--learner" in mines("benchmark").err
