import json
import os
import pickle
import shutil
import signal
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
import safetensors.torch
import torch

import own_networks
from mines_agents import MinesweeperPPO, Recipe, evaluate, load_agent, load_recipe, resume, train
from mines_agents.algorithms.callbacks import Validation
from mines_agents.envs.curriculum import default_curriculum, slots_for
from mines_agents.run_folders.checkpoints import load_checkpoint
from mines_agents.run_folders.folders import claim
from mines_agents.training.imitation import ImitationLearner
from mines_agents.training.reward_learners import PpoLearner
from mines_env import Configuration

SMALL = Configuration(width=5, height=5, mines=3)
SETTINGS = PpoLearner.settings
PPO_UPDATE = SETTINGS["n_steps"] * SETTINGS["n_envs"]
RUN_V1 = Path(__file__).parents[2] / "fixtures" / "run-v1"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".lock"}


def assert_holds(recipe, stored):
    """The recipe has every field of an older file."""
    fields = json.loads(recipe.to_json())
    fields["curve"] = [{name: point[name] for name in stored["curve"][0]} for point in fields["curve"]]
    if stored["format_version"] < 4:
        fields["curriculum"] = [*fields["earlier_stages"], {"until": 1.0, "boards": fields["curriculum"]}]
        fields["settings"] = {name: fields["settings"][name] for name in stored["settings"]}
    assert {name: fields[name] for name in stored} == stored | {"format_version": fields["format_version"]}


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(RUN_V1, tmp_path / "run")


@pytest.mark.slow
@pytest.mark.parametrize(("method", "steps"), [("ppo", 30_000), ("imitation", 16_000)])
def test_training_learns(tmp_path, method, steps):
    recipe = train(tmp_path, SMALL, steps=steps, method=method)
    assert evaluate(load_agent(tmp_path), SMALL, games=500).win_rate > 0.65
    assert load_recipe(tmp_path) == recipe and recipe.versions["torch"]
    rows = (tmp_path / "curve.csv").read_text().splitlines()
    assert rows[0] == "steps,seconds,games,win_rate,episodes" and rows[-1].startswith(f"{recipe.steps_done},")


@pytest.mark.parametrize(("method", "steps"), [("ppo", 2500), ("imitation", 100)])
def test_a_budget_in_steps_repeats_with_its_seed(tmp_path, method, steps):
    def weights(seed):
        train(tmp_path, SMALL, steps=steps, method=method, seed=seed, overwrite=True)
        return load_agent(tmp_path).weights_hash

    assert weights(2**64 - 1) == weights(2**64 - 1) != weights(0)


@pytest.mark.slow
def test_ctrl_c_saves_and_resume_goes_on_with_the_optimizer_and_the_schedule(tmp_path):
    def interrupt(recipe):
        if recipe.steps_done:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, "beginner", steps=4 * PPO_UPDATE, settings={"kept_share": 1.0}, observer=interrupt)
    assert load_recipe(tmp_path).steps_done == 2 * PPO_UPDATE
    seen = []
    assert resume(tmp_path, observer=lambda recipe: seen.append(recipe.progress)).steps_done == 4 * PPO_UPDATE
    assert seen == [0.5, 0.75]
    updates = 4 * PPO_UPDATE // SETTINGS["batch_size"]
    assert [state["step"] for state in load_checkpoint(tmp_path)[2].values()] == [updates] * 2


def test_resuming_and_fine_tuning_play_new_games_and_fine_tuning_is_gentle(tmp_path, monkeypatch):
    seeds, start = [], PpoLearner.__init__
    monkeypatch.setattr(PpoLearner, "__init__", lambda *given: seeds.append(given[-1]) or start(*given))
    first = train(tmp_path / "first", SMALL, steps=1)
    resume(tmp_path / "first", steps=first.steps_done + 1)
    tuned = train(tmp_path / "tuned", SMALL, steps=1, start_from=tmp_path / "first")
    assert len(set(seeds)) == len(seeds) == 3
    assert tuned.settings["learning_rate"] < first.last_learning_rate


def test_a_run_that_diverges_keeps_its_last_checkpoint(run, monkeypatch):
    def diverge(model):
        model.policy.network.risk.bias.data.fill_(torch.nan)

    before = load_agent(run).weights_hash
    monkeypatch.setattr(MinesweeperPPO, "train", diverge)
    with pytest.raises(ValueError, match="diverged"):
        resume(run, steps=load_recipe(run).steps_done + 1)
    assert load_agent(run).weights_hash == before


@pytest.mark.parametrize(("width", "height", "mines"), [(30, 16, 99), (16, 16, 40), (64, 32, 100), (200, 14, 840)])
def test_a_large_board_trains_with_several_smaller_ones_of_its_density(width, height, mines):
    board = Configuration(width=width, height=height, mines=mines)
    boards = default_curriculum("ppo", board)
    alike = [one for one in boards if abs(one.mines / one.cells - mines / board.cells) < 0.01]
    assert len({one.cells for one in alike}) >= 3 and max(one.cells for one in boards) <= 32 * 32
    slots = slots_for(boards, 256)
    assert sum(slots) == 256 and slots == sorted(slots, reverse=True) and min(slots) >= 1


def test_a_run_keeps_its_schedules_and_holds_a_setting_that_is_changed(tmp_path):
    settings = {"n_envs": 32, "schedules": {"gamma": [[0, 0.2], [100, 0.7]]}}
    first = train(tmp_path / "run", SMALL, steps=1024, settings=settings).settings["gamma"]
    assert train(tmp_path / "run", SMALL, steps=1024, settings=settings, resume=True).settings["gamma"] == first
    assert 0.2 < first < resume(tmp_path / "run", steps=2048).settings["gamma"] < 0.7
    further = train(tmp_path / "further", start_from=tmp_path / "run", steps=512)
    assert further.settings["gamma"] == load_recipe(tmp_path / "run").settings["gamma"]
    changed = train(tmp_path / "changed", SMALL, steps=1, settings={"gamma": 0.3})
    assert "gamma" not in changed.settings["schedules"] and "ent_coef" in changed.settings["schedules"]


def test_a_version_1_run_opens_whole(run):
    recipe = load_recipe(run)
    stored = json.loads((run / "recipe.json").read_text())
    stored["architecture"]["start"] = "fixed"
    assert_holds(recipe, stored)
    assert evaluate(load_agent(run), SMALL, games=300).win_rate > 0.65
    longer = resume(run, steps=recipe.steps_done + 1)
    assert longer.steps_done > recipe.steps_done and longer.curve[:-1] == recipe.curve


def test_a_version_2_run_opens_whole(tmp_path):
    run = shutil.copytree(RUN_V1.with_name("run-v2"), tmp_path / "run")
    recipe, agent = load_recipe(run), load_agent(run)
    stored = json.loads((run / "recipe.json").read_text())
    assert_holds(recipe, stored)
    assert agent.weights.architecture.start == "learned"
    result = evaluate(agent, SMALL, games=recipe.curve[-1].games, seed=5 * 10**8)
    assert result.win_rate == pytest.approx(recipe.curve[-1].win_rate, abs=0.002)
    assert resume(run, steps=recipe.steps_done + 1).steps_done > recipe.steps_done


@pytest.mark.parametrize("version", [3, 4])
def test_a_run_of_a_users_network_opens_whole(version, tmp_path):
    run = shutil.copytree(RUN_V1.with_name(f"run-v{version}"), tmp_path / "run")
    recipe = load_recipe(run)
    assert_holds(recipe, json.loads((run / "recipe.json").read_text()))
    assert (recipe.method, recipe.network) == ("dqn", "own_networks:normalised")
    agent = load_agent(run, network=own_networks.normalised)
    result = evaluate(agent, SMALL, games=recipe.curve[-1].games, seed=5 * 10**8)
    assert result.win_rate == pytest.approx(recipe.curve[-1].win_rate, abs=0.002)
    assert resume(run, network=own_networks.normalised, steps=recipe.steps_done + 1).steps_done > recipe.steps_done


def test_fine_tuning_keeps_the_weights_and_says_what_they_learned_from(tmp_path):
    recipe = train(tmp_path, SMALL, steps=1, start_from="imitation", settings={"learning_rate": 1e-5})
    assert recipe.learned_from == "the solver's labels and reward" and recipe.started_from.method == "imitation"
    assert evaluate(load_agent(tmp_path), Configuration.from_level("beginner"), games=200).win_rate > 0.8


@pytest.mark.slow
def test_depth_changes_freely_where_rounds_share_weights_and_is_refused_where_not(tmp_path):
    train(tmp_path / "shared", SMALL, steps=1, start_from="ppo", settings={"learning_rate": 1e-5}, rounds=7)
    assert evaluate(load_agent(tmp_path / "shared"), Configuration.from_level("beginner"), games=200).win_rate > 0.8
    shallower = partial(train, tmp_path / "own", SMALL, steps=1, start_from="imitation", rounds=7)
    with pytest.raises(ValueError, match=r"rounds of imitation has weights of its own.*may_weaken"):
        shallower()
    assert shallower(may_weaken=True).architecture["rounds"] == 7


def test_a_run_is_never_overwritten_unasked_or_by_two_trainers(run):
    before = contents(run)
    with pytest.raises(ValueError, match="already holds a run"):
        train(run, SMALL, steps=1)
    with claim(run), pytest.raises(ValueError, match="another process"):
        resume(run, steps=10**6)
    assert contents(run) == before


def test_a_failed_write_keeps_the_last_checkpoint(run, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    before = contents(run)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        resume(run, steps=10**6)
    assert contents(run) == before


@pytest.mark.parametrize("name", ["weights.safetensors", "recipe.json", "checkpoint.safetensors"])
@pytest.mark.parametrize(
    "damage", [None, lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data[:-5] + b"\xff" * 5]
)
def test_each_damaged_file_is_named(run, name, damage):
    path = run / name
    path.unlink() if damage is None else path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=name):
        resume(run) if name.startswith("checkpoint") else load_agent(run)


def test_resume_rebuilds_the_other_files_from_the_checkpoint(run):
    expected = load_agent(run).weights_hash
    for name in ("weights.safetensors", "recipe.json", "curve.csv"):
        (run / name).write_bytes(b"?")
    resume(run)
    assert load_agent(run).weights_hash == expected
    rebuilt = [row.removesuffix(",") for row in (run / "curve.csv").read_text().splitlines()]
    assert rebuilt[1:] == (RUN_V1 / "curve.csv").read_text().splitlines()[1:]


def test_foreign_weights_are_refused_and_a_pickle_never_runs(run, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    foreign = (
        safetensors.torch.save({"weight": torch.ones(2)}),
        pickle.dumps(Trap()),
        (run / "checkpoint.safetensors").read_bytes(),
    )
    for content in foreign:
        (run / "weights.safetensors").write_bytes(content)
        with pytest.raises(ValueError, match=r"weights\.safetensors"):
            load_agent(run)
    assert not (tmp_path / "sprung").exists()


def test_a_newer_format_says_to_upgrade(run):
    (run / "recipe.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ValueError, match=r"version 99.*upgrade"):
        load_agent(run)


def test_a_field_that_is_newer_than_a_run_keeps_its_default(run):
    @dataclass
    class Grown(Recipe):
        novelty: int = 7

    assert Grown.from_json((run / "recipe.json").read_text(), run).novelty == 7


def test_a_curve_starts_at_step_0_and_a_longer_run_has_more_games(tmp_path):
    recipe = train(tmp_path, SMALL, steps=1, start_from="ppo", rounds=1)
    assert [point.steps for point in recipe.curve] == [0, recipe.steps_done]
    unreported = evaluate(load_agent(tmp_path), SMALL, recipe.curve[-1].games, seed=5 * 10**8)
    assert recipe.curve[-1].win_rate == round(unreported.win_rate, 4)
    expert = Configuration.from_level("expert")
    short, long = (Validation.plan(expert, load_agent("ppo").network, 60 * minutes).games for minutes in (18, 180))
    assert long == pytest.approx(10 * short, rel=0.1)


@pytest.mark.parametrize("name", ["curve.csv", "weights.safetensors"])
def test_a_file_that_another_program_holds_loses_no_training(run, monkeypatch, name):
    def as_on_windows(rename):
        def refuse(source, target):
            if Path(target).name == name:
                raise PermissionError(13, "Access is denied")
            rename(source, target)

        return refuse

    before = load_recipe(run).steps_done
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match=f"another program holds.*{name}"):
        for function in ("rename", "replace"):
            patch.setattr(os, function, as_on_windows(getattr(os, function)))
        with nullcontext() if name == "curve.csv" else pytest.raises(ValueError, match=f"put latest-{name} in"):
            resume(run, steps=before + 1)
    assert load_recipe(run).steps_done > before and (run / f"latest-{name}").exists() == (name != "curve.csv")


def rates_in(monkeypatch, learner, method):
    """The learning rate of each update that follows."""
    rates = []
    update = getattr(learner, method)

    def spy(self, *given):
        steps = update(self, *given)
        rates.append(getattr(self, "policy", self).optimizer.param_groups[0]["lr"])
        return steps

    monkeypatch.setattr(learner, method, spy)
    return rates


@pytest.mark.parametrize(("cool_down", "last"), [(0.0, 1.0), (0.5, 2 / 3)])
def test_ppos_rate_settles_and_cools_down_if_asked(tmp_path, monkeypatch, cool_down, last):
    rates = rates_in(monkeypatch, MinesweeperPPO, "train")
    settings = {"learning_rate": 0.01, "halved_after": 1, "n_envs": 32, "cool_down": cool_down}
    train(tmp_path, SMALL, steps=3 * 16 * 32, settings=settings)
    assert rates == pytest.approx([0.01, 0.01 / 2, last * 0.01 / 3])


def test_imitations_rate_warms_up_and_falls_to_nothing(tmp_path, monkeypatch):
    rates = rates_in(monkeypatch, ImitationLearner, "update")
    train(tmp_path, SMALL, steps=640, method="imitation", settings={"learning_rate": 0.01})
    assert [rates[0], rates[5], rates[9]] == pytest.approx([0.001, 0.00132, 0.0013])


def test_an_older_run_keeps_its_schedule(run, monkeypatch):
    rates = rates_in(monkeypatch, MinesweeperPPO, "train")
    recipe = load_recipe(run)
    resume(run, steps=recipe.steps_done + 1)
    assert rates == pytest.approx([recipe.settings["learning_rate"] * 1.3 / (recipe.steps_done + 1)], rel=0.001)


def test_a_resumed_runs_rate_goes_on_from_its_updates(tmp_path, monkeypatch):
    rates = rates_in(monkeypatch, MinesweeperPPO, "train")
    train(
        tmp_path,
        SMALL,
        steps=16 * 32,
        settings={"learning_rate": 0.01, "halved_after": 1, "n_envs": 32, "cool_down": 0},
    )
    updates = int(load_checkpoint(tmp_path)[2][0]["step"])
    resume(tmp_path, steps=2 * 16 * 32)
    assert rates == pytest.approx([0.01, 0.01 / (1 + updates)])


def test_a_run_is_one_call_of_learn_with_a_point_for_each_tenth(tmp_path, monkeypatch):
    calls = []
    learn = MinesweeperPPO.learn
    monkeypatch.setattr(MinesweeperPPO, "learn", lambda *given, **named: calls.append(learn(*given, **named)))
    recipe = train(tmp_path, SMALL, steps=20 * 16 * 32, settings={"n_envs": 32}, rounds=1)
    assert len(calls) == 1
    assert [point.steps for point in recipe.curve] == [tenth * 1024 for tenth in range(11)]


@pytest.mark.parametrize("rule", ["safe", "any", "opening", "no_guess"])
def test_every_board_of_a_curriculum_promises_the_first_click_what_the_runs_board_does(rule):
    board = Configuration.from_level("expert", first_click=rule)
    promises = {(one.promises_zero, one.first_click == "any") for one in default_curriculum("ppo", board)}
    assert promises == {(board.promises_zero, rule == "any")}
