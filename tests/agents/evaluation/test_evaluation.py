import csv
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from scipy.stats import binomtest, chisquare

from mines_agents import Evaluation, aggregate, compare, evaluate, load_agent, load_records, save_records
from mines_agents.evaluation.evaluate import EvaluationInterrupted
from mines_agents.evaluation.intervals import mean_interval, paired_interval, wilson_interval
from mines_env import Configuration
from references import layout, state

BEGINNER = Configuration.from_level("beginner")
SMALL = Configuration(width=4, height=4, mines=2)
FIXTURES = Path(__file__).parents[2] / "fixtures"


class Scripted:
    """Opens the first unopened cell of its list."""

    def __init__(self, *cells):
        self.cells = np.array(cells)

    def act(self, states, config):
        return self.cells[(states.reshape(len(states), -1)[:, self.cells] == 0).argmax(axis=1)]


def games_of(result):
    return [game._replace(moves=game.moves.tolist()) for game in result.records]


def test_game_k_is_the_environments_game_and_its_moves_replay():
    result, env = (
        evaluate(load_agent("greedy"), BEGINNER, games=60, seed=2**64 - 30),
        gymnasium.make("Minesweeper-v0"),
    )
    for seed, game in zip(result.seeds, result.records, strict=True):
        env.reset(seed=seed)
        steps = [env.step(action) for action in game.moves]
        assert [step[2] for step in steps] == [False] * (len(steps) - 1) + [True]
        assert steps[-1][4]["is_success"] == game.won
        assert sum(step[1] for step in steps) == pytest.approx(game.cleared + (1 if game.won else -1))
    assert 0 < result.wins < 60


@pytest.mark.slow
def test_neither_workers_nor_the_number_of_games_change_a_game():
    one, two = (evaluate(load_agent("random"), SMALL, games=2500, workers=workers) for workers in (1, 2))
    assert games_of(one) == games_of(two)
    assert games_of(evaluate(load_agent("random"), SMALL, games=5, seed=10**9 + 1200)) == games_of(one)[1200:1205]


def test_random_is_uniform_over_unopened_cells_and_blind_to_the_layout():
    actions = load_agent("random").act(
        np.tile(state(".1F", "..."), (4000, 1, 1)), Configuration(width=3, height=2, mines=1), np.arange(4000)
    )
    cells, counts = np.unique(actions, return_counts=True)
    assert cells.tolist() == [0, 3, 4, 5] and chisquare(counts).pvalue > 0.001
    result = evaluate(load_agent("random"), Configuration(width=2, height=2, mines=1, first_click="any"), games=40_000)
    assert binomtest(result.wins, result.games, 1 / 4).pvalue > 0.001


def test_a_constant_agent_is_truncated_and_the_report_says_why():
    result = evaluate(Scripted(0), BEGINNER, games=20, diagnose=True)
    assert result.truncated.all() and result.wins == 0 and result.losses["stalled"] == 20
    assert len(result.records[0].moves) == 162 and "missing action mask" in repr(result)


@pytest.mark.parametrize(
    ("rows", "cells", "verdict", "guesses"),
    [
        ([".*.."], (0, 1), "blunder", 2),
        ([".*...", ".....", "....*"], (0, 1), "poor guess", 2),
        ([".*", ".."], (0, 1), "bad luck", 2),
        (["*."], (0,), "bad luck", 1),
    ],
)
def test_loss_classes(rows, cells, verdict, guesses):
    game = evaluate(Scripted(*cells), layouts={"one": layout(*rows)}, diagnose=True).records[0]
    assert (game.loss_class, game.guesses, game.layout) == (verdict, guesses, "one")


def test_greedy_loses_by_bad_luck_alone_and_a_protected_click_is_no_guess():
    result = evaluate(load_agent("greedy"), BEGINNER, games=300, diagnose=True)
    assert result.losses["bad luck"] == 300 - result.wins > 0
    assert min(game.guesses for game in result.records) == 0


@pytest.mark.parametrize(("wins", "games", "interval"), [(0, 10, (0, 0.27753)), (3, 10, (0.10779, 0.60322))])
def test_wilsons_interval_has_the_tables_values(wins, games, interval):
    assert wilson_interval(wins, games) == pytest.approx(interval, abs=1e-5)
    assert wilson_interval(wins, games) == pytest.approx(binomtest(wins, games).proportion_ci(method="wilson"))


@pytest.mark.parametrize(
    ("rates", "radius"), [([0.49, 0.51], 0.127062), ([0.48, 0.5, 0.52], 0.049683), ([0.4, 0.6] * 5, 0.075405)]
)
def test_students_interval_has_the_tables_values(rates, radius):
    assert mean_interval(np.array(rates)) == pytest.approx((0.5 - radius, 0.5 + radius), abs=1e-6)


def test_the_paired_interval_has_bonett_and_prices_value_and_covers_the_truth():
    assert paired_interval(60, 0, 98) == pytest.approx((0.50006, 0.69994), abs=1e-5)
    draws = np.random.default_rng(0).multinomial(400, [0.05, 0.02, 0.93], size=2000)
    covered = [low <= 0.03 <= high for low, high in (paired_interval(first, second, 400) for first, second, _ in draws)]
    assert 0.935 < np.mean(covered) < 0.975


def test_compare_and_aggregate():
    greedy, random = (evaluate(load_agent(name), SMALL, games=400) for name in ("greedy", "random"))
    difference, (low, high) = compare(greedy, random)
    assert 0 < low < difference < high and difference == pytest.approx(greedy.win_rate - random.win_rate)
    for config, games, seed, what in (
        (BEGINNER, 400, 10**9, "boards"),
        (SMALL, 400, 0, "seeds"),
        (SMALL, 9, 10**9, "numbers"),
    ):
        with pytest.raises(ValueError, match=f"different {what}"):
            compare(greedy, evaluate(load_agent("random"), config, games, seed))
    assert aggregate([greedy]).interval == pytest.approx(greedy.interval)
    assert aggregate([greedy, random])[:2] == ((greedy.win_rate + random.win_rate) / 2, (0, 1))
    assert aggregate([greedy] * 3).interval[0] < greedy.win_rate


@pytest.mark.parametrize(
    ("actions", "error"), [([16], ValueError), ([-1], ValueError), ([0, 1], ValueError), ([0.0], TypeError)]
)
def test_an_agents_bad_moves_are_refused(actions, error):
    with pytest.raises(error, match=r"Bad\.act must return"):
        evaluate(type("Bad", (), {"act": lambda *_: actions})(), SMALL, games=1)


@pytest.mark.parametrize(
    "keywords", [{"games": 0}, {"seed": -1}, {"workers": 0}, {"resume": True}, {"layouts": {}}, {"ray": "nowhere"}]
)
def test_bad_arguments(keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        evaluate(load_agent("random"), SMALL, **keywords)


@pytest.mark.parametrize("argument", ["progress", "observer"])
def test_what_cannot_be_called_is_refused_by_its_name(argument):
    with pytest.raises(TypeError, match=f"{argument} must be a function or None, got False"):
        evaluate("random", SMALL, **{argument: False})


@pytest.mark.parametrize("name", ["=1+1", "'quoted", '@a,"b"\nc', "\u00fcber"])
def test_records_come_back_whole_and_names_stay_text(tmp_path, name):
    seeded = evaluate(load_agent("random"), SMALL, games=30, diagnose=True).named(name)
    given = evaluate(load_agent("greedy"), layouts={name: layout("*.."), "-b": layout("..", ".*")})
    save_records(tmp_path / "games.csv", [seeded, given])
    for before, after in zip((seeded, given), load_records(tmp_path / "games.csv"), strict=True):
        assert (after.setup, games_of(after)) == (before.setup, games_of(before))
    with (tmp_path / "games.csv").open(newline="", encoding="utf-8") as file:
        assert not any(cell.startswith(("=", "@", "-", "+")) for row in csv.reader(file) for cell in row)


def test_version_1_records_open_also_from_a_spreadsheet(tmp_path):
    (result,) = load_records(FIXTURES / "records-v1.csv")
    today = games_of(evaluate(load_agent("random"), SMALL, games=8, diagnose=True))
    assert games_of(result) == [game._replace(risks=(), excess_risk=0) for game in today] and result.excess_risk is None
    text = (FIXTURES / "records-v1.csv").read_text()
    (tmp_path / "saved.csv").write_text(text.replace(",", ";").replace(";0.", ";0,") + ";;;\n", "utf-8-sig")
    assert games_of(load_records(tmp_path / "saved.csv")[0]) == games_of(result)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-20], "line 9: cut off"),
        (lambda text: text.replace(",1\n", ",9\n"), "format version '9'"),
        (lambda text: text.replace("1000000003,", "1000000004,"), "line 5.*should come next"),
        (lambda text: "a,b\n1,2\n", "not a file of evaluation records"),
    ],
)
def test_damaged_records(tmp_path, damage, message):
    (tmp_path / "bad.csv").write_text(damage((FIXTURES / "records-v1.csv").read_text()))
    with pytest.raises(ValueError, match=message):
        load_records(tmp_path / "bad.csv")


def test_an_interrupted_evaluation_goes_on_from_its_finished_games(tmp_path):
    def interrupt(done):
        if done >= 2000:
            raise KeyboardInterrupt

    path, agent = shutil.copy(FIXTURES / "records-v1.csv", tmp_path / "games.csv"), load_agent("random")
    with pytest.raises(EvaluationInterrupted) as stop:
        evaluate(agent, SMALL, games=3000, seed=0, records=path, progress=interrupt)
    assert isinstance(stop.value.finished, Evaluation) and stop.value.finished.games == 2000
    path.write_bytes(path.read_bytes()[:-9])  # As a kill in mid-write leaves it.
    with pytest.raises(ValueError, match="already holds"):
        evaluate(agent, SMALL, games=3000, seed=0, records=path)
    with pytest.raises(ValueError, match="differ in diagnosed"):
        evaluate(agent, SMALL, games=3000, seed=0, records=path, resume=True, diagnose=True)
    reports = []
    resumed = evaluate(agent, SMALL, games=3000, seed=0, records=path, resume=True, progress=reports.append)
    assert reports == [2999, 3000]
    earlier, stored = load_records(path)
    assert earlier.games == 8
    assert games_of(resumed) == games_of(stored) == games_of(evaluate(agent, SMALL, games=3000, seed=0))
