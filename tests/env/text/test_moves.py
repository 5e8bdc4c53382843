"""The replies are model-written, in the styles of several model families. Each means row 3, column 2, or nothing."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mines_env.text import read_move

CHOSEN = [
    # Final answers.
    r"\boxed{3, 2} because it touches a 1 and a 2",
    r"First \boxed{1, 1}. No: $\boxed{(3,\,2)}$",
    r"\[ \boxed{\text{row } 3,\ \text{column } 2} \]",
    r"\boxed{\left(3{,}2\right)}",
    r"\boxed{3\ 2}",
    r"\boxed{x=2, y=3}",
    r"\boxed{cell (3, 2)}",
    r"\boxed{\text{open}(3, 2)}",
    r"The risk is \frac{1}{5}. I could open (1, 1), but the answer is \boxed{3,2}.",
    r"I flag (1, 1) in my head. \boxed{3, 2}",
    r"I cannot flag, so \boxed{3, 2}",
    r"After marking the mines, the safe cell is \boxed{3, 2}",
    r"With (1, 1) flagged, the answer is \boxed{3, 2}",
    "<answer>3 2</answer> That leaves 5 mines.",
    "<reasoning>Open (1, 1)?</reasoning>\n<ANSWER>\n(3, 2)\n</ANSWER>",
    "I use <answer> tags. <answer>col 2, row 3</answer>",
    "<answer>3, 2",
    "<answer><row>3</row><col>2</col></answer>",
    r"<answer>\boxed{3, 2}</answer>",
    '<answer>{"x": 2, "y": 3}</answer>',
    '{"col": 2, "row": 3}',
    '{"row": 3, "col": 2, "confidence": 1.0}',
    '```json\n{\n  "reasoning": "Open (1, 1)? No } it is a mine; flag it.",\n  "Row": "3",\n  "Column": "2"\n}\n```',
    '{"thought": "\\\\boxed{1, 1} was wrong", "move": [3, 2], "mines": [[1, 1]]}',
    '{"best_move": {"row_index": 3, "col_index": 2}, "alternatives": [{"row": 0, "col": 0}]}',
    '{"action": "reveal", "cell": "3,2", "flag": false}',
    '{"action": "open 3 2"}',
    '{"open": [3, 2], "flag": [1, 1]}',
    '<tool_call>\n{"name": "open_cell", "arguments": {"row": 3, "col": 2}}\n</tool_call>',
    '{"id": "call_12", "type": "function", "function": {"name": "click", "arguments": "{\\"x\\": 2, \\"y\\": 3}"}}',
    '[TOOL_CALLS][{"name": "reveal", "parameters": {"position": [3, 2]}}]',
    "{'col': 2, 'row': 3}",
    '{"row": 3, "col": 2,}',
    # Thoughts.
    "<think>\\boxed{1, 1}</think>3 2",
    "<think>a<think>open (1, 1)</think>open (0, 0)</think>\n\n(3, 2)",
    "So open (1, 1), or not.\n</think>\n\nRow 3, column 2.",
    "(3, 2) <thinking>or open (1, 1)</thinking>",
    # Last lines.
    "3 2",
    " 3,2.\r\n",
    "Do I open (1, 1)? It touches a 2.\n\n**(3, 2)**",
    "I could open 1 1.\n```\n3 2\n```",
    "(1, 1) is a mine.\n\n**Row:** 3\n**Column:** 2",
    "(0, 0) shows 1.\n[3, 2]<|im_end|>",
    "\uff083\uff0c2\uff09",
    "Revealing (1, 1) showed a 3.\n\n**Answer:** (3, 2)",
    "Open (1, 1). Or no.\nFinal answer: (3, 2)",
    "open_cell(col=2, row=3)",
    "<function=open><parameter=col>2</parameter><parameter=row>3</parameter></function>",
    "{row: 3, col: 2}",
]
PROSE = [
    "I open (3, 2).",
    "Row 3, column 2 is safe.",
    "I'll click on the cell at row 3, column 2, since (1, 1) shows 1.",
    "Open (3, 2). Do not open (1, 1).",
    "Nothing would make me open (3, 2).",
    "<answer>Nobody should open (3, 2).</answer>",
    r"\boxed{I open (3, 2) because it is safe}",
    '{"move": "it would be unwise to open (3, 2)"}',
    "Never left-click (3, 2).\nACTION: F(3,2)",
    "I meant to open (3, 2).\nNEW ACTION: flag 1 1",
    "I may reveal (3, 2).\nMOVE: 1,1,true",
]
NOTHING = [
    "",
    "I give up.",
    "There are 10 mines and 71 safe cells.",
    "It touches a 1, 2 and more.",
    "flag 1 1",
    "Flag (1, 1)",
    "F(1,1)",
    "\U0001f6a9 (1, 1)",
    "Right-click (1, 1).",
    "Click (1, 1) to flag it.",
    "Mark row 1, column 1 as a mine.",
    "(1, 1) should be flagged.",
    "I place a flag on:\n\n(1, 1)",
    "Action: flag\nRow: 1\nColumn: 1",
    r"I flag \boxed{1, 1}",
    r"I flag (1, 1). \boxed{1, 1}",
    r"\boxed{\text{flag } (1, 1)}",
    "Open (3, 2)? <answer>flag 1 1</answer>",
    '{"action": "FLAG", "row": 1, "col": 1}',
    '{"row": 1, "col": 1, "flag": true}',
    '{"name": "placeFlag", "arguments": {"row": 1, "col": 1}}',
    '{"flag": [1, 1]}',
    '{"mine": {"row": 1, "col": 1}}',
    "{'row': 1, 'col': 1, 'action': 'flag'}",
    'flag_cell({"row": 1, "col": 1})',
    "<think>So (1, 4) is a mine, and",
    r"\boxed{3, 2} <think>or",
    r"<think>\boxed{3, 2}</think>",
    r"Open (1, 1). \boxed{3, 2",
    'Open (1, 1). {"row": 3, "col": 2',
    r"Open (1, 1). \boxed{5}",
    r"\boxed{\frac{1}{2}}",
    r"\boxed{3, 2, 1}",
    r"\boxed{(1, 1), (3, 2)}",
    r"\boxed{row, column}",
    r"\boxed{-3, 2}",
    r"\boxed{3.5, 2}",
    r"\boxed{A3, 2}",
    '{"row": 3.5, "col": 2}',
    '{"row": true, "col": 2}',
    '{"row": -3, "col": 2}',
    '{"row": 3}',
    '{"row": 3, "col": 2, "x": 5}',
    '{"moves": [{"row": 1, "col": 1}, {"row": 3, "col": 2}]}',
    '{"size": [9, 9]}',
    "(1, 1) and (3, 2) look safe.",
    "(1, 1) shows a 1, so 3 2",
    "(1, 4) is a mine.",
    "There is a mine at (1, 4).",
    "Do not open (1, 1).",
    "Don\u2019t click (1, 1)!",
    "Open (1, 1) or (3, 2).",
    "Open row 3, column 2 or 4.",
    "Open the cell next to (1, 1).",
    "Open (1, 1). Wait, (1, 1) is a mine.",
    "I could open (1, 1), but (3, 2) is safer.",
    "Open (1, 1)? No, (3, 2) is safer.",
    "Open (1, 1). No, open (-1, 2).",
    "open 3 2 1",
    "Open rows 3, 2",
    "I open 1,000 cells",
    "row 3, row 2",
    "1 " + "9" * 5000,
]


@pytest.mark.parametrize("reply", CHOSEN)
def test_a_reply_opens_the_cell_that_it_chose(reply):
    assert read_move(reply) == (3, 2)


@pytest.mark.parametrize("reply", NOTHING + PROSE, ids=lambda reply: reply[:60])
def test_in_doubt_it_opens_nothing(reply):
    assert read_move(reply) is None


CELLS = st.tuples(st.integers(0, 99), st.integers(0, 99))
FORMS = st.sampled_from(["({0}, {1})", "[{0},{1}]", "row {0}, column {1}", "col {1} row {0}", "x={1}, y={0}"])
ASIDES = st.sampled_from(
    ["{} shows a 2.", "Never click {}.", "I would flag {}.", "The risk of {} is 12.5%.", "<think>Open {}.</think>"]
)
CHOICES = st.sampled_from([r"\boxed{{{}}}", "<answer>{}</answer>"])


@settings(max_examples=300)
@given(CELLS, FORMS, CHOICES | st.none(), st.lists(st.tuples(ASIDES, FORMS, CELLS), max_size=6), st.integers(0, 6))
def test_asides_about_other_cells_change_nothing(cell, form, choice, asides, place):
    parts = [aside.format(own.format(*other)) for aside, own, other in asides if other != cell]
    as_json = json.dumps({"why": " ".join(parts), "col": cell[1], "row": cell[0], "risk": 0.25})
    parts.insert(place, choice.format(form.format(*cell)) if choice else as_json)
    assert read_move(" ".join(parts)) == read_move("\n\n".join(parts)) == cell


PIECES = [
    "<think>",
    "</think>",
    "\\boxed{",
    "}",
    '{"row":',
    '"col":',
    '"',
    "<answer>",
    "open ",
    "(",
    ")",
    ",",
    "3",
    " 2",
]


@pytest.mark.slow
@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_no_number_is_made_up(reply):
    cell = read_move(reply)
    assert cell is None or (min(cell) >= 0 and sum(map(str.isdecimal, reply)) >= 2)


@pytest.mark.parametrize(
    ("opening", "core", "closing"),
    [
        ("\\boxed{", "3, 2", "}"),
        ('{"a": ', '{"row": 3, "col": 2}', "}"),
        ("<answer>", "3 2", "</answer>"),
        ("(", "3, 2", ")"),
        ("<think></think>", "3 2", " "),
    ],
)
def test_deep_nesting_does_not_hide_the_answer_after_it(opening, core, closing):
    """Quadratic time would not end."""
    assert read_move(opening * 100_000 + core + closing * 100_000 + "\n\\boxed{4, 1}") == (4, 1)


def test_a_reply_must_be_a_string():
    with pytest.raises(TypeError, match="reply"):
        read_move(None)
