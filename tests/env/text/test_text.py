import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from mines_env.text import position_prompt, read_move


def test_it_is_the_same_game():
    text, plain = (gymnasium.make("Minesweeper-Text-v1", level="expert"), gymnasium.make("Minesweeper-Expert-v0"))
    prompt, _ = text.reset(seed=5)
    plain.reset(seed=5)
    assert "16 rows and 30 columns with 99 hidden mines" in prompt and "\n15 |  ." in prompt
    assert text.step("2 27")[1:4] == plain.step(2 * 30 + 27)[1:4]
    assert str(text.unwrapped.game) == str(plain.unwrapped.game)


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("pass", "no one cell"),
        ("9 0", "off the board"),
        ("0 -1", "no one cell"),
        pytest.param("1 " + "9" * 10**6, "no one cell", id="huge"),
    ],
)
@pytest.mark.parametrize("first_click", ["safe", "no_guess"])
def test_a_bad_reply_is_a_step_that_opens_nothing(reply, why, first_click):
    env = gymnasium.make("Minesweeper-Text-v1", max_steps=2, first_click=first_click)
    env.reset(seed=0)
    prompt, reward, terminated, truncated, info = env.step(reply)
    assert why in prompt and info["invalid_reply"] and info["action_mask"].all()
    assert (reward, terminated, truncated, env.step(reply)[3]) == (-0.05, False, False, True)


@given(st.text() | st.from_regex(r"[-\d ,()]{0,12}", fullmatch=True))
def test_any_reply_is_safe(reply):
    env = gymnasium.make("Minesweeper-Text-v1")
    env.reset(seed=0)
    assert reply in env.action_space
    assert env.step(reply)[0] in env.observation_space


def test_check_env():
    check_env(gymnasium.make("Minesweeper-Text-v1").unwrapped)


def test_it_reads_the_chosen_cell_and_gives_position_prompt():
    env, plain = gymnasium.make("Minesweeper-Text-v1"), gymnasium.make("Minesweeper-v0")
    prompt, state = env.reset(seed=1)[0], plain.reset(seed=1)[0]
    assert prompt == position_prompt(state, 10) and "first move is safe" in prompt and read_move(prompt) is None
    prompt, reward, *_, info = env.step("flag 1 1")
    assert "opened nothing" in prompt and reward == -0.05 and info["invalid_reply"] and info["action_mask"].all()
    over, move = False, 3 * 9 + 2
    while not over:
        prompt, reward, over, _, info = env.step(f'{{"col": {move % 9}, "row": {move // 9}, "confidence": 1.0}}')
        state, expected, *_ = plain.step(move)
        assert (prompt, reward, info["invalid_reply"]) == (position_prompt(state, 10), expected, False)
        move = info["action_mask"].argmax()
    assert prompt.endswith("have lost.") and "first move" not in prompt
    assert position_prompt([[2, 0]], 1).endswith("You have won.")
