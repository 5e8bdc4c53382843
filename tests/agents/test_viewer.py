"""The viewers' Python. Their scripts are tested in a browser, in `tests/integrations`."""

import base64
import html
import json
import re
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from examples import ROOT
from mines_agents import evaluate, load_agent, replay, save_records, show
from mines_agents.baselines.names import SHIPPED
from mines_agents.viewer.scenes import SHOWN_MINE, WRONG_FLAG, caption_of_move
from mines_env import Configuration, GameStatus, Minesweeper
from mines_env.config import FLAG, OPENED_MINE, UNOPENED
from mines_env.rendering import heat_map
from references import layout

DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


def data_of(page):
    return json.loads(html.unescape(re.search(r"data-game='([^']*)'", page)[1]))


def test_a_replay_holds_each_position_with_its_risks_and_the_verdict():
    result = evaluate(load_agent("random"), "beginner", 20, diagnose=True)
    index = [game.loss_class for game in result.records].index("blunder")
    data = data_of(show(result, loss="blunder")._repr_html_())
    for frame, turn in list(enumerate(replay(result.game(index), result.records[index].moves)))[1:]:
        codes = np.where(np.array(data["shownFrom"]) <= frame, data["codes"], 0)
        digits = list(map(DIGITS.index, data["layers"][data["turns"][frame]["position"]]["risks"]))
        risks, true = np.reshape(digits, (-1, 2)) @ [64, 1] / 4000, turn.risks[turn.state == 0]
        assert np.array_equal(codes, turn.state.ravel()) and np.array_equal(risks == 0, true == 0)
        np.testing.assert_allclose(risks, true, atol=3e-4)
    last = data["turns"][-1]
    assert turn.risks.flat[last["safest"]] == 0 and "blunder" in last["caption"] and data["firstFrame"] == frame
    assert not data["hasPolicy"] and data["codes"].count(12) == 9


def test_a_won_expert_game_is_one_small_file_and_a_name_stays_text(tmp_path):
    result, name = evaluate(load_agent("ppo"), "expert", 16), "</script><b a='1'>\"&\u5730"
    assert data_of(show(result)._repr_html_())["hasPolicy"]
    show(result.named(name), game=result.won.argmax(), policy="ppo").save(tmp_path / "game.html")
    page = (tmp_path / "game.html").read_text("utf-8")
    assert (
        len(page) < 500_000 and "<b a" not in page and set(re.findall(r"https?://[^/]*", page)) == {"http://www.w3.org"}
    )
    data = data_of(page)
    assert data["title"].startswith(name) and data["outcome"] == "won" and data["layers"][0]["policy"]


def test_a_board_moves_the_game_itself():
    game = Minesweeper.from_layout(layout("*..", "...", "..*"))
    board = show(game)

    def do(move, cell=0):
        board._handle_custom_msg({"move": move, "cell": cell}, [])
        return board.view

    assert do("open", 1)["codes"][1] == 2 == game.state_layer[0, 1] and 12 not in board.view["codes"]
    assert do("risks")["risks"][0] == pytest.approx(0.2) and do("flag", 0)["minesLeft"] == 1
    assert do("open", 1)["codes"][2] == 1 and do("open", 8)["outcome"] == "lost"
    assert do("undo")["outcome"] == "playing" and do("open", 6)["outcome"] == "won" and game.status == GameStatus.WON
    assert not any(do("new")["codes"]) and do("undo")["outcome"] == "won"


def test_a_board_leaves_a_picture_for_a_notebook_that_is_opened_again(monkeypatch):
    outputs = []
    monkeypatch.setattr("mines_agents.viewer.playing.display", lambda data, **_: outputs.append(data))
    game = Minesweeper.create_game(Configuration.from_level("beginner"), seed=0)
    game.open(4, 4)
    show(game)._ipython_display_()
    still, widget = outputs
    assert base64.b64decode(still["image/png"]) == game._repr_png_()
    assert still["image/png"] in still["text/html"] and "Run this cell to play" in still["text/html"]
    assert "application/vnd.jupyter.widget-view+json" in widget


def test_undo_takes_back_one_move_whoever_made_it():
    env = gymnasium.make("Minesweeper-v0", width=4, height=3, mines=2)
    env.reset(options={"layout": layout("*...", "....", "..*.")})
    board = show(env)
    game = env.unwrapped.game
    states = []
    for move in (
        lambda: board._take("open", 1),
        lambda: game.toggle_flag(0, 0),
        lambda: env.step(11),
        lambda: game.open(0, 2),
        lambda: game.chord(1, 0),
    ):
        states.append(game.state_layer)
        move()
        game.open(1, 0)  # It is open already, and so this is no move.
    for state in reversed(states):
        board._take("undo", 0)
        assert np.array_equal(game.state_layer, state) and board.view["canUndo"] == state.any()


def test_every_board_of_a_game_shows_it():
    game = Minesweeper.from_layout(layout("*..", "...", "..*"))
    first = show(game)
    second = show(game)
    first._take("open", 1)
    assert second.view == first.view and second.view["codes"][1] == 2
    second._take("undo", 0)
    assert not any(first.view["codes"])


def test_a_result_has_its_policy_under_any_name_while_the_weights_are_the_same(mines):
    quick = evaluate(load_agent("ppo", quick=True), "beginner", 20)
    for result in quick, quick.named("renamed"):
        assert data_of(show(result)._repr_html_())["hasPolicy"]
    save_records("games.csv", [quick.named("renamed")])
    assert "not shown" not in mines("explain games.csv --html lost.html").err
    assert data_of(Path("lost.html").read_text("utf-8"))["hasPolicy"]

    shutil.copytree(ROOT / "tests" / "fixtures" / "run-v2", "runs/mine")
    own = evaluate(load_agent("runs/mine"), "beginner", 1).named("a").named("b")
    assert data_of(show(own)._repr_html_())["hasPolicy"]
    shutil.copytree(SHIPPED / "ppo", "runs/mine", dirs_exist_ok=True)
    assert not data_of(show(own)._repr_html_())["hasPolicy"]


def test_show_takes_what_was_plainly_meant():
    result = evaluate("random", "beginner", 1)
    assert show([result])._repr_html_() == show(result)._repr_html_()
    assert show("greedy", seed=1)._repr_html_() == show("greedy", "beginner", 1)._repr_html_()
    state = np.array([[0, 2], [2, 2]], np.uint8)
    assert show(state) == heat_map(state)
    for subject in [result, result], gymnasium.make_vec("Minesweeper-v0", 2), np.zeros((12, 9, 9), np.float32), None:
        with pytest.raises(ValueError, match="show takes one game"):
            show(subject)


def test_an_environments_game_keeps_its_rule_through_a_new_game():
    env = gymnasium.make("Minesweeper-v0", width=3, height=3, mines=8)
    env.reset(options={"layout": layout("*..", "...", "...")})
    show(env.unwrapped.game)._take("new", 0)
    assert all(env.reset() and env.step(cell)[4]["is_success"] for cell in range(9))


def test_the_commands_write_pages(mines):
    assert mines("watch --agent ppo --seed 7 --html watched.html").code == 0
    assert Path("watched.html").read_text("utf-8").count(show("ppo", "beginner", 7)._repr_html_()) == 1
    mines("eval --agent random --games 3 --records games.csv")
    assert "seed 1000000000" in mines("explain games.csv --html lost.html").out
    assert data_of(Path("lost.html").read_text("utf-8"))["outcome"] == "lost"
    assert "--png or --html" in mines("explain games.csv").err


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("too large for the viewer", lambda: show("random", Configuration(width=100, height=100, mines=1))),
        ("too large", lambda: show(Minesweeper.create_game(Configuration(width=65, height=1, mines=1)))),
        ("diagnose=True", lambda: show(evaluate(load_agent("random"), "beginner", 1), loss="blunder")),
        ("no game of", lambda: show(evaluate(load_agent("greedy"), "beginner", 2, diagnose=True), loss="blunder")),
        ("game must be", lambda: show(evaluate(load_agent("random"), "beginner", 1), game=1)),
        ("seed is not for", lambda: show(evaluate(load_agent("random"), "beginner", 1), seed=1)),
        ("policy must be", lambda: show("random", "beginner", policy="greedy")),
    ],
)
def test_mistakes_are_named(message, call):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_move_is_told_in_the_same_words_in_a_terminal_and_on_a_page(mines):
    page = show("random", "beginner", seed=103)._repr_html_()
    said = [line for line in mines("watch --agent random --seed 103").out.splitlines() if line[:4] in ("Move", "Lost")]
    assert len(said) == 4 and all(line in page for line in said)


def test_a_cell_that_must_be_a_mine_is_no_guess():
    game = Minesweeper.from_layout(layout(".*..*"))
    game.open(0, 0)
    (turn,) = replay(game, [1])
    assert caption_of_move(turn, 2, 2).headline == "Move 2 of 2: x=1, y=0 is a certain mine."


def test_a_board_follows_its_environment_into_a_game_of_another_size():
    boards = [Configuration(width=4, height=3, mines=2), Configuration(width=6, height=5, mines=3)]
    env = gymnasium.make("Minesweeper-Mixed-v0", boards=boards)
    env.reset(seed=0)
    board, widths = show(env), set()
    for _ in range(12):
        env.reset()
        board._take("open", 0)
        game = env.unwrapped.game
        widths.add(board.look["width"])
        assert board.game is game and game.state_layer[0, 0] and len(board.view["codes"]) == game.config.cells
    assert widths == {4, 6}


def test_a_lost_board_tells_a_wrong_flag_from_a_right_one():
    board = show(Minesweeper.from_layout([[1, 0, 1, 0, 1]]))
    board._take("flag", 0), board._take("flag", 1)
    assert board.view["codes"][0] == board.view["codes"][1]
    board._take("open", 2)
    assert board.view["codes"] == [FLAG, WRONG_FLAG, OPENED_MINE, UNOPENED, SHOWN_MINE]


def test_one_move_and_one_game_are_not_plural():
    result = evaluate("greedy", Configuration(width=3, height=3, mines=0), 1)
    assert data_of(show(result)._repr_html_())["ending"] == "Won after 1 move." and str(result).endswith("of 1 game.")


def test_the_policy_of_a_quick_network_is_that_of_the_pass_that_chose_the_move():
    quick = load_agent("imitation", quick=True)
    result = evaluate(quick, "beginner", 1, seed=5)
    data = data_of(show(result)._repr_html_())
    turns = list(replay(result.game(0), result.records[0].moves))
    planned, passes = [], 0
    for turn, shown in zip(turns, data["turns"], strict=True):
        if shown["cell"] not in planned:
            planned = list(quick.act_several(turn.state[None], "beginner")[0])
            policy, passes = quick.policy(turn.state[None], "beginner")[0], passes + 1
        digits = list(map(DIGITS.index, data["layers"][shown["position"]]["policy"]))
        expected = policy[turn.state == 0] / policy[turn.state == 0].sum()
        np.testing.assert_allclose(np.reshape(digits, (-1, 2)) @ [64, 1] / 4000, expected, atol=6e-4)
    assert passes < len(turns) / 2
