"""Starts in mid-game, arms of several runs, and tables."""

from pathlib import Path

import gymnasium
import numpy as np
import pandas
import pytest
from scipy.stats import ttest_ind

from benchmarks.coverage import coverage
from mines_agents import (
    Evaluation,
    GameRecord,
    aggregate,
    compare,
    evaluate,
    load_agent,
    load_records,
    replay,
    results_table,
)
from mines_env import Configuration, GameStatus
from references import state

CONFIG = Configuration(width=5, height=3, mines=3)
START = state("01...", "02...", "01...")


def test_game_k_from_a_start_is_the_environments_and_its_records_replay(tmp_path):
    path, agent = tmp_path / "games.csv", load_agent("random")
    evaluate(agent, CONFIG, 10, seed=4, start=START, records=path)
    result = evaluate(agent, CONFIG, 30, seed=4, start=START, records=path, resume=True)
    pandas.read_csv(path).sample(frac=1, random_state=0).to_csv(path)
    (loaded,), env = load_records(path), gymnasium.make("Minesweeper-v0", width=5, height=3, mines=3)
    for index, record in enumerate(loaded.records):
        env.reset(seed=4 + index, options={"state": START})
        game = loaded.game(index)
        assert np.array_equal(game.mine_layer, env.unwrapped.game.mine_layer)
        assert np.array_equal(next(replay(game.copy(), record.moves)).state, START)
        assert [env.step(action) for action in record.moves][-1][4]["is_success"] == result.won[index]
    with pytest.raises(ValueError, match="different boards"):
        compare(result, evaluate(agent, CONFIG, 30, seed=4))


def test_version_2_records_open_and_replay():
    (result,) = load_records(Path(__file__).parents[2] / "fixtures" / "records-v2.csv")
    assert np.array_equal(result.start, START) and 0 < result.wins < result.games
    for index, record in enumerate(result.records):
        list(replay(game := result.game(index), record.moves))
        assert game.status == (GameStatus.WON if record.won else GameStatus.LOST)


def run(win_rate, games=100_000, seed=0):
    records = [GameRecord(won, False, np.zeros(1, int), 1.0) for won in (True, False)]
    wins = round(win_rate * games)
    return Evaluation(
        evaluate(load_agent("random"), CONFIG, 1, seed).setup, records[:1] * wins + records[1:] * (games - wins)
    )


def test_arms_are_compared_by_welchs_interval():
    first, second = [0.5, 0.6, 0.58], [0.4, 0.42, 0.47, 0.41]
    difference, interval = compare(
        (run(rate, seed=10**6 * place) for place, rate in enumerate(first)),
        [run(rate, seed=10**6 * place) for place, rate in enumerate(second, 3)],
    )
    assert difference == pytest.approx(np.mean(first) - np.mean(second))
    assert interval == pytest.approx(tuple(ttest_ind(first, second, equal_var=False).confidence_interval()))


def test_runs_that_agree_are_no_surer_than_their_games():
    low, high = compare([run(0.6, 50)] * 3, [run(0.5, 50)] * 3).interval
    assert low < 0.01 and high > 0.19
    assert compare([run(0.5, 50)] * 2, run(0.5, 50)).interval[1] > 0
    with pytest.raises(ValueError, match="two or more runs"):
        compare([run(0.5, 50)], [run(0.5, 50)] * 2)


def test_the_same_games_again_are_no_new_evidence():
    once = run(0.6, 200)
    assert aggregate([once] * 5).interval == pytest.approx(once.interval, abs=0.003)
    apart = aggregate(run(0.6, 200, seed=200 * place) for place in range(5))
    assert apart.interval == pytest.approx(run(0.6, 1000).interval)
    assert aggregate([run(0, 200)] * 5).interval == pytest.approx(run(0, 200).interval)


@pytest.mark.slow
@pytest.mark.parametrize(("runs", "spread", "shared"), [(5, 0.0, 0.9), (8, 0.1, 0.9), (4, 0.0, 0.0)])
def test_intervals_over_runs_on_the_same_games_cover_the_truth(runs, spread, shared):
    assert all(0.93 <= share < 0.999 for share in coverage(runs, spread, shared, studies=500, games=200))


def test_a_table_for_pandas():
    result = evaluate(load_agent("random"), CONFIG, 50, diagnose=True)
    frame = pandas.DataFrame(results_table({"a": [result] * 2, "b": [result]}))
    assert frame.arm.tolist() == ["a", "a", "b"] and (frame.low[0], frame.high[0]) == result.interval
    assert frame.bad_luck[0] == result.losses["bad luck"] and frame.width[0] == 5
