"""Several moves from one look."""

import json

import numpy as np
import pytest

from mines_agents import evaluate, load_agent, load_records, replay
from mines_agents.baselines.trained import sure_by_values
from mines_env import GameStatus, mine_probabilities


@pytest.mark.parametrize(("name", "moves_a_look"), [("imitation", 2.5), ("ppo", 1.3), ("dqn", 1.3)])
def test_a_quick_network_looks_less_and_its_records_replay(name, moves_a_look, tmp_path):
    agent, looks = load_agent(name, quick=True), []
    outputs = agent.outputs
    agent.outputs = lambda states, config: looks.append(len(states)) or outputs(states, config)
    result = evaluate(agent, "intermediate", 20, diagnose=True, records=tmp_path / "games.csv")
    assert result.agent == f"{name} (quick)" and agent.weights_hash != load_agent(name).weights_hash
    assert sum(len(game.moves) for game in result.records) > moves_a_look * sum(looks) and result.wins >= 13
    (loaded,) = load_records(tmp_path / "games.csv")
    turns = list(replay(game := loaded.game(0), loaded.records[0].moves))
    assert all(turn.state[turn.move[::-1]] == 0 for turn in turns) and (game.status == GameStatus.WON) == result.won[0]


@pytest.mark.parametrize(("gamma", "sure_cells"), [(0, 1), (0.8, 2), (0.9, 3), (1, 3)])
def test_a_longer_horizon_allows_a_sure_cell_a_lower_value(gamma, sure_cells):
    values = np.array([[-0.002, -0.011, -0.023, -0.025]])
    assert sure_by_values(gamma, np.zeros((1, 4)), values, None).sum() == sure_cells


def test_a_users_agent_offers_several_moves_and_wins_the_same_games():
    class AllSafeCells:
        act = load_agent("greedy").act

        def act_several(self, states, config):
            safe = (mine_probabilities(states, config.mines, "any") == 0) & (states == 0)
            return [[move, *np.flatnonzero(cells)] for move, cells in zip(self.act(states, config), safe, strict=True)]

    several, single = (evaluate(agent, "beginner", 100) for agent in (AllSafeCells(), load_agent("greedy")))
    assert np.array_equal(several.won, single.won) and all(
        len(set(one.moves)) == len(one.moves) for one in several.records
    )
    for lists, message in ([[]], "one or more actions"), ([[0], [0]], "one or more actions"), ([[0, 81]], "0 to 80"):
        AllSafeCells.act_several = lambda *_, lists=lists: lists
        with pytest.raises(ValueError, match=f"act_several must return.*{message}"):
            evaluate(AllSafeCells(), "beginner", 1)


def test_the_flag_is_for_networks(mines):
    out = mines("eval --agent greedy --agent ppo --quick --games 2 --json").out
    assert [result["agent"] for result in json.loads(out)] == ["greedy", "ppo (quick)"]
    assert "--quick is only" in mines("eval --agent greedy --quick").err
    with pytest.raises(ValueError, match="quick is only"):
        load_agent("solver", quick=True)
    mines("train --out run --steps 1 --width 4 --height 4 --mines 2 --set win_reward=1")
    assert "only reward" in mines("eval --agent run --quick").err
