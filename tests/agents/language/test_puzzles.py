import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas
import pytest

from examples import ROOT
from mines_agents import load_puzzles, make_puzzles, move_reward, save_puzzles, score_puzzles
from mines_agents.language.puzzles import split_of
from mines_env import Configuration
from mines_env.text import position_prompt
from references import fitting_layouts, grade_of

BEGINNER = Configuration.from_level("beginner")


@pytest.mark.slow
@pytest.mark.parametrize(("width", "height", "mines", "rule"), [(5, 4, 4, "safe"), (4, 6, 6, "any")])
def test_grades_and_answers_equal_a_plain_reference(width, height, mines, rule):
    puzzles = make_puzzles(Configuration(width=width, height=height, mines=mines, first_click=rule), 100)
    assert [puzzle["grade"] for puzzle in puzzles] == [1, 2, 3, 4, 5] * 20
    for puzzle in puzzles:
        state = np.array(puzzle["state"], np.uint8)
        mined = np.where(state == 0, np.sum(list(fitting_layouts(state, mines)), axis=0), 10**9)
        assert puzzle["grade"] == grade_of(state, mines)
        assert puzzle["answers"] == np.argwhere(mined == mined.min()).tolist()
        assert puzzle["chance"] == len(puzzle["answers"]) / (state == 0).sum()
        assert puzzle["prompt"] == [{"role": "user", "content": position_prompt(state, mines)}]
        assert state.any() and (state == 0).sum() > mines


def test_a_seed_fixes_them_and_none_repeats():
    first, again, other = (make_puzzles(BEGINNER, 203, seed) for seed in (0, 0, 1))
    assert first == again == json.loads(json.dumps(first))
    assert len({str(puzzle["state"]) for puzzle in first}) == 203
    assert sum(puzzle in other for puzzle in first) < 25  # Only positions of a move or two.
    assert sorted(Counter(puzzle["grade"] for puzzle in first).values()) == [40, 40, 41, 41, 41]
    assert {puzzle["grade"] for puzzle in make_puzzles(BEGINNER, 5, grade=3)} == {3}


def test_a_board_gives_only_what_it_can():
    row = Configuration(width=12, height=1, mines=3)
    with pytest.raises(ValueError, match="no puzzles of grade 2"):
        make_puzzles(Configuration(width=4, height=1, mines=1), 1, grade=2)
    with pytest.raises(ValueError, match=r"only \d+ different puzzles"):
        make_puzzles(Configuration(width=3, height=3, mines=1), 1000)
    with pytest.raises(ValueError, match="no puzzles"):
        make_puzzles(Configuration(width=3, height=3, mines=0), 1)
    with pytest.raises(ValueError, match="4096"):
        make_puzzles(Configuration(width=100, height=100, mines=1), 1)
    shares = Counter(puzzle["grade"] for puzzle in make_puzzles(row, 6))
    assert 2 not in shares and len(set(shares.values())) == 1
    with pytest.warns(UserWarning, match="make up the rest"):
        assert len(make_puzzles(row, 120)) == 120


def test_move_reward():
    columns = {"state": [[0, 2, 0], [0, 0, 0]], "answers": [[0, 0], [1, 2]], "mines": 1, "completion_ids": [7]}
    call = {"type": "function", "function": {"name": "open", "arguments": '{"col": 2, "row": 1}'}}
    earned = [
        (r"\boxed{1, 2}", 1),
        ("1 1", 0),
        ("0 1", -1),
        ("2 1", -1),
        ("pass", -1),
        ([{"role": "user", "content": r"\boxed{1, 1}"}, {"role": "assistant", "content": "0 0"}], 1),
        ([{"role": "assistant", "content": [{"type": "text", "text": "0 0"}]}], 1),
        ([{"role": "assistant", "content": None, "tool_calls": [call]}, {"role": "tool", "content": "1 1"}], 1),
        ([], -1),
    ]
    completions, rewards = zip(*earned, strict=True)
    columns = {key: [value] * len(earned) for key, value in columns.items()}
    assert move_reward(completions=completions, prompts=None, trainer_state=None, **columns) == list(rewards)
    with pytest.raises(ValueError, match="got 1, 9 and 9"):
        move_reward(["0 0"], **columns)


def test_a_refusal_counts_as_not_right():
    puzzles = make_puzzles(BEGINNER, 20)
    replies = [
        {1: str(row["answers"][0]), 2: "no", 3: None}.get(row["grade"], str(row["answers"][-1])) for row in puzzles
    ]
    *grades, total = score_puzzles(lambda prompts: replies, puzzles)
    assert [score.accuracy for score in grades] == [1, 0, 0, 1, 1]
    assert (total.puzzles, total.correct, total.invalid_replies, total.refused) == (20, 12, 4, 4)
    assert total.chance == pytest.approx(np.mean([row["chance"] for row in puzzles]))
    assert total.interval == pytest.approx((0.3866, 0.7812), abs=1e-4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_command_writes_a_file_that_loads(mines, encoding):
    assert mines("puzzles --out p.jsonl --count 7 --grade 2 --seed 3 --level intermediate").code == 0
    Path("p.jsonl").write_text(Path("p.jsonl").read_text() + "\n", encoding, newline="\r\n")
    assert load_puzzles("p.jsonl") == make_puzzles(Configuration.from_level("intermediate"), 7, 3, 2)
    assert "grade must be" in mines("puzzles --out p.jsonl --grade 6").err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"answers": None}, "needs 'answers'"),
        ({"answers": [3, 2]}, r"list of one or more \[row"),
        ({"answers": [[9, 0]]}, "not an unopened cell"),
        ({"state": [[0], [0, 0]]}, "different lengths"),
        ({"prompt": ["hello"]}, "messages"),
        ({"grade": "1"}, "grade must be"),
    ],
)
def test_a_bad_line_is_named(tmp_path, change, message):
    (good,) = make_puzzles(BEGINNER, 1)
    save_puzzles(tmp_path / "p.jsonl", [good, good | change])
    with pytest.raises(ValueError, match=f"line 2: .*{message}"):
        load_puzzles(tmp_path / "p.jsonl")


def test_version_1_opens():
    puzzles = load_puzzles(ROOT / "tests" / "fixtures" / "puzzles-v1.jsonl")
    assert [puzzle["grade"] for puzzle in puzzles] == [grade_of(np.array(one["state"]), 4) for one in puzzles]


def test_the_reward_wants_a_declared_answer_at_the_end():
    replies = [r"So \boxed{1, 2}.<|im_end|>", "Move: 1 1", r"Maybe \boxed{1, 2}, or maybe", "I open (1, 2)."]
    columns = {"state": [[[0, 2, 0], [0, 0, 0]]] * 4, "answers": [[[1, 2]]] * 4}
    assert move_reward(replies, **columns) == [1, 0, -1, -1]


def test_puzzles_with_a_prompt_of_ones_own_come_back_from_a_table_of_arrays(tmp_path):
    def as_parquet_gives_it(value):
        return np.fromiter(map(as_parquet_gives_it, value), object) if isinstance(value, list) else value

    def reply_to(prompts):
        assert prompts == [f"{np.count_nonzero(row['state'])} open" for row in puzzles]
        return [str(row["answers"][0]) for row in puzzles]

    def prompt(state, mines):
        return f"{np.count_nonzero(state)} open"

    puzzles = make_puzzles(BEGINNER, 5, prompt=prompt)
    table = pandas.DataFrame([{key: as_parquet_gives_it(value) for key, value in row.items()} for row in puzzles])
    for given in (table, [row for _, row in table.iterrows()]):
        assert score_puzzles(reply_to, given)[-1].correct == 5
    assert score_puzzles(reply_to, make_puzzles(BEGINNER, 5), prompt=prompt)[-1].correct == 5
    assert move_reward([str(row["answers"][0]) for row in puzzles], **table) == [1] * 5
    save_puzzles(tmp_path / "p.jsonl", table)
    assert load_puzzles(tmp_path / "p.jsonl") == puzzles


@pytest.mark.slow
def test_no_test_puzzle_is_a_training_puzzle_of_any_seed_in_any_turn_or_mirror_image():
    def images(puzzles):
        states = [np.array(puzzle["state"]) for puzzle in puzzles]
        return {str(np.rot90(side, turns)) for state in states for side in (state, state.T) for turns in range(4)}

    board = Configuration(width=5, height=5, mines=4)
    assert images(make_puzzles(board, 100, seed=0)) & images(make_puzzles(board, 100, seed=1))
    test = images(make_puzzles(board, 100, seed=0, split="test"))
    for seed in range(3):
        assert not test & images(make_puzzles(board, 200, seed, split="train"))
    with pytest.raises(ValueError, match="split"):
        make_puzzles(board, 1, split="validation")


def test_the_split_of_a_position_never_changes():
    splits = [split_of(np.array([[code, 0, 0], [0, 0, other]], np.uint8)) for code in (2, 3, 4) for other in range(5)]
    assert [place for place, split in enumerate(splits) if split == "test"] == [3, 4, 5, 7, 10, 11, 12]


def test_a_users_reader_scores_and_rewards():
    def reader(reply):
        return int(reply[1:]), "ABCDEFGHI".index(reply[0])

    puzzles = make_puzzles(BEGINNER, 5)
    cells = [puzzle["answers"][0] for puzzle in puzzles]
    replies = [f"<think>Hm.</think>{'ABCDEFGHI'[column]}{row}" for row, column in cells]
    assert score_puzzles(lambda prompts: replies, puzzles)[-1].correct == 0
    assert score_puzzles(lambda prompts: replies, puzzles, reader=reader)[-1].correct == 5
    assert move_reward(replies, reader=reader, **pandas.DataFrame(puzzles)) == [1] * 5
