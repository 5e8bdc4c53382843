"""The batch of `mine_probabilities`, and `outcomes`."""

from functools import partial

import gymnasium
import numpy as np
import pytest

from mines_env import (
    Configuration,
    Minesweeper,
    MixedVectorEnv,
    SolverLimitError,
    mine_probabilities,
    outcomes,
    sample_layouts,
)
from mines_env.solver import chances
from references import counts, fitting_layouts, scattered_position, state


def positions_in_order(config, games):
    random, states = np.random.default_rng(0), []
    for seed in range(games):
        game = Minesweeper.create_game(config, seed)
        while not game.status:
            states.append(codes := game.state_layer)
            risks = np.where(codes == 0, mine_probabilities(codes, config.mines), 2) + random.random(codes.shape) / 1e6
            game.open(*np.argwhere(risks == risks.min())[0][::-1])
        states.append(game.state_layer)
    return np.array(states)


@pytest.mark.parametrize("level", ["beginner", "expert"])
def test_a_batch_equals_the_loop_to_the_last_bit_in_any_order(level):
    config = Configuration.from_level(level)
    states = positions_in_order(config, 30 if level == "beginner" else 4)
    singles = np.array([mine_probabilities(one, config.mines) for one in states])
    assert not singles[0].any() and mine_probabilities(states[:1], config.mines, "any").min() > 0
    for order, threads in (slice(None), 1), (slice(None), 3), (np.random.default_rng(0).permutation(len(states)), 1):
        assert np.array_equal(
            mine_probabilities(states[order], config.mines, "safe", num_threads=threads), singles[order]
        )


def test_the_same_state_with_another_mine_count_is_counted_again():
    risks = mine_probabilities(np.array([state("1...", "....")] * 2), [2, 3])
    assert risks.sum(axis=(1, 2)) == pytest.approx([2, 3])
    assert mine_probabilities(np.zeros((0, 2, 4), np.uint8), 2).shape == (0, 2, 4)


def test_padded_observations_take_a_shape_for_each():
    boards = [Configuration(width=5, height=3, mines=4), Configuration(width=4, height=4, mines=5)]
    envs = MixedVectorEnv(12, boards, risks=True)
    envs.reset(seed=0)
    seen, *_, info = envs.step(np.zeros(12, int))
    shapes = [boards[place].shape for place in info["board"]]
    risks = mine_probabilities(seen["observation"], seen["mines"], shape=shapes)
    assert np.array_equal(risks.astype(np.float32), info["risks"]) and len(set(shapes)) == 2
    assert np.array_equal(risks[3], mine_probabilities(seen["observation"][3], seen["mines"][3], shape=shapes[3]))
    with pytest.raises(ValueError, match="shape="):
        mine_probabilities(np.pad(np.zeros((2, 3, 3), np.uint8), [(0, 0), (0, 1), (0, 0)], constant_values=11), 5)


def test_a_position_past_the_budget_is_nan_and_the_others_are_not(monkeypatch):
    monkeypatch.setattr(chances.chances_of, "__defaults__", (1,))
    hard, easy = state(".1..", "..1."), state("....", "....")
    risks = mine_probabilities([hard, hard, easy], 2, "any")
    assert np.isnan(risks[:2]).all() and (risks[2] == 0.25).all()


@pytest.mark.parametrize(
    ("error", "message", "arguments"),
    [
        (ValueError, "numbers of position 1", ([state("1."), state("2.")], 1)),
        (ValueError, "mines must be given once, or once for each", ([state("1.")] * 2, [1, 1, 1])),
        (ValueError, "mines of position 1", ([state("1.")] * 2, [1, 3])),
        (TypeError, "mines must hold integers", ([state("1.")] * 2, [1.0, 1.0])),
        (ValueError, "first_click", ([state("1.")], 1, "first")),
        (ValueError, "all the states together", (np.broadcast_to(np.uint8(0), (2**28, 9, 9)), 10)),
        (
            ValueError,
            "one-hot",
            (gymnasium.make("Minesweeper-v0", observation="one_hot").observation_space.high * 0, 10),
        ),
    ],
)
def test_a_bad_batch_is_named(error, message, arguments):
    if message == "one-hot":
        arguments[0][0] = 1
    with pytest.raises(error, match=message):
        mine_probabilities(*arguments)


@pytest.mark.parametrize("seed", range(12))
def test_outcomes_equal_brute_force(seed):
    codes, mines = scattered_position(np.random.default_rng(seed), (3, 4), 0.3, seed % 3)
    shown = np.array([np.where(one, 9, counts(one)) for one in fitting_layouts(codes, mines)])
    for y, x in np.ndindex(codes.shape):
        expected = np.bincount(shown[:, y, x], minlength=10) / len(shown)
        np.testing.assert_allclose(found := outcomes(codes, mines, x, y, "any"), expected, atol=1e-12)
        assert np.array_equal(found == 0, expected == 0)


def test_outcomes_of_a_first_click_follow_the_rule():
    untouched = np.zeros((3, 4), np.uint8)
    free = outcomes(untouched, 3, 1, 0)
    np.testing.assert_allclose(outcomes(untouched, 3, 1, 0, "safe"), [*free[:9] / (1 - free[9]), 0])
    assert outcomes(untouched, 3, 1, 0, "opening").tolist() == [1] + [0] * 9
    assert np.array_equal(outcomes(np.pad(untouched, (0, 2), constant_values=11), 3, 1, 0, shape=(3, 4)), free)
    for message, arguments in (
        ("no_guess", (3, 0, 0, "no_guess")),
        ("x must", (3, 4, 0)),
        ("mines", (5, 1, 1, "opening")),
    ):
        with pytest.raises(ValueError, match=message):
            outcomes(untouched, *arguments)


@pytest.mark.parametrize("rule", ["any", "safe", "opening"])
def test_a_batch_of_outcomes_is_the_loop(rule):
    config = Configuration(width=7, height=5, mines=7)
    states = positions_in_order(config, 12)
    random = np.random.default_rng(0)
    x, y = random.integers(7, size=len(states)), random.integers(5, size=len(states))
    singles = [outcomes(one, 7, column, row, rule) for one, column, row in zip(states, x, y, strict=True)]
    np.testing.assert_allclose(outcomes(states, 7, x, y, rule), singles, atol=1e-12)
    assert np.array_equal(outcomes(states, 7, 1, 2)[5], outcomes(states[5], 7, 1, 2))
    assert outcomes(states[:0], 7, 0, 0).shape == (0, 10)
    with pytest.raises(ValueError, match="x of position 1"):
        outcomes(states[:2], 7, [0, 7], 0)


def test_a_batch_of_samples_has_each_positions_own_layouts_drawn_apart():
    small, wide = state("1..", "..."), state("2...", "....")
    states = np.array([np.pad(small, ((0, 0), (0, 1)), constant_values=11), wide, wide])
    shapes = [(2, 3), (2, 4), (2, 4)]
    layouts = sample_layouts(states, [2, 3, 3], n=3000, seed=0, shape=shapes)
    assert (layouts.shape, layouts.dtype) == ((3, 3000, 2, 4), bool)
    np.testing.assert_allclose(layouts.mean(axis=1), mine_probabilities(states, [2, 3, 3], shape=shapes), atol=0.03)
    assert {one.tobytes() for one in layouts[1]} == {one.astype(bool).tobytes() for one in fitting_layouts(wide, 3)}
    assert (layouts[1] == layouts[2]).all(axis=(1, 2)).mean() < 0.15
    assert np.array_equal(outcomes(states, [2, 3, 3], 2, 1, shape=shapes)[0], outcomes(small, 2, 2, 1))


def test_a_batch_names_the_position_that_it_cannot_plan_for():
    possible, impossible = state("1...", "...."), state("4...", "....")
    for plan in (partial(sample_layouts, mines=2), partial(outcomes, mines=2, x=1, y=1)):
        with pytest.raises(ValueError, match=r"no layout.*position 1"):
            plan(np.array([possible, impossible]))
    with pytest.raises(ValueError, match="position 1 is untouched"):
        sample_layouts(np.array([possible, 0 * possible]), 2)


def test_a_position_past_the_budget_is_nan_in_outcomes_and_refused_by_its_index_in_samples():
    states = np.zeros((2, 61, 61), np.uint8)
    states[0, 0, 0] = 2
    states[1, 1::2, 1::2] = 4
    assert np.isnan(outcomes(states, 1200, 2, 2)).tolist() == [[False] * 10, [True] * 10]
    with pytest.raises(SolverLimitError, match="position 1"):
        sample_layouts(states, 1200)
