import numpy as np
import pytest

from mines_agents import load_agent, make_positions
from mines_env import Configuration
from references import fitting_layouts, grade_of

SMALL = Configuration(width=4, height=4, mines=3)


def test_labels_equal_brute_force_and_a_seed_fixes_them(capsys):
    data = make_positions(SMALL, 150, seed=1)
    assert "100%" in capsys.readouterr().err and data.states.shape == data.risks.shape == (150, 4, 4)
    for codes, risks, grade in list(zip(*data[:3], strict=True))[:40]:
        np.testing.assert_allclose(risks, np.mean(list(fitting_layouts(codes, 3)), axis=0), atol=1e-7)
        assert codes.any() and (codes == 0).sum() > 3 and grade == grade_of(codes, 3)
    opened = np.count_nonzero(data.states, axis=(1, 2))
    assert (np.diff(data.games) >= 0).all() and (np.diff(opened)[np.diff(data.games) == 0] > 0).all()
    counts = []
    fewer, other = make_positions(SMALL, 90, seed=1, progress=counts.append), make_positions(SMALL, 90, progress=False)
    assert all(np.array_equal(rows[:90], again) for rows, again in zip(data, fewer, strict=True)) and counts[-1] == 90
    assert not np.array_equal(other.states, fewer.states) and not capsys.readouterr().err


def test_an_agent_that_repeats_itself_gives_each_position_once():
    data = make_positions(SMALL, 30, agent=lambda states, config: np.full(len(states), 5), progress=False)
    assert len(set(data.games)) == 30 and data.states[:, 1, 1].all()


def test_what_cannot_be_made_is_refused():
    with pytest.raises(ValueError, match="no positions"):
        make_positions(Configuration(width=3, height=3, mines=0), 5, progress=False)
    with pytest.raises(ValueError, match="n must be"):
        make_positions("expert", 10**9)


def test_each_position_has_its_agents_move_and_the_end_of_its_game():
    data = make_positions(SMALL, 300, progress=False)
    assert np.array_equal(data.actions, load_agent("greedy").act(data.states, SMALL))
    is_last = np.append(np.diff(data.games) > 0, False)
    last_risks = data.risks.reshape(300, -1)[is_last, data.actions[is_last]]
    assert (last_risks[~data.won[is_last]] > 0).all() and data.won[is_last][last_risks == 0].all()
    assert 0 < data.won.mean() < 1 and not np.diff(data.won)[np.diff(data.games) == 0].any()
