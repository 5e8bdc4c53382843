"""No command and no call replaces a file that is not its own output."""

import os
from pathlib import Path

import pandas
import pytest

from mines_agents import evaluate, load_agent, load_records, save_records, show

BOARD = "--width 5 --height 5 --mines 4"
OUTPUTS = [
    "explain games.csv --html",
    "explain games.csv --png",
    "analyze game.mine --png",
    "export --agent ppo --onnx",
    f"puzzles --count 2 {BOARD} --out",
    f"watch --agent greedy --seed 0 {BOARD} --gif",
    f"watch --agent greedy --seed 0 {BOARD} --html",
]


@pytest.fixture
def files(mines):
    mines(f"eval --agent random --games 5 {BOARD} --records games.csv")
    Path("game.mine").write_text("4x2x1\n01HH\n01HH\n")
    Path("notes.png").write_text("Not a picture.")
    os.link("games.csv", "linked.html")
    return {path: path.read_bytes() for path in Path().iterdir() if not path.name.startswith(".")}


@pytest.mark.parametrize("command", OUTPUTS)
def test_an_output_replaces_only_its_own_kind(mines, files, command):
    for path in files:
        outcome = mines(command, path.absolute())
        assert outcome.code == 2 and "cannot write" in outcome.err
    assert {path: path.read_bytes() for path in files} == files
    assert [mines(command, "new").code for _ in range(2)] == [0, 0]


def test_two_outputs_cannot_share_a_name(mines, files):
    assert "same file" in mines("explain games.csv --png new --html ./new").err


def test_a_replay_is_not_saved_over_records(files):
    with pytest.raises(ValueError, match="not an HTML page"):
        show("greedy", "beginner", seed=0).save("games.csv")


def test_save_records_loses_nothing_unless_it_is_told_to(tmp_path):
    path = tmp_path / "games.csv"
    few, many = (evaluate(load_agent("random"), "beginner", games) for games in (5, 9))
    other = evaluate(load_agent("greedy"), "beginner", 9)
    for results in (few, few, many, [many, other]):
        save_records(path, results)
    for results in (many, [few, other]):
        with pytest.raises(ValueError, match=r"9 games of .* overwrite=True"):
            save_records(path, results)
    pandas.read_csv(path).assign(note="mine").to_csv(path, index=False)
    with pytest.raises(ValueError, match="the column 'note'"):
        save_records(path, [many, other])
    save_records(path, few, overwrite=True)
    assert [result.games for result in load_records(path)] == [5]


def test_training_deletes_and_replaces_only_what_it_made(mines):
    own = [Path(".thesis.partial"), Path(".weights.safetensors.1.partial"), Path(".lock")]
    for path in own:
        path.write_text("mine")
    Path("curve.csv").write_text("mine")
    command = f"train --out . --steps 1 --boards 4x4/2 {BOARD}"
    assert "is not a run's curve" in mines(command, "--overwrite").err
    Path("curve.csv").unlink()
    assert mines(command).code == 0
    assert [path.read_text() for path in own] == ["mine"] * 3
    assert "starts from" in mines(command, "--from", ".", "--overwrite").err
