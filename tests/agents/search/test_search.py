import hashlib
import itertools
from fractions import Fraction

import numpy as np
import pytest

from mines_agents import analyze, compare, evaluate, load_agent
from mines_env import Configuration, mine_probabilities
from references import NaiveGame, best_win_rate, fitting_layouts, scattered_position, state


def wins(agent, config, layouts, start=None):
    """Play every layout on the naive game, from a state layer or from the beginning."""
    games = [NaiveGame(mines) for mines in layouts]
    for game, (y, x) in itertools.product(games, [] if start is None else np.argwhere(start).tolist()):
        game.open(x, y)
    while playing := [game for game in games if game.status == "PLAYING"]:
        for game, action in zip(
            playing, agent.act(np.stack([game.state_layer for game in playing]), config), strict=True
        ):
            assert game.state_layer.flat[action] == 0
            game.open(action % config.width, action // config.width)
    return sum(game.status == "WON" for game in games)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("side", "mines", "won", "total"),
    [(2, 1, 1, 3), (3, 2, 24, 28), (3, 3, 33, 56), (4, 2, 102, 105), (4, 4, 961, 1365)],
)
def test_the_solver_reaches_the_known_optimal_counts(side, mines, won, total):
    agent, config, blank = (
        load_agent("solver"),
        Configuration(width=side, height=side, mines=mines),
        np.zeros((side, side), np.uint8),
    )
    first = agent.act(blank[None], config)[0]
    layouts = [layout for layout in fitting_layouts(blank, mines) if not layout.flat[first]]
    assert (wins(agent, config, layouts), len(layouts)) == (won, total)


def test_endgames_equal_a_search_without_pruning():
    random, agent, checked = np.random.default_rng(0), load_agent("solver"), 0
    while checked < 80:
        shape = [(3, 5), (2, 8), (4, 4), (1, 12)][checked % 4]
        codes, mines = scattered_position(random, shape, 0.33, random.integers(2, 7))
        if (codes == 0).sum() > 11 or not 2 <= len(layouts := list(fitting_layouts(codes, mines))) <= 60:
            continue
        config = Configuration(width=shape[1], height=shape[0], mines=mines)
        assert Fraction(wins(agent, config, layouts, codes), len(layouts)) == best_win_rate(codes, mines)
        checked += 1


def test_greedy_opens_the_safest_cell_and_both_take_a_certain_one():
    random, greedy, solver = np.random.default_rng(1), load_agent("greedy"), load_agent("solver")
    for _ in range(100):
        codes, mines = scattered_position(random, (7, 9), 0.25, random.integers(1, 12))
        config, risks = (
            Configuration(width=9, height=7, mines=mines),
            np.where(codes == 0, mine_probabilities(codes, mines), 2),
        )
        assert risks.flat[greedy.act(codes[None], config)[0]] <= risks.min() + 1e-9
        assert (risks.flat[solver.act(codes[None], config)[0]] == 0) == (risks.min() == 0)


def test_a_forced_fifty_fifty_is_guessed_before_a_safer_cell():
    codes = np.zeros((2, 60), np.uint8)
    codes[:, :5] = state(".101.", ".101.")
    analysis = analyze(codes, 14)
    assert analysis.best_move[0] in (0, 4) and analysis.risk(analysis.safest) < 0.2
    assert "50/50" in analysis.advice() and "safest cell" in analysis.advice()


@pytest.mark.parametrize("name", ["greedy", "solver"])
@pytest.mark.parametrize(
    ("width", "height", "mines"),
    [(1, 50, 10), (50, 1, 10), (10, 19, 71), (1, 1, 0), (6, 6, 35), (7, 7, 0), (40, 40, 250)],
)
def test_odd_boards_are_finished_without_a_blunder(name, width, height, mines):
    result = evaluate(load_agent(name), Configuration(width=width, height=height, mines=mines), games=10, diagnose=True)
    assert not result.truncated.any() and result.losses["blunder"] == 0


@pytest.mark.parametrize("name", ["greedy", "solver"])
def test_past_the_budget_a_move_is_still_made_and_impossible_positions_are_refused(name):
    codes = np.zeros((1, 61, 61), np.uint8)
    codes[:, 1::2, 1::2] = 4
    codes[0, 31, 31] = codes[0, 31, 33] = 3  # Only the cell between these has no needier number beside it.
    board = Configuration(width=61, height=61, mines=1200)
    assert load_agent(name).act(np.concatenate([0 * codes, codes]), board)[1] == 31 * 61 + 32
    with pytest.raises(ValueError, match="no layout"):
        load_agent(name).act(state("8..")[None], Configuration(width=3, height=1, mines=1))


@pytest.mark.slow
def test_the_solver_beats_greedy_and_moves_do_not_depend_on_the_batch():
    config = Configuration(width=12, height=12, mines=30)
    solver, greedy = (evaluate(load_agent(name), config, games=3000, seed=0) for name in ("solver", "greedy"))
    assert compare(solver, greedy).interval[0] > 0
    alone = evaluate(load_agent("solver"), config, games=1, seed=17)
    assert np.array_equal(alone.records[0].moves, solver.records[17].moves)


@pytest.mark.parametrize("effort", [1, 2, 3, 4])
def test_every_effort_wins_every_no_guess_board(effort):
    assert (
        evaluate(
            load_agent("solver", effort=effort), Configuration.from_level("expert", first_click="no_guess"), games=10
        ).wins
        == 10
    )


def test_the_teacher_of_imitation_keeps_its_moves():
    """Recipes name `solver_effort=1`. A stronger solver must leave that effort as it is."""
    result = evaluate(load_agent("solver", effort=1), Configuration.from_level("expert"), games=60, seed=0)
    moves = " ".join(str(game.moves.tolist()) for game in result.records)
    assert hashlib.sha256(moves.encode()).hexdigest()[:12] == "b0049fc18062"


@pytest.mark.parametrize("name", ["greedy", "solver"])
def test_on_a_large_board_opening_all_certain_cells_at_once_changes_no_result(name):
    class MoveByMove(type(load_agent(name))):
        def act(self, states, config):
            self.asked += len(states)
            return super().act(states, config)

        asked = 0

    config, plain = Configuration(width=40, height=30, mines=220), MoveByMove()
    quick, slow = (evaluate(agent, config, 12, seed=0, diagnose=True) for agent in (load_agent(name), plain))
    assert plain.asked == sum(len(game.moves) for game in slow.records) and 0 < quick.wins < 12
    for index, (game, other) in enumerate(zip(quick.records, slow.records, strict=True)):
        assert game._replace(moves=None) == other._replace(moves=None)
        replayed = quick.game(index)
        for y, x in zip(*np.divmod(game.moves, 40), strict=True):
            assert replayed.state_layer[y, x] == 0
            replayed.open(x, y)
        assert replayed.status.name == ("WON" if game.won else "LOST")


@pytest.mark.parametrize(("width", "height"), [(250, 250), (1024, 1)])
def test_few_layouts_over_many_cells_do_not_start_a_huge_search(width, height):
    config = Configuration(width=width, height=height, mines=1)
    assert evaluate(load_agent("solver", effort=4), config, games=2).wins == 2
