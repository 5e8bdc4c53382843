import inspect

import gymnasium
import numpy as np
import pytest

from mines_env.text import ToolGame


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
    assert "over" in game.open_cell(10**5000, 1.5) and "over" in game.open_cell(5, 5) and game.get_reward() == -5 - 1


@pytest.mark.parametrize("rewards", [{}, {"risk_reward": -1.0}, {"mine_reward": -3.0, "risk_reward": 0.5}])
def test_giving_up_never_earns_more_than_losing_at_that_point(rewards):
    def after_one_move():
        game = ToolGame(width=5, height=5, mines=8, **rewards)
        game.reset(seed=3)
        game.open_cell(0, 0)
        return game

    env = gymnasium.make("Minesweeper-v0", width=5, height=5, mines=8)
    env.reset(seed=3)
    env.step(0)
    losses = []
    for row, column in np.argwhere(env.unwrapped.game.mine_layer):
        game = after_one_move()
        game.open_cell(row, column)
        losses.append(game.get_reward())
    rude = after_one_move()
    while not rude.is_over:
        rude.open_cell(0, 0)
    assert rude.get_reward() < after_one_move().get_reward() <= min(losses)


def test_a_model_that_never_calls_pays_for_a_mine():
    game = ToolGame()
    game.reset(seed=0)
    assert game.get_reward() == -1
