from itertools import cycle

import gymnasium
import numpy as np
import pandas
import pytest

from mines_agents import LanguageAgent, ModelError, evaluate, load_agent, load_records, replay
from mines_env import Configuration
from mock_server import greedy_reply
from references import layout

SMALL = Configuration(width=6, height=5, mines=5)


def sloppy(prompts):
    """Each move's first try is invalid."""
    return [greedy_reply(prompt) if "opened nothing" in prompt else "Hmm." for prompt in prompts]


def test_it_plays_in_batches_by_the_prompts_of_the_text_env():
    calls = []
    agent = LanguageAgent(lambda prompts: calls.append(prompts) or map(greedy_reply, prompts), batch_size=20)
    result, greedy = (evaluate(one, SMALL, 30, diagnose=True) for one in (agent, load_agent("greedy")))
    assert [game.moves.tolist() for game in result.records] == [game.moves.tolist() for game in greedy.records]
    assert (result.losses, result.invalid_replies, len(calls[0])) == (greedy.losses, 0, 20)
    env = gymnasium.make("Minesweeper-Text-v1", width=6, height=5, mines=5)
    assert [env.reset(seed=10**9)[0], env.step(greedy_reply(calls[0][0]))[0]] == [calls[0][0], calls[1][0]]


@pytest.mark.parametrize(("reply", "moves"), [("I pass.", []), ("16 9", []), ("flag 0 0", []), ("0 0", [0])])
def test_bad_replies_soon_end_a_game_and_no_move_is_made_up(reply, moves):
    prompts = []
    agent = LanguageAgent(lambda more: prompts.extend(more) or [reply] * len(more))
    result = evaluate(agent, Configuration.from_level("expert"), 4, diagnose=True)
    assert (result.invalid_replies, result.losses["stalled"], len(prompts)) == (12, 4, 12 + 4 * len(moves))
    assert all(game.moves.tolist() == moves for game in result.records)
    assert "opened nothing" in prompts[-1] and "invalid replies" in result.truncation_note


def test_invalid_replies_are_counted_and_kept_in_records_that_held_other_agents(tmp_path):
    path = tmp_path / "games.csv"
    greedy = evaluate(load_agent("greedy"), SMALL, 10, records=path)
    pandas.read_csv(path).assign(note="a;b").to_csv(path, sep=";", index=False)
    evaluate(LanguageAgent(sloppy, "sloppy"), SMALL, 4, records=path)
    result = evaluate(LanguageAgent(sloppy, "sloppy"), SMALL, 10, records=path, resume=True)
    assert result.invalid_replies == sum(len(game.moves) for game in greedy.records)
    table = pandas.read_csv(path, sep=";")
    assert list(table["note"][:10]) == ["a;b"] * 10
    table.to_csv(path)
    assert [(one.wins, one.invalid_replies) for one in load_records(path)] == [
        (greedy.wins, 0),
        (greedy.wins, result.invalid_replies),
    ]
    assert len(list(replay(result.game(0), result.records[0].moves))) == len(greedy.records[0].moves)


def test_a_given_layout_promises_no_safe_first_move():
    prompts, replies = [], cycle(["0 2"])
    agent = LanguageAgent(lambda more: prompts.extend(more) or [next(replies)])
    assert evaluate(agent, layouts={"row": layout("*..")}).wins == 1 and "is safe" not in prompts[0]


@pytest.mark.parametrize(
    ("replies", "error", "message"),
    [
        ("0 0", TypeError, "a list"),
        (["0 0"], ValueError, "each of 2"),
        ([1, 2], TypeError, "strings"),
        ([None, ""], ModelError, "refused 1"),
    ],
)
def test_what_is_no_reply_is_an_error(replies, error, message):
    with pytest.raises(error, match=message):
        LanguageAgent(lambda prompts: replies).act(np.zeros((2, 5, 6), np.uint8), SMALL)


def test_a_model_with_no_name_cannot_resume(tmp_path):
    path = tmp_path / "games.csv"
    evaluate(LanguageAgent(sloppy), SMALL, 2, records=path)
    with pytest.raises(ValueError, match=r"no name.*weights_hash"):
        evaluate(LanguageAgent(sloppy), SMALL, 4, records=path, resume=True)
