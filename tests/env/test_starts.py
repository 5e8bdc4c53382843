import copy

import gymnasium
import numpy as np
import pytest

from mines_env import GameStatus, Minesweeper, sample_layouts
from mines_env.solver.sampling import draw_layouts
from references import NaiveGame, layout, state

BOARD = {"width": 5, "height": 3, "mines": 3}
MINES = layout("..*..", ".....", "..*.*")
START = state("01...", "02F..", "01...")
UNFLAGGED = np.where(START == 10, 0, START)


def test_a_game_from_a_position_plays_on_as_the_whole_game_would():
    game, naive = Minesweeper.from_position(START, MINES), NaiveGame(MINES)
    naive.open(0, 0), naive.toggle_flag(2, 1)
    for y, x in [*np.argwhere(~MINES), (1, 2)]:
        assert np.array_equal(game.state_layer, naive.state_layer) and game.status == GameStatus.PLAYING
        game.open(x, y), naive.open(x, y)
    game.toggle_flag(2, 1), game.open(2, 1)
    assert game.status == GameStatus.WON


@pytest.mark.parametrize("duplicate", [Minesweeper.copy, copy.copy, copy.deepcopy])
def test_a_copy_shares_nothing(duplicate):
    game = Minesweeper.from_position(START, MINES)
    twin = duplicate(game)
    assert twin.open(2, 0) and game.status == GameStatus.PLAYING and np.array_equal(game.state_layer, START)


def test_a_copied_environment_keeps_its_own_game():
    env = gymnasium.make("Minesweeper-v0", **BOARD).unwrapped
    env.reset(options={"state": START, "layout": MINES})
    for game, twin in (copy.deepcopy((env.game, env)), copy.deepcopy((env, env.game))[::-1]):
        assert twin.step(2)[2] and game.status == twin.game.status == GameStatus.LOST
    assert env.game.status == GameStatus.PLAYING


def test_the_seed_draws_the_layout_and_rewards_are_shares_of_the_whole_board():
    env, expected = gymnasium.make("Minesweeper-v0", **BOARD), draw_layouts(START, 3, np.full(3, 5, "u8"), np.arange(3))
    for number in range(3):
        observation, info = env.reset(seed=None if number else 5, options={"state": START})
        assert np.array_equal(observation, UNFLAGGED) and np.array_equal(info["action_mask"], UNFLAGGED.ravel() == 0)
        assert np.array_equal(env.unwrapped.game.mine_layer, expected[number])
    env.reset(options={"state": START, "layout": MINES})
    rewards = [env.step(cell)[1] for cell in np.flatnonzero(~MINES) if env.unwrapped.action_masks()[cell]]
    assert sum(rewards) == pytest.approx(1 + 6 / 12)
    env.reset(seed=1, options={"state": state(".....", "..F..", ".....")})
    assert not env.unwrapped.game.mines_placed and env.unwrapped.game.config.first_click == "safe"


def test_samples_do_not_show_the_mines_of_the_same_seeds_game():
    env, position = gymnasium.make("Minesweeper-v0"), np.zeros((9, 9), np.uint8)
    position[0, 0] = 2
    for seed in range(20):
        samples = sample_layouts(position, 10, n=50, seed=seed)
        for number in range(3):
            env.reset(seed=None if number else seed, options={"state": position})
            assert not (samples == env.unwrapped.game.mine_layer).all(axis=(1, 2)).any()


def test_mines_that_are_not_placed_yet_are_an_error(recwarn):
    envs = gymnasium.make_vec("Minesweeper-v0", 2, autoreset_mode="Disabled")
    envs.reset(seed=0)
    envs.step(np.zeros(2, int))
    assert envs.mine_layers.sum() == 20 and not recwarn
    envs.reset(options={"reset_mask": np.array([True, False])})
    assert envs.mines_placed.tolist() == [False, True] and envs.placed_mine_layers.shape == (1, 9, 9)
    game = envs.get_attr("game")[0]
    for read in (lambda: envs.mine_layers[0], lambda: game.mine_layer, lambda: game.check_mine(0, 0)):
        with pytest.raises(ValueError, match="before the first click"):
            read()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"state": START, "layout": np.roll(MINES, 1)}, "layout contradicts state at x=0, y=0"),
        ({"state": state("01*..", "02...", "01...")}, "lost"),
        ({"state": state("01.10", "02231", "01.2.")}, "won"),
        ({"state": state("01.10", "02231", "01.2."), "layout": MINES}, "won"),
        ({"state": state("8....", ".....", ".....")}, "no layout"),
        ({"state": START.T}, "shape"),
    ],
)
def test_a_bad_start_changes_nothing(options, message):
    env = gymnasium.make("Minesweeper-v0", **BOARD)
    env.reset(seed=0)
    before = env.step(0)[0]
    with pytest.raises(ValueError, match=message):
        env.reset(seed=1, options=options)
    assert env.np_random_seed == 0 and np.array_equal(env.unwrapped.game.state_layer, before)


@pytest.mark.parametrize("with_layouts", [False, True])
@pytest.mark.parametrize("states", [START, np.stack([START, 0 * START, START * (np.arange(5) < 1)])])
def test_each_slot_starts_as_a_single_env_and_later_games_are_ordinary(states, with_layouts):
    layouts = np.stack([MINES, ~MINES, MINES[::-1]]) if states.ndim == 3 else MINES
    envs = gymnasium.make_vec("Minesweeper-v0", 3, **BOARD)
    observations, _ = envs.reset(seed=7, options={"state": states, "layout": layouts if with_layouts else None})
    for slot, (own, mines) in enumerate(
        zip(np.broadcast_to(states, (3, 3, 5)), np.broadcast_to(layouts, (3, 3, 5)), strict=True)
    ):
        env = gymnasium.make("Minesweeper-v0", **BOARD)
        observation, _ = env.reset(seed=7 + slot, options={"state": own, "layout": mines if with_layouts else None})
        assert np.array_equal(observations[slot], observation)
        assert envs.mines_placed[slot] == env.unwrapped.game.mines_placed
        if envs.mines_placed[slot]:
            assert np.array_equal(envs.get_attr("game")[slot].mine_layer, env.unwrapped.game.mine_layer)
    assert envs.step(np.full(3, envs.placed_mine_layers[0].argmax()))[2][0]
    assert not envs.step(np.zeros(3, int))[0][0].any()
    again = envs.reset(options={"state": states, "reset_mask": np.array([True, False, False])})[0]
    assert np.array_equal(again[0], UNFLAGGED)
