"""Rows of records whose cells contradict each other, and cells that only look wrong."""

import pandas
import pytest

from examples import ROOT
from mines_agents import evaluate, load_agent, load_records, save_records
from mines_env import Configuration

SMALL = Configuration(width=4, height=4, mines=3)
VERSION_3 = ROOT / "tests" / "fixtures" / "records-v3.csv"


@pytest.fixture
def path(tmp_path):
    save_records(tmp_path / "games.csv", evaluate(load_agent("greedy"), SMALL, games=20, diagnose=True))
    return tmp_path / "games.csv"


def as_text(path):
    return pandas.read_csv(path, dtype=str, keep_default_na=False)


@pytest.mark.parametrize(
    ("won", "changes", "message"),
    [
        ("1", {"truncated": "1"}, "must be cleared, and not truncated"),
        ("1", {"cleared": "0.9"}, "must be cleared, and not truncated"),
        ("1", {"class": "stalled"}, "the lost games have a class"),
        ("0", {"class": ""}, "the lost games have a class"),
        ("0", {"move_count": "99"}, "move_count is 99"),
        ("0", {"risks": "0"}, "it lists 0 guesses"),
        ("0", {"guesses": "0"}, "does not fit the game"),
        ("0", {"moves": "16", "move_count": "1"}, "actions from 0 to 15"),
        ("0", {"seed": str(2**64)}, "below 2"),
        ("0", {"format_version": "4"}, "this release reads 1 to 3"),
    ],
)
def test_a_row_that_contradicts_itself_is_named(path, won, changes, message):
    frame = as_text(path)
    row = frame.index[frame["won"] == won][-1]
    frame.loc[row, list(changes)] = list(changes.values())
    frame.to_csv(path, index=False)
    with pytest.raises(ValueError, match=f"line {row + 2}: .*{message}"):
        load_records(path)


def test_the_reasons_must_add_up_to_the_invalid_replies(path):
    as_text(VERSION_3).assign(invalid_replies="999").to_csv(path, index=False)
    with pytest.raises(ValueError, match="must add up"):
        load_records(path)


def test_a_row_with_a_cell_too_many_is_damaged(path):
    path.write_text(path.read_text().rstrip() + ",7\n")
    with pytest.raises(ValueError, match="line 21: cut off, or damaged"):
        load_records(path)


def test_percentages_and_the_second_header_of_joined_files_are_read(path):
    (before,) = load_records(path)
    text = as_text(path).assign(cleared=[f"{share:.6%}" for share in before.cleared]).to_csv(index=False)
    path.write_text(text + text, newline="")
    assert [result.cleared.tolist() for result in load_records(path)] == [pytest.approx(before.cleared)] * 2


def test_resuming_for_fewer_games_gives_those_and_keeps_the_rest(path):
    fewer = evaluate(load_agent("greedy"), SMALL, games=5, diagnose=True, records=path, resume=True)
    assert (fewer.games, load_records(path)[0].games) == (5, 20)
