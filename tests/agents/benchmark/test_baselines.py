import importlib
import pkgutil
from dataclasses import replace

from benchmarks.scoreboard import PAGE, with_tables
from mines_agents import benchmark
from mines_agents.benchmark import learners
from mines_agents.benchmark.cards import SHIPPED
from mines_agents.benchmark.fingerprints import fingerprint


def test_each_shipped_card_is_whole_and_comes_from_a_shipped_file():
    names = [f"{learners.__name__}.{module.name}" for module in pkgutil.iter_modules(learners.__path__)]
    hashes = {fingerprint(importlib.import_module(name).learn) for name in names}
    cards = benchmark.baselines()
    assert sorted(cards) == sorted(folder.name for folder in SHIPPED.iterdir())
    for card in cards.values():
        assert (card.benchmark_version, card.is_standard, card.tasks) == (2, True, list(benchmark.TASKS.values()))
        assert card.score is not None and card.learner_hash in hashes


def test_the_page_shows_the_shipped_cards():
    text = PAGE.read_text("utf-8")
    assert with_tables(text) == text and benchmark.scoreboard(benchmark.baselines()) in text


def test_the_command_remakes_a_shipped_trial(mines):
    learner = "mines_agents.benchmark.learners.random_moves:learn"
    code, out, _ = mines(f"benchmark --learner {learner} --out random --task beginner --seeds 1 --baselines")
    assert code == 0 and "outside the standard" in out and "| Learner" in out
    made = benchmark.load_card("random").trials["beginner"][0]
    shipped = benchmark.baselines()["random"].trials["beginner"][0]
    assert replace(made, seconds=0) == replace(shipped, seconds=0)
    assert "--learner" in mines("benchmark").err
