"""Declared answers. The replies are model-written and model-labelled."""

import base64
import io

import gymnasium
import numpy as np
import pytest
from PIL import Image

from mines_env.rendering import board_image
from mines_env.text import picture_prompt, read_move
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


@pytest.mark.parametrize("reply", FINAL)
def test_an_answer_at_the_end_is_final(reply):
    assert read_move(reply) == read_final_move(reply) == (3, 2)


@pytest.mark.parametrize("reply", DECLARED_EARLIER)
def test_an_earlier_answer_is_read_but_is_not_final(reply):
    assert (read_move(reply), read_final_move(reply)) == ((3, 2), None)


@pytest.mark.parametrize("reply", NEITHER)
def test_what_declares_no_cell_to_open_is_not_read(reply):
    assert (read_move(reply), read_final_move(reply)) == (None, None)


@pytest.mark.parametrize("piece", ["opening 1 1 ", "Action: ", "\n", "<|a", "\\boxed{r}", "<function=", " ", "r1"])
def test_a_long_reply_is_read(piece):
    """Quadratic time would not end."""
    assert read_final_move(reply := piece * (200_000 // len(piece)) + "</function>\n3 2") == read_move(reply) == (3, 2)


def test_the_text_env_says_why_a_reply_opened_nothing():
    env = gymnasium.make("Minesweeper-Text-v1", level="expert")
    assert env.reset(seed=0)[1]["why"] == ""
    infos = [env.step(reply)[4] for reply in ("0 0", "pass", "16 0", "0 0", "I open (9, 9).")]
    assert [info["why"] for info in infos] == ["", "no_cell", "off_board", "open", "no_cell"]
    assert [info["invalid_reply"] for info in infos] == [False, True, True, False, True]


def test_a_users_reader_gets_the_reply_without_its_thoughts():
    heard = []

    def reader(reply):
        heard.append(reply)
        return {"C4": (3, 2), "text": "32"}.get(reply)

    env = gymnasium.make("Minesweeper-Text-v1", level="expert", reader=reader)
    env.reset(seed=0)
    assert env.step(r"\boxed{1, 1}")[4]["why"] == "no_cell"
    assert env.step("<think>A1?</think> C4")[4]["action_mask"][3 * 30 + 2] == 0
    assert heard[-1] == "C4"
    with pytest.raises(TypeError, match="reader must return"):
        env.step("text")
    with pytest.raises(TypeError, match="reader must be a function"):
        gymnasium.make("Minesweeper-Text-v1", reader="C4")


def test_a_picture_is_the_board_with_a_label_for_each_row_and_column():
    codes = state("1...", "....", "..2.")
    ((rules, picture, request),) = (message["content"] for message in picture_prompt(codes, 3))
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(picture["image_url"]["url"].partition(",")[2]))))
    assert np.array_equal(pixels[32:, 32:], board_image(codes)) and "3 hidden" in rules["text"]
    labels = [pixels[:32, 32 * x : 32 * x + 32] for x in range(1, 5)] + [pixels[96:, :32]]
    assert len({label.tobytes() for label in labels}) == 4 and np.array_equal(labels[2], labels[4])
    assert "\\boxed{row, column}" in request["text"] and '"."' not in rules["text"]
