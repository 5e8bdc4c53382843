import copy
import json
import multiprocessing
import os
import random
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import SubprocVecEnv

from examples import ROOT
from mines_agents import MinesweeperPolicy, aggregate, benchmark, evaluate, load_agent
from mines_agents.benchmark import TASKS, BudgetSpent, CannotDo, Task, Trial
from mines_env import Configuration

SMALL, WIDE = Configuration(width=4, height=4, mines=3), Configuration(width=6, height=4, mines=5)
TINY = Task("tiny", SMALL, 200, games=50)
KINDS = [TINY, Task("two", [SMALL, WIDE], 200, games=20), Task("blind", SMALL, 200, games=20, is_memory=True)]


def wander(trial, player="greedy"):
    trial.follow(load_agent(player))
    envs = trial.make_vec(4, autoreset_mode="SameStep")
    envs.reset()
    while True:
        envs.step(np.arange(4))


def test_a_card_has_the_win_rate_over_the_solvers_and_loads_again(tmp_path):
    task = Task("two", SMALL, 200, scored_on=[SMALL, WIDE], games=50)
    card = benchmark.run(wander, "mine", tmp_path, [TINY, task], seeds=2)
    greedy, solver = (
        [evaluate(load_agent(name), board, 50) for board in (SMALL, WIDE)] for name in ("greedy", "solver")
    )
    ratios = [ours.wins / theirs.wins for ours, theirs in zip(greedy, solver, strict=True)]
    one, two = card.scores.values()
    assert (one.score, two.score) == pytest.approx((ratios[0], np.mean(ratios))) and card.score is None
    assert one.interval == pytest.approx(np.divide(aggregate(greedy[:1] * 2).interval, solver[0].win_rate))
    assert two.win_rates == {"4x4/3": greedy[0].win_rate, "6x4/5": greedy[1].win_rate} and not card.is_standard
    assert [steps for steps, _ in card.curves["tiny"][1]] == list(range(0, 201, 20))
    assert benchmark.load_card(tmp_path) == card and "outside the standard" in str(card) and card._repr_png_()


@pytest.mark.parametrize("task", KINDS, ids=lambda task: task.name)
def test_every_environment_and_every_copy_spends_one_budget(task):
    trial = Trial(task, 0)
    env, batch, vec_env = trial.make(), trial.make_vec(3), trial.make_vec_env(5)
    env.reset(), batch.reset(), vec_env.reset()
    copy.deepcopy(env).unwrapped.step(0), copy.deepcopy(batch).step([0] * 3), vec_env.step(np.zeros(5, int))
    assert trial.steps_done == 9
    expected, finished = 9, np.zeros(3, bool)
    with pytest.raises(BudgetSpent):
        for actions in np.random.default_rng(0).integers(16, size=(500, 3)):
            _, _, terminated, truncated, _ = batch.step(actions)
            expected, finished = expected + (~finished).sum(), terminated | truncated
    assert 197 < trial.steps_done == expected <= 200


def step_once(env):
    env.step(0)


def test_what_would_go_uncounted_or_change_the_task_is_refused():
    trial = Trial(KINDS[1], 0)
    env, start = trial.make(), {"layout": np.eye(4, dtype=bool)}
    env.reset()
    vec_env = trial.make_vec_env(1)
    vec_env.set_options(start)
    for message, call in [
        ("another process", lambda: SubprocVecEnv([trial.make], "spawn")),
        ("risks is refused", lambda: trial.make(risks=True)),
        ("max_steps is refused", lambda: trial.make_vec_env(2, max_steps=5)),
        ("boards is refused", lambda: trial.make_vec(2, boards=[SMALL])),
        ("set_boards", lambda: env.set_boards([SMALL])),
        ("set_boards", lambda: vec_env.env_method("set_boards", [SMALL])),
        ("'layout' is refused", lambda: env.reset(options=start)),
        ("'layout' is refused", lambda: trial.make_vec(2).reset(options=start)),
        ("'layout' is refused", vec_env.reset),
        ("takes only a player with predict", lambda: Trial(KINDS[2], 0).follow(load_agent("greedy"))),
        ("a standard task's", lambda: benchmark.run(wander, "mine", "unmade", [Task("beginner", "beginner", 10**6)])),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    child = multiprocessing.get_context("fork").Process(target=step_once, args=(env,))
    child.start(), child.join()
    assert child.exitcode == 1


def test_no_seed_gives_a_scored_game_or_one_of_another_trial():
    def first_games(seed, given):
        trial = Trial(TASKS["beginner"], seed)
        env, batch, vec_env = trial.make(), trial.make_vec(2), trial.make_vec_env(2, seed=given)
        env.reset(seed=given), batch.reset(seed=given and [given + 1, given + 2]), vec_env.reset()
        return {env.np_random_seed, *batch.get_attr("np_random_seed"), *vec_env.get_attr("np_random_seed")}

    games = [first_games(seed, given) for seed in (0, 1) for given in (10**9, None)]
    assert len(set.union(*games)) == 20 and min(set.union(*games)) > 2**40 and games[1] == first_games(0, None)
    pools = [set(Trial(TASKS["layouts"], seed).make_vec(999).reset()[1]["layout_seed"]) for seed in (0, 1)]
    assert list(map(len, pools)) == [20, 20] and not pools[0] & pools[1] and min(pools[0]) >= 2**40


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch")
def test_scoring_goes_through_the_users_wrappers_and_leaves_the_learner_as_it_was(tmp_path):
    class Noisy:
        def predict(self, observation, **_):
            shapes.add(observation.shape[1:])
            return np.random.randint(16, size=len(observation)) + int(random.random()), None  # noqa: NPY002

    def learn(trial, follows=True):
        model = PPO(MinesweeperPolicy, trial.make_vec_env(4, observation="one_hot"), n_steps=8, n_epochs=1, seed=0)
        trial.follow(Noisy(), gymnasium.wrappers.FlattenObservation) if follows else None
        model.learn(64)
        weights.append(next(model.policy.parameters()).tolist())
        trial.follow(model)

    shapes, weights, task = set(), [], Task("two", [SMALL, WIDE], 200, scored_on=["beginner"], games=10)
    assert benchmark.run(learn, "mine", tmp_path / "a", [TINY], seeds=1).curves["tiny"][0][-1][0] == 64
    learn(Trial(TINY, 0), follows=False)
    assert shapes == {(12 * 16,)} and weights[0] == weights[1]
    assert benchmark.run(lambda trial: learn(trial, False), "mine", tmp_path / "b", [task], seeds=1).scores["two"]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_failure_loses_no_other_trial_and_a_resumed_run_redoes_only_that(tmp_path, workers):
    def learn(trial):
        if trial.task.is_memory:
            raise CannotDo("it has no memory")
        is_first_try = not (mark := tmp_path / f"{trial.seed}.log").exists()
        mark.write_text("x" if is_first_try else "xx")
        if trial.seed == 1 and is_first_try:
            os._exit(1) if workers > 1 else 1 / 0
        wander(trial, "random")

    def run(**more):
        return benchmark.run(learn, more.pop("name", "mine"), tmp_path, [TINY, *KINDS[2:] * (workers == 1)], 2, **more)

    with pytest.warns(UserWarning, match="tiny failed with seed 1"):
        card = run(workers=workers)
    assert (
        list(card.failures) == [("tiny", 1)] and card.scores["tiny"].seeds == 1 and "1 of 2 trials failed" in str(card)
    )
    for message, more in ("out is in use", {}), ("its name is 'mine'", {"resume": True, "name": "yours"}):
        with pytest.raises(ValueError, match=message):
            run(**more)
    card = run(resume=True)
    assert not card.failures and [path.read_text() for path in sorted(tmp_path.glob("*.log"))] == ["x", "xx"]
    assert ("cannot do it: it has no memory" in str(card)) == (workers == 1) and list(card.scores) == ["tiny"]


def test_the_command_remakes_a_shipped_card_and_the_page_shows_them_all(mines):
    learner = "mines_agents.benchmark.learners.random_moves:learn"
    code, out, _ = mines(f"benchmark --learner {learner} --out random --task beginner --seeds 1 --baselines")
    assert code == 0 and "outside the standard" in out
    assert benchmark.load_card("random").trials["beginner"][0] == benchmark.baselines()["random"].trials["beginner"][0]
    assert mines("benchmark --baselines").out in (ROOT / "docs" / "benchmark.md").read_text("utf-8")
    assert all(card.is_standard for card in benchmark.baselines().values())
    Path("random/card.json").write_text(
        json.dumps(json.loads(Path("random/card.json").read_text()) | {"format_version": 2})
    )
    assert "newer release" in mines("benchmark --out random").err and "--learner" in mines("benchmark").err


def test_version_1_of_a_card_opens():
    card = benchmark.load_card(ROOT / "tests" / "fixtures" / "card-v1")
    assert card.scores["tiny"].win_rate == evaluate(load_agent("random"), SMALL, 50).win_rate > 0


def test_a_model_behind_a_wrapper_is_followed_only_with_wrap():
    trial = Trial(TINY, 0)
    model = PPO("MlpPolicy", gymnasium.wrappers.FlattenObservation(trial.make()))
    with pytest.raises(ValueError, match="as wrap"):
        trial.follow(model)
    trial.follow(model, wrap=gymnasium.wrappers.FlattenObservation)


def test_a_changed_learner_does_not_resume_and_no_card_replaces_another(tmp_path):
    card = benchmark.run(wander, "mine", tmp_path, [TINY], seeds=1)
    with pytest.raises(ValueError, match="has changed"):
        benchmark.run(lambda trial: wander(trial, "random"), "mine", tmp_path, [TINY], seeds=2, resume=True)
    with pytest.raises(ValueError, match="is not the card of 'random'"):
        benchmark.baselines()["random"].save(tmp_path)
    assert benchmark.load_card(tmp_path) == card
