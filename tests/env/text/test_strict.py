"""Declared answers, and the tool game. The replies are model-written and model-labelled."""

import base64
import inspect
import io

import gymnasium
import numpy as np
import pytest
from PIL import Image

from mines_env.rendering import board_image
from mines_env.text import ToolGame, picture_prompt, read_move
from mines_env.text.moves import read_final_move
from references import state

FINAL = [
    r"So it is $\boxed{3, 2}$.",
    r"\[ \fbox{r=3, c=2} \]<|im_end|>",
    r"\boxed{R3C2}",
    "Hm, <|begin_of_box|>(3, 2)<|end_of_box|>",
    "<answer>3 2</answer></s>",
    '```json\n{"c": 2, "r": 3}\n```',
    '<tool_call>{"name": "open_cell", "arguments": {"row": 3, "column": 2}}</tool_call>',
    "<function=open_cell><parameter=row>3</parameter><parameter=column>2</parameter></function>",
    "We opened (0, 0), and opening (1, 1) showed a 1.\nACTION: reveal 3 2",
    "I could open (1, 1), or click (0, 0).\n**Move:** [3, 2]",
    "(1, 1) is a mine.\n### Final Answer: row 3, column 2<end_of_turn>",
    "\\boxed{1, 1}\nNo, that one is a mine.\nClick (3, 2).",
    "Say \\boxed{row, column}.\n3 2",
    "[THINK]\\boxed{1, 1}[/THINK]3, 2",
    "<seed:think>1 1</seed:think><thought>0 0</thought>3 2",
    "<|channel>thought\n\\boxed{1, 1}<channel|>3 2<turn|>",
    "<|channel|>analysis<|message|>1 1<|end|><|start|>assistant<|channel|>final<|message|>3 2<|return|>",
    "analysisWe could say \\boxed{1, 1}.assistantfinal(3, 2)",
]
DECLARED_EARLIER = [r"\boxed{3, 2}, as \boxed{row, col} asks.", r"Maybe \boxed{3, 2}, but the", "3 2<think>Or?</think>"]
ONLY_LENIENT = ["I open (3, 2).", "Row 3, column 2 is safe.", "Reveal (3, 2). Revealing (1, 1) is a gamble."]
NEITHER = [
    "Later I will open (3, 2).\nMove: flag (1, 1)",
    "Open (3, 2) soon.\nACTION: chord 1 1",
    '{"action": "unflag", "row": 1, "col": 1}',
    r"\boxed{chord 1 1}",
    r"\boxed{3, 2} or \boxed{none}",
    "Opening (1, 1) loses.",
    "I open (1, 1) now, and then I open (3, 2).",
    "If I open (1, 1), it blows up.",
    "I open (1, 1). But wait, the number at",
    "(1, 1) es una mina, abro fila 3 columna 2.",
    "(1, 1) shows a 2. I take the one below it.",
    "Answer: (1, 1)?",
    "<|channel|>analysis<|message|>\\boxed{1, 1}",
    "analysisSo \\boxed{1, 1}",
    "[THINK]\\boxed{1, 1}",
]


@pytest.mark.parametrize(
    ("reply", "rules"),
    [
        (reply, rules)
        for rules, replies in enumerate([NEITHER, ONLY_LENIENT, DECLARED_EARLIER, FINAL])
        for reply in replies
    ],
)
def test_each_rule_reads_less_than_the_one_before(reply, rules):
    read = [read_move(reply), read_move(reply, strict=True), read_final_move(reply)]
    assert read == [(3, 2)] * rules + [None] * (3 - rules)


@pytest.mark.parametrize("piece", ["opening 1 1 ", "Action: ", "\n", "<|a", "\\boxed{r}", "<function=", " ", "r1"])
def test_a_long_reply_is_read(piece):
    """Quadratic time would not end."""
    assert read_final_move(reply := piece * (200_000 // len(piece)) + "</function>\n3 2") == read_move(reply) == (3, 2)


def test_the_text_env_says_why_a_reply_opened_nothing():
    for strict in (False, True):
        env = gymnasium.make("Minesweeper-Text-v1", level="expert", strict=strict)
        assert env.reset(seed=0)[1]["why"] == ""
        infos = [env.step(reply)[4] for reply in ("0 0", "pass", "16 0", "0 0", "I open (0, 0).")]
        assert [info["why"] for info in infos] == ["", "no_cell", "off_board", "open", "no_cell" if strict else "open"]
        assert [info["invalid_reply"] for info in infos] == [False, True, True, False, strict]


def test_a_picture_is_the_board_with_a_label_for_each_row_and_column():
    codes = state("1...", "....", "..2.")
    ((rules, picture, request),) = (message["content"] for message in picture_prompt(codes, 3))
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(picture["image_url"]["url"].partition(",")[2]))))
    assert np.array_equal(pixels[32:, 32:], board_image(codes)) and "3 hidden" in rules["text"]
    labels = [pixels[:32, 32 * x : 32 * x + 32] for x in range(1, 5)] + [pixels[96:, :32]]
    assert len({label.tobytes() for label in labels}) == 4 and np.array_equal(labels[2], labels[4])
    assert "\\boxed{row, column}" in request["text"] and '"."' not in rules["text"]


def test_the_tool_game_is_the_environments_game():
    board = {"width": 4, "height": 3, "mines": 2, "risk_reward": -1.0}
    game, env, wins = ToolGame(**board), gymnasium.make("Minesweeper-v0", **board), 0
    assert [name for name, _ in inspect.getmembers(ToolGame, inspect.isfunction) if name[0] != "_"] == [
        "get_reward",
        "open_cell",
        "reset",
    ]
    for seed in range(20):
        assert "open_cell" in game.reset(seed=seed, prompt=[], note="a column")
        (codes, _), total = env.reset(seed=seed), 0
        while not game.is_over:
            row, column = np.argwhere(codes == 0)[0]
            said = game.open_cell(row=str(row), column=float(column))
            codes, reward, *_, info = env.step(4 * row + column)
            total += reward
        assert game.get_reward() == total and game.is_won == info["is_success"] == ("You have won" in said)
        wins += game.is_won
    assert 0 < wins < 20


def test_bad_calls_are_answered_in_words_and_three_in_a_row_end_the_game():
    game = ToolGame(level="expert", reveal_reward=0, repeat_reward=-1)
    assert "over" in game.open_cell(0, 0) and game.reset(seed=1)
    assert "whole numbers" in game.open_cell(x=1, y=2) and "off the board" in game.open_cell(-1, 0)
    assert "You opened row 0" in game.open_cell(0, 0) and "not unopened" in game.open_cell(0, 0)
    assert "whole numbers" in game.open_cell(True, [2]) and not game.is_over
    assert "over" in game.open_cell(10**5000, 1.5) and "over" in game.open_cell(5, 5) and game.get_reward() == -5
