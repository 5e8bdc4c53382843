import copy
import multiprocessing
import random
import time
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import SubprocVecEnv

from learners import KINDS, SMALL, TINY, WIDE, wander
from mines_agents import MaskedDQN, MinesweeperPolicy, aggregate, benchmark, evaluate, load_agent
from mines_agents.benchmark import TASKS, BudgetSpent, Task, Trial
from mines_agents.benchmark.scorer import _gpus_in_use
from mines_agents.benchmark.tasks import FIRST_SCORED_SEED, FIRST_TUNING_SEED


@pytest.mark.parametrize(("tuning", "seed"), [(False, FIRST_SCORED_SEED), (True, FIRST_TUNING_SEED)])
def test_a_card_has_the_win_rate_over_the_solvers_and_loads_again(tmp_path, tuning, seed):
    task = Task("two", SMALL, 200, scored_on=[SMALL, WIDE], games=50)
    card = benchmark.run(wander, "mine", tmp_path, [TINY, task], seeds=2, tuning=tuning)
    greedy = [evaluate("greedy", board, 50, seed) for board in (SMALL, WIDE)]
    solver = [evaluate("solver", board, 50, seed) for board in (SMALL, WIDE)]
    ratios = [ours.wins / theirs.wins for ours, theirs in zip(greedy, solver, strict=True)]
    one, two = card.scores.values()
    assert (one.score, two.score) == pytest.approx((ratios[0], np.mean(ratios))) and card.score is None
    assert one.win_rate_interval == pytest.approx(aggregate(greedy[:1] * 2).interval)
    assert one.interval == pytest.approx(np.divide(one.win_rate_interval, solver[0].win_rate))
    assert two.win_rates == {"4x4/3": greedy[0].win_rate, "6x4/5": greedy[1].win_rate} and not card.is_standard
    assert two.cleared == pytest.approx(np.mean([result.cleared for result in greedy]), abs=1e-6)
    assert card.curves["tiny"][1] == [(steps, greedy[0].won[:10].mean()) for steps in range(0, 201, 20)]
    assert benchmark.load_card(tmp_path) == card and "outside the standard" in str(card)
    assert ("games for tuning" in str(card)) == tuning == card.tuning


def test_the_scored_games_are_not_those_that_people_tune_on():
    firsts = sorted([evaluate("random", SMALL, 1).seed, FIRST_SCORED_SEED, FIRST_TUNING_SEED])
    assert np.diff(firsts).min() > 10**10


def test_the_seconds_are_the_learners_alone(tmp_path, monkeypatch):
    class Slow:
        def act(self, states, config):
            clock.append(100)
            return load_agent("greedy").act(states, config)

    def learn(trial):
        trial.follow(Slow())
        env = trial.make()
        env.reset()
        env.step(0)
        clock.append(7)

    clock = []
    monkeypatch.setattr(time, "process_time", lambda: sum(clock))
    assert benchmark.run(learn, "mine", tmp_path, [TINY], seeds=2).scores["tiny"].seconds == 7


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


def test_a_model_behind_a_wrapper_is_followed_only_with_wrap():
    trial = Trial(TINY, 0)
    model = PPO("MlpPolicy", gymnasium.wrappers.FlattenObservation(trial.make()))
    with pytest.raises(ValueError, match="as wrap"):
        trial.follow(model)
    trial.follow(model, wrap=gymnasium.wrappers.FlattenObservation)


def test_a_wrapper_that_comes_after_follow_is_refused_too():
    trial = Trial(TINY, 0)
    model = PPO("MlpPolicy", trial.make())
    trial.follow(model)
    model.set_env(gymnasium.wrappers.TransformObservation(trial.make(), np.flip, None))
    with pytest.raises(ValueError, match="as wrap"):
        model.learn(10)


def test_tuning_trains_on_other_games():
    def first_games(tuning):
        pool = Trial(TASKS["layouts"], 0, tuning=tuning).make_vec(200).reset()[1]["layout_seed"]
        return {*pool, *Trial(TINY, 0, tuning=tuning).make_vec(4).get_attr("np_random_seed")}

    assert not first_games(True) & first_games(False)


@pytest.mark.parametrize("maker", ["make", "make_vec", "make_vec_env"])
@pytest.mark.parametrize("keeps", ["env", "trial"])
def test_what_is_kept_from_one_trial_fails_the_next(tmp_path, maker, keeps):
    def learn(trial):
        trial.follow("greedy")
        trials.append(trial)
        envs.append(getattr(trials[0] if keeps == "trial" else trial, maker)())
        envs[0].reset()
        envs[0].step(0 if maker == "make" else np.zeros(1, int))

    trials = []
    envs = []
    with pytest.warns(UserWarning, match="a trial that has ended"):
        card = benchmark.run(learn, "mine", tmp_path, [TINY], seeds=2)
    assert list(card.failures) == [("tiny", 1)]


def test_a_model_that_is_kept_from_one_trial_is_outside_the_standard(tmp_path):
    def learn(trial):
        models.append(PPO("MlpPolicy", trial.make_vec_env(2), n_steps=8, batch_size=16, n_epochs=1))
        models[0].set_env(trial.make_vec_env(2))
        trial.follow(models[0], mask=True)
        models[0].learn(16)

    models = []
    card = benchmark.run(learn, "mine", tmp_path, [TINY], seeds=2)
    assert [one.was_pretrained for one in card.trials["tiny"].values()] == [False, True]
    assert "had learned before its trial" in str(card)


@pytest.mark.parametrize(
    ("algorithm", "settings", "updates"),
    [
        (PPO, {"n_steps": 8, "batch_size": 24, "n_epochs": 1}, True),
        (PPO, {"n_steps": 64}, False),
        (MaskedDQN, {"learning_starts": 10, "buffer_size": 99, "batch_size": 32}, True),
        (MaskedDQN, {"learning_starts": 99, "buffer_size": 99}, False),
    ],
)
def test_learn_returns_when_the_budget_is_spent_and_the_model_is_saved(tmp_path, algorithm, settings, updates):
    def learn(trial):
        models.append(algorithm("MlpPolicy", trial.make_vec_env(3), **settings))
        trial.follow(models[0], mask=True)
        models[0].learn(trial.steps)
        models[0].save(trial.folder / "model")
        while True:
            models[0].learn(1)

    models = []
    card = benchmark.run(learn, "mine", tmp_path, [Task("short", SMALL, 50, games=20)], seeds=1)
    saved = algorithm.load(tmp_path / "trials" / "short" / "0" / "model")
    assert saved.num_timesteps == 48 and type(models[0]) is algorithm
    assert evaluate(saved, SMALL, 20, FIRST_SCORED_SEED, mask=True).win_rate == card.scores["short"].win_rate
    assert ("never updated" in str(card)) != updates


def test_a_learner_that_takes_no_steps_has_a_note(tmp_path):
    assert "took no steps" in str(benchmark.run(lambda trial: trial.follow("greedy"), "mine", tmp_path, [TINY], 1))


@pytest.mark.parametrize(("is_initialized", "gpus"), [(True, [2]), (False, [])])
def test_scoring_touches_only_the_gpus_in_use(is_initialized, gpus):
    cuda = SimpleNamespace(
        is_initialized=lambda: is_initialized, device_count=lambda: 4, memory_reserved=[0, 0, 512, 0].__getitem__
    )
    assert _gpus_in_use(SimpleNamespace(cuda=cuda)) == gpus
