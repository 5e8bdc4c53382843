"""Win rates with the luck taken out, and going on from the records of another release."""

import json
from dataclasses import replace

import gymnasium
import numpy as np
import pytest

from examples import ROOT
from mines_agents import compare, evaluate, load_agent, load_records, replay, results_table, save_records
from mines_agents.evaluation.luck import scores_without_luck
from mines_env import Configuration
from references import layout

TINY, OPTIMUM = Configuration(width=3, height=3, mines=3), 33 / 56
SMALL = Configuration(width=6, height=6, mines=6)


def width(result):
    return result.interval[1] - result.interval[0]


@pytest.mark.slow
def test_the_interval_covers_a_known_optimum_as_often_as_it_says():
    games = evaluate(load_agent("solver"), TINY, 40_000, seed=0, diagnose=True)
    runs = [replace(games, records=games.records[run::400]).adjusted for run in range(400)]
    assert 0.92 < np.mean([low <= OPTIMUM <= high for _, (low, high) in runs]) < 0.985
    assert np.mean([run.win_rate for run in runs]) == pytest.approx(OPTIMUM, abs=0.004)


def test_it_is_narrower_for_a_strong_agent_and_hardly_wider_for_a_weak_one():
    strong = evaluate(load_agent("greedy"), Configuration.from_level("beginner"), 3000, seed=0, diagnose=True)
    weak = evaluate(load_agent("random"), Configuration(width=5, height=5, mines=3), 1000, seed=0, diagnose=True)
    assert (
        width(strong.adjusted) < width(strong) / 1.8
        and strong.adjusted.interval[0] < 0.915 < strong.adjusted.interval[1]
    )
    assert weak.adjusted_scores is not None and width(weak.adjusted) < 1.05 * width(weak)


def test_nothing_in_a_games_adjustment_is_fitted_on_that_game():
    guesses, won = [((9, 0.25), (9, 0.5))] * 30, np.arange(30) < 20
    wins, losses = (
        scores_without_luck(np.r_[last, won[1:]], ~np.r_[last, won[1:]], guesses, 50)[0] for last in (True, False)
    )
    alone = [
        scores_without_luck(np.r_[True, won[1:]], ~np.r_[True, won[1:]], [(one,), *guesses[1:]], 50)[0]
        for one in guesses[0]
    ]
    first, second = (1 - alone[0]) / 0.25, (1 - alone[1]) / 0.5  # Each guess's worth, whatever else its game holds.
    assert (wins, losses) == pytest.approx((1 - 0.25 * first - 0.5 * second, -0.25 * first + 0.5 * second))


def test_the_risks_are_those_of_the_positions():
    result = evaluate(load_agent("random"), replace(SMALL, first_click="any"), 20, diagnose=True)
    for index, game in enumerate(result.records):
        seen = [
            (30 - np.count_nonzero(turn.state), turn.risks[turn.move[::-1]])
            for turn in replay(result.game(index), game.moves)
        ]
        np.testing.assert_allclose(game.risks, [guess for guess in seen if guess[1]], rtol=1e-6)


def test_where_there_is_none_and_where_it_is_wilsons():
    greedy = load_agent("greedy")
    plain = evaluate(greedy, SMALL, 30)
    no_guess = evaluate(greedy, replace(SMALL, first_click="no_guess"), 30, diagnose=True)
    given = evaluate(greedy, layouts={"a": layout("*..", "...")}, diagnose=True)
    assert plain.adjusted is no_guess.adjusted is given.adjusted is None
    with pytest.raises(ValueError, match="diagnose=True"):
        compare(plain, plain, adjusted=True)
    few = evaluate(greedy, SMALL, 30, diagnose=True)
    assert few.adjusted == (few.win_rate, few.interval) and compare(few, few, adjusted=True) == compare(few, few)


def test_comparisons_records_and_tables_have_it(mines):
    board = "--width 6 --height 6 --mines 6 --games 600 --diagnose"
    rows = json.loads(
        mines(f"eval --agent greedy --agent random --agent solver {board} --json --records games.csv").out
    )
    greedy, _, solver = results = load_records("games.csv")
    assert [(row["adjusted_win_rate"], tuple(row["adjusted_interval"])) for row in rows] == [
        one.adjusted for one in results
    ]
    assert results_table(greedy)[0]["adjusted_high"] == greedy.adjusted.interval[1]
    assert f"{solver.adjusted.win_rate:.2%}" in mines(f"eval --agent solver {board}").out
    paired = compare(solver, greedy, adjusted=True)
    assert paired.difference == pytest.approx(solver.adjusted.win_rate - greedy.adjusted.win_rate)
    assert width(paired) < width(compare(solver, greedy))
    assert compare([solver, solver], greedy, adjusted=True).difference == pytest.approx(paired.difference)


def test_records_of_version_1_go_on_where_the_agent_plays_as_it_did(tmp_path):
    path = tmp_path / "games.csv"
    path.write_bytes((ROOT / "tests" / "fixtures" / "records-v1.csv").read_bytes())
    old = next(result for result in load_records(path) if result.setup.diagnosed and result.config)
    longer = evaluate(
        load_agent(old.agent), old.config, old.games + 30, old.seed, diagnose=True, records=path, resume=True
    )
    assert old.adjusted is longer.adjusted is None
    assert (old.setup, old.games + 30) in [(result.setup, result.games) for result in load_records(path)]


def test_two_agents_of_one_name_never_share_a_result(tmp_path):
    other = evaluate(load_agent("greedy"), SMALL, 200).named("solver")
    save_records(path := tmp_path / "games.csv", replace(other, setup=other.setup._replace(package_version="0.1.0")))
    before = path.read_bytes()
    with pytest.raises(ValueError, match=r"0\.1\.0.*plays the game of seed \d+ differently"):
        evaluate(load_agent("solver"), SMALL, 300, records=path, resume=True)
    assert path.read_bytes() == before


def test_excess_risk_is_the_sum_of_what_the_environment_charges(tmp_path):
    config = Configuration(width=5, height=4, mines=4)
    result = evaluate(load_agent("random"), config, 40, diagnose=True, records=tmp_path / "games.csv")
    env, charged = gymnasium.make("Minesweeper-v0", width=5, height=4, mines=4, risks=True), 0
    for seed, game in zip(result.seeds.tolist(), result.records, strict=True):
        env.reset(seed=seed)
        charged += sum(env.step(move)[4]["excess_risk"] for move in game.moves.tolist())
    assert result.excess_risk == pytest.approx(charged / 40) and charged > 8
    assert load_records(tmp_path / "games.csv")[0].excess_risk == result.excess_risk
    assert evaluate(load_agent("greedy"), config, 40, diagnose=True).excess_risk == 0
    assert evaluate(load_agent("greedy"), config, 40).excess_risk is None
