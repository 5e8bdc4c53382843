"""A level's name goes wherever a `Configuration` does, and an agent's name wherever an agent does."""

import gymnasium
import numpy as np
import pytest

from mines_agents import LanguageAgent, as_model, evaluate, load_agent, make_puzzles, make_vec_env, to_sb3, train
from mines_agents.benchmark import Task, Trial
from mines_env import Configuration, Minesweeper

EXPERT = Configuration.from_level("expert")


@pytest.mark.parametrize("level", ["expert", "Minesweeper-Expert-v0"])
def test_a_levels_name(level):
    assert Minesweeper.create_game(level, seed=1).config == EXPERT
    assert make_puzzles(level, 2, grade=1) == make_puzzles(EXPERT, 2, grade=1)
    envs = gymnasium.make_vec("Minesweeper-Mixed-v0", 2, boards=["beginner", level])
    envs.set_boards([level])
    assert envs.reset()[0]["mines"].tolist() == [[99], [99]]
    untouched = np.zeros((1, *EXPERT.shape), np.uint8)
    for agent in (*map(load_agent, ("greedy", "solver", "ppo")), LanguageAgent(lambda prompts: ["1 2"])):
        assert agent.act(untouched, level) == agent.act(untouched, EXPERT)
    assert load_agent("random").act(untouched, level).shape == (1,)
    assert load_agent("ppo").policy(untouched, level).shape == untouched.shape
    assert len(load_agent("ppo", quick=True).act_several(untouched, level)) == 1


def test_an_agents_name_or_folder(tmp_path):
    recipe = train(tmp_path, "beginner", steps=1, boards=["beginner"])
    assert recipe.board == recipe.curriculum[0] == Configuration.from_level("beginner")
    for name in ("greedy", "ppo", tmp_path):
        named, loaded = (evaluate(agent, "beginner", 5) for agent in (name, load_agent(name)))
        assert named.setup == loaded.setup and np.array_equal(named.cleared, loaded.cleared)
    assert as_model("solver", "beginner").name == "solver"
    assert evaluate(to_sb3("ppo", make_vec_env(n_envs=32)), "beginner", 20).wins > 10
    trial = Trial(Task("tiny", "beginner", 10, games=5), seed=0)
    trial.follow("greedy")
    assert trial._scorer._results(5)[0].agent == "greedy"


def test_a_wrong_name_lists_the_right_ones():
    with pytest.raises(ValueError, match=r"each of boards must be one of 'beginner'"):
        gymnasium.make("Minesweeper-Mixed-v0", boards=["hard"])
    with pytest.raises(ValueError, match="unknown agent 'best': give one of random"):
        evaluate("best", "beginner")
