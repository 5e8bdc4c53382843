"""Records that went through other programs, and files that several evaluations share."""

import csv
import os
import threading

import numpy as np
import pandas
import pytest

from examples import ROOT
from mines_agents import evaluate, load_agent, load_records, save_records
from mines_env import Configuration
from references import layout

SMALL = Configuration(width=4, height=4, mines=2)


def summary(results):
    games = (
        [game._replace(moves=game.moves.tolist(), cleared=round(game.cleared, 12)) for game in one.records]
        for one in results
    )
    return sorted(zip((repr(result.setup) for result in results), games, strict=True))


@pytest.fixture(scope="module")
def results():
    return [
        evaluate(load_agent("random"), SMALL, games=12, diagnose=True).named("na\u00efve, \u20ac"),
        evaluate(load_agent("greedy"), SMALL, games=9),
        evaluate(load_agent("greedy"), layouts={"a": layout("*.."), "b": layout("..", ".*")}),
    ]


@pytest.fixture
def path(tmp_path, results):
    save_records(tmp_path / "games.csv", results)
    return tmp_path / "games.csv"


ROUND_TRIPS = {
    "with an index": lambda frame: frame.to_csv(),
    "sorted": lambda frame: frame.sort_values("cleared").to_csv(index=False),
    "columns reversed": lambda frame: frame.iloc[::-1, ::-1].to_csv(index=False),
    "capitals": lambda frame: frame.rename(columns=lambda name: name.replace("_", " ").title()).to_csv(),
    "booleans": lambda frame: frame.astype({"won": bool}).to_csv(na_rep="NaN"),
    "floats": lambda frame: frame.astype({"seed": float, "won": float}).to_csv(sep=";", decimal=","),
    "tabs and quotes": lambda frame: frame.to_csv(sep="\t", quoting=csv.QUOTE_ALL),
    "spaced": lambda frame: frame.to_csv(sep=";").replace(";", " ; "),
    "excel's hint": lambda frame: "sep=;\r\n" + frame.to_csv(sep=";", lineterminator="\r\n"),
    "titled": lambda frame: "My games\n\n" + frame.to_csv(),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("trip", ROUND_TRIPS)
def test_a_round_trip_loads_and_goes_on_with_the_users_column_kept(path, results, trip, encoding):
    frame = pandas.read_csv(path).assign(note="worth a look")
    path.write_bytes(ROUND_TRIPS[trip](frame).encode(encoding))
    assert summary(load_records(path)) == summary(results)
    longer = evaluate(load_agent("greedy"), SMALL, games=15, records=path, resume=True)
    assert summary(load_records(path)) == summary([results[0], longer, results[2]])
    assert path.read_text("utf-8").count("worth a look") == len(frame)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(index=[0]), "rows are missing.*11 of at least 12.*seed 1000000000"),
        (lambda frame: frame.drop(index=[3, 4]).iloc[::-1], "rows are missing.*10 of at least 12"),
        (lambda frame: pandas.concat([frame, frame.loc[[3]]]), "seed 1000000003 on line 5 too"),
        (lambda frame: frame.assign(cleared=np.nan), "line 2: column 'cleared'"),
        (lambda frame: frame.assign(cleared="inf"), "line 2: column 'cleared'"),
        (lambda frame: frame.assign(won=2), "line 2: column 'won'"),
        (lambda frame: frame.assign(moves="99"), "line 2: column 'moves'"),
        (lambda frame: frame.assign(seed="4.61168601842739E+018"), "column 'seed': a spreadsheet.*rounded"),
        (lambda frame: frame.drop(columns="moves"), "no column 'moves'"),
    ],
)
def test_what_would_give_a_wrong_figure_is_named(path, change, message):
    change(pandas.read_csv(path)).to_csv(path, index=False)
    with pytest.raises(ValueError, match=message):
        load_records(path)


def test_one_name_twice_is_two_evaluations(path, results):
    shorter = evaluate(load_agent("random"), SMALL, games=4).named("greedy")
    save_records(path, [shorter, results[1]], overwrite=True)
    assert [result.games for result in load_records(path)] == [4, 9]


def test_long_moves_load_and_the_csv_module_is_left_alone(path, results):
    limit, game = csv.field_size_limit(), results[1].records[0]._replace(moves=np.full(200_000, 15))
    save_records(path, type(results[1])(results[1].setup, [game]), overwrite=True)
    assert len(load_records(path)[0].records[0].moves) == 200_000 and csv.field_size_limit() == limit


def test_evaluations_that_share_a_file_keep_each_others_games(tmp_path):
    path = tmp_path / "games.csv"

    def another_starts(_):
        evaluate(load_agent("random"), SMALL, games=5, seed=len(load_records(path)), records=path)

    class Late:
        """Starts another evaluation before its own first row is written, too."""

        def act(self, states, config):
            if not path.exists():
                evaluate(load_agent("greedy"), SMALL, games=7, records=path)
            return (states.reshape(len(states), -1) == 0).argmax(axis=1)

    evaluate(Late(), SMALL, games=2500, records=path, progress=another_starts)
    assert [result.games for result in load_records(path)] == [7, 2500, 5, 5, 5]


def test_the_same_evaluation_twice_at_once_is_refused(tmp_path):
    path, agent = tmp_path / "games.csv", load_agent("random")
    with pytest.raises(ValueError, match="running twice"):
        evaluate(
            agent, SMALL, 3000, records=path, progress=lambda _: evaluate(agent, SMALL, 1500, records=path, resume=True)
        )
    assert [result.games for result in load_records(path)] == [1500]


@pytest.mark.posix
def test_records_go_down_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    writer = threading.Thread(target=evaluate, args=(load_agent("random"), SMALL, 1500), kwargs={"records": pipe})
    writer.start()
    assert load_records(pipe)[0].games == 1500
    writer.join()


def test_version_3_opens_and_an_older_file_goes_on_with_its_own_columns(tmp_path):
    fixtures, board = ROOT / "tests" / "fixtures", Configuration(width=5, height=3, mines=3)
    random, model = load_records(fixtures / "records-v3.csv")
    assert random.excess_risk == evaluate(load_agent("random"), board, 4, diagnose=True).excess_risk > 0
    assert model.invalid_reasons["no_cell"] + model.invalid_reasons["open"] == model.invalid_replies > 3

    older = pandas.read_csv(fixtures / "records-v3.csv")[:4].assign(format_version=2, excess_risk="my own column")
    older.assign(package_version="0.2.0").to_csv(path := tmp_path / "games.csv")
    longer = evaluate(load_agent("random"), board, 6, diagnose=True, records=path, resume=True)
    assert longer.excess_risk is None and summary(load_records(path)) == summary([longer])


def test_every_new_row_has_the_newest_version_and_a_start_cannot_be_left_out(tmp_path):
    path, start = tmp_path / "games.csv", np.zeros(SMALL.shape, np.uint8)
    start[0, 0] = 2
    evaluate("random", SMALL, 3, records=path)
    evaluate("random", SMALL, 3, records=path, start=start)
    table = pandas.read_csv(path)
    assert table["format_version"].tolist() == [3] * 6
    table.drop(columns="start").to_csv(path, index=False)
    with pytest.raises(ValueError, match="needs a value in the column 'start'"):
        load_records(path)
