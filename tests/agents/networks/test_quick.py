"""Several moves from one forward pass."""

import json

import numpy as np
import pytest

from mines_agents import evaluate, load_agent, load_records, make_positions, replay
from mines_env import Configuration, GameStatus, mine_probabilities


@pytest.mark.parametrize(("name", "moves_a_pass"), [("imitation", 2.5), ("ppo", 1.3), ("dqn", 1.3)])
def test_a_quick_network_needs_fewer_passes_and_its_records_replay(name, moves_a_pass, tmp_path):
    agent, passes = load_agent(name, quick=True), []
    outputs = agent.outputs
    agent.outputs = lambda states, config: passes.append(len(states)) or outputs(states, config)
    result = evaluate(agent, "intermediate", 20, diagnose=True, records=tmp_path / "games.csv")
    assert result.agent == f"{name} (quick)" and agent.weights_hash != load_agent(name).weights_hash
    assert sum(len(game.moves) for game in result.records) > moves_a_pass * sum(passes) and result.wins >= 13
    (loaded,) = load_records(tmp_path / "games.csv")
    turns = list(replay(game := loaded.game(0), loaded.records[0].moves))
    assert all(turn.state[turn.move[::-1]] == 0 for turn in turns) and (game.status == GameStatus.WON) == result.won[0]


@pytest.mark.parametrize("name", ["ppo", "dqn", "imitation"])
def test_the_further_moves_of_a_quick_network_are_nearly_all_safe(name):
    board = Configuration.from_level("intermediate")
    positions = make_positions(board, 300, progress=False)
    several = load_agent(name, quick=True).act_several(positions.states, board)
    risks = np.concatenate([own.ravel()[moves[1:]] for own, moves in zip(positions.risks, several, strict=True)])
    assert len(risks) > 100 and risks.mean() < 0.002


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
