import json
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest

from examples import ROOT
from learners import SMALL, TINY, WIDE, made_up_card, wander
from mines_agents import aggregate, benchmark, compare, evaluate, plots, results_table
from mines_agents.benchmark import TASKS, Task
from mines_agents.benchmark.outcomes import Outcome, TaskGames, overall_interval
from mines_agents.benchmark.tasks import FIRST_SCORED_SEED

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def test_the_overall_score_is_the_mean_of_the_tasks_and_what_cannot_be_done_counts_as_nothing():
    card = made_up_card("mine", 0.7)
    low, high = card.interval
    assert card.score == pytest.approx(0.7, abs=0.001) and 0.66 < low < 0.69 < 0.71 < high < 0.74
    card.trials["memory"] = {seed: Outcome(cannot_do="no masks") for seed in range(5)}
    assert card.score == pytest.approx(0.6, abs=0.001) and card.is_standard and card.gaps == {"memory": "cannot"}
    card.trials["small"][0] = Outcome(cannot_do="a bad seed")
    assert card.scores["small"].score == pytest.approx(0.56, abs=0.001) and not card.is_standard


@pytest.mark.parametrize("fault", ["failed", "missing", "no task"])
def test_a_card_with_a_hole_has_no_overall_score(fault):
    card = made_up_card("mine", 0.7, seeds=6)
    del card.trials["expert"][3]
    if fault == "failed":
        card.trials["expert"][3] = Outcome(failure="ValueError: no")
    elif fault == "no task":
        card.tasks.remove(TASKS["expert"])
    assert (card.score, card.interval) == (None, None) and "no overall score" in str(card)
    assert card.is_standard == (fault == "no task")


def test_the_overall_interval_covers_the_truth_when_seeds_differ_and_tasks_share_games():
    tasks = [Task(name, board, 1, games=200, solver_wins=[160]) for name, board in [("a", SMALL), ("b", SMALL)]]
    tasks.append(Task("c", WIDE, 1, games=50, solver_wins=[20]))
    rates = [0.7, 0.6, 0.2]
    truth = np.mean([0.7 / 0.8, 0.6 / 0.8, 0.2 / 0.4])
    generator = np.random.default_rng(0)
    covered = []
    for _ in range(200):
        hardness = {SMALL: generator.random(200), WIDE: generator.random(50)}
        skills = generator.normal(0, 0.02, (5, 1, 1))
        won = [hardness[task.boards[0]] < rate + skills for task, rate in zip(tasks, rates, strict=True)]
        low, high = overall_interval(list(map(TaskGames, tasks, won)))
        covered.append(low <= truth <= high)
    assert 0.92 <= np.mean(covered) < 1


def test_one_seed_gives_no_interval():
    card = made_up_card("mine", 0.7, seeds=1)
    score = card.scores["small"]
    assert (card.interval, score.interval, score.win_rate_interval) == (None, None, None)
    assert compare(card, made_up_card("other", 0.5))["small"].interval is None and "one seed" in str(card)
    assert plots.plot_win_rates([score]).texts[0].xy[0] == score.win_rate and plots.plot_profiles(card)


def test_two_cards_compare_as_their_games_do(tmp_path):
    card = benchmark.run(wander, "greedy", tmp_path / "a", [TINY], seeds=2)
    other = benchmark.run(lambda trial: wander(trial, "random"), "random", tmp_path / "b", [TINY], seeds=2)
    greedy, random, solver = (evaluate(name, SMALL, 50, FIRST_SCORED_SEED) for name in ("greedy", "random", "solver"))
    expected = compare([greedy] * 2, [random] * 2)
    difference, interval = compare(card, other)["tiny"]
    assert difference == pytest.approx(expected.difference / solver.win_rate)
    assert interval == pytest.approx(np.divide(expected.interval, solver.win_rate))
    board = benchmark.scoreboard([other, card]).splitlines()
    assert "tiny" in board[0] and f"{card.scores['tiny'].score:.2f}" in board[2] and "not run" not in board[2]


@pytest.mark.parametrize(
    "together", [lambda cards: compare(*cards), benchmark.scoreboard, results_table, plots.plot_profiles]
)
def test_cards_of_other_games_never_stand_together(together):
    card = made_up_card("mine", 0.7)
    for message, other in [
        ("versions 2 and 1", benchmark.load_card(FIXTURES / "card-v1-ppo")),
        ("tuning=True", replace(card, tuning=True)),
        ("different tasks", replace(card, tasks=[replace(TASKS["small"], steps=10**6)])),
    ]:
        with pytest.raises(ValueError, match=message):
            together([card, other])


def test_the_scoreboard_has_the_best_standard_card_first():
    cards = [made_up_card("weak", 0.3), made_up_card("lucky", 0.9, seeds=2), made_up_card("a|b", 0.7)]
    lines = benchmark.scoreboard(cards).splitlines()
    assert [line.split()[1] for line in lines[2:5]] == [r"a\|b", "weak", "lucky"]
    assert ["*" in line for line in lines[2:5]] == [False, False, True]


def test_the_scoreboard_has_the_tasks_that_all_were_run_on_and_is_ranked_on_those():
    whole = made_up_card("whole", 0.5)
    student = made_up_card("<b>student", 0.7)
    student = replace(student, tasks=[TASKS["beginner"]], trials={"beginner": student.trials["beginner"]})
    board = benchmark.scoreboard([whole, student])
    assert [line.split()[1] for line in board.splitlines()] == ["Learner", "----------", "<b>student", "whole"]
    assert "beginner" in board and "expert" not in board and "Overall" not in board
    assert board._repr_html_().count("<tr>") == 3 and "&lt;b&gt;student" in board._repr_html_()
    assert benchmark.scoreboard([student, whole], tasks=["expert"]).splitlines()[2].split()[1] == "whole"
    with pytest.raises(ValueError, match="each of tasks"):
        benchmark.scoreboard(whole, tasks=["master"])


def test_the_last_line_of_progress_counts_the_trials_that_were_done_and_that_failed(tmp_path, capsys):
    def learn(trial):
        wander(trial) if trial.seed == 0 else 1 / 0

    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        benchmark.run(learn, "mine", tmp_path / "card", [TINY], seeds=3)
    assert capsys.readouterr().err.splitlines()[-1] == "mine: 100%, 1 of 3 trials done, 2 failed"


def test_a_papers_table_and_figures_need_no_glue():
    card = made_up_card("mine", 0.7)
    other = made_up_card("other", 0.4)
    del other.trials["small"]
    score = card.scores["expert"]
    rows = results_table([card, other])
    assert [(row["agent"], row["task"]) for row in rows[6:8]] == [("mine", "memory"), ("other", "beginner")]
    assert (rows[3]["low"], rows[3]["high"], rows[3]["overall"]) == (*score.interval, card.score)
    mean = aggregate([evaluate("random", SMALL, 50, seed) for seed in (0, 50)])
    low, high = mean.interval
    assert results_table({"a": mean}) == [{"arm": "a", "runs": 2, "win_rate": mean.win_rate, "low": low, "high": high}]

    whiskers = plots.plot_win_rates(score).collections[0].get_segments()[0][:, 0]
    assert whiskers == pytest.approx(score.win_rate_interval) and whiskers[0] < score.win_rate < whiskers[1]
    curves = plots.plot_card_curves([other, card])
    assert [ax.get_title() for ax in curves.axes] == list(TASKS)
    assert curves.axes[0].lines[-1].get_color() == curves.axes[1].lines[-1].get_color()
    bars = plots.plot_profiles([card, other]).axes[0].patches
    assert [bar.get_width() for bar in bars] == [own.score for own in card.scores.values()]


@pytest.mark.parametrize(
    "damage",
    [
        lambda card, trial: trial.update(won=[trial["won"][0][:-4]]),
        lambda card, trial: trial.update(won=[trial["won"][0][:-4] + "AAAAAAAA"]),
        lambda card, trial: trial.update(won=["!" + trial["won"][0]]),
        lambda card, trial: trial.update(won=trial["won"] * 2),
        lambda card, trial: trial.update(won=[]),
        lambda card, trial: trial.update(curve=[]),
        lambda card, trial: trial.update(curve=[[10**9, 0.5]]),
        lambda card, trial: trial.update(cleared=1.5),
        lambda card, trial: trial.pop("seconds"),
        lambda card, trial: card["tasks"].pop(),
        lambda card, trial: card["tasks"][0].update(solver_wins=[]),
        lambda card, trial: card["tasks"][0].update(solver_wins=[0]),
        lambda card, trial: card.update(seeds=1),
        lambda card, trial: card.update(benchmark_version=3),
        lambda card, trial: card.update(format_version=4),
    ],
)
def test_a_damaged_card_is_refused(tmp_path, damage):
    made_up_card("mine", 0.7, seeds=2).save(tmp_path)
    fields = json.loads((tmp_path / "card.json").read_text())
    damage(fields, fields["trials"]["small"]["1"])
    (tmp_path / "card.json").write_text(json.dumps(fields))
    with pytest.raises(ValueError, match="damaged, or from a newer release"):
        benchmark.load_card(tmp_path)


def test_version_1_of_a_card_opens_with_the_figures_that_it_had(tmp_path):
    own = benchmark.load_card(FIXTURES / "card-v1")
    assert own.scores["tiny"].win_rate == evaluate("random", SMALL, 50).win_rate > 0
    card = benchmark.load_card(FIXTURES / "card-v1-ppo")
    transfer = card.scores["transfer"]
    assert (card.score, transfer.score) == pytest.approx((0.63448523, 0.76170822))
    assert transfer.interval == pytest.approx((0.67700032, 0.84641612))
    assert card.is_standard and (transfer.cleared, transfer.seconds) == (None, None)
    assert "version 1: score 0.63" in str(card) and own._repr_png_()
    card.save(tmp_path)
    assert benchmark.load_card(tmp_path) == card


@pytest.mark.parametrize(("version", "config"), [(2, None), (3, {"player": "random"})])
def test_a_later_version_of_a_card_opens(version, config):
    card = benchmark.load_card(FIXTURES / f"card-v{version}")
    assert card.config == config
    score = card.scores["tiny"]
    result = evaluate("random", SMALL, 50, FIRST_SCORED_SEED)
    assert (score.win_rate, score.cleared) == pytest.approx((result.win_rate, result.cleared.mean()), abs=1e-6)


def test_a_card_compares_only_with_a_card():
    card = made_up_card("half", 0.5)
    for pair in (card, "solver"), ("solver", card):
        with pytest.raises(TypeError, match="expected a card of the benchmark"):
            compare(*pair)


def test_even_one_stalled_game_is_counted_in_a_note():
    card = made_up_card("mine", 0.5)
    assert card.notes["small"] == []
    card.trials["small"][0] = replace(card.trials["small"][0], truncated=1)
    assert card.notes["small"] == ["1 of 10,000 games stalled"]


def test_a_learner_beside_all_the_baselines_has_a_colour_of_its_own():
    cards = [made_up_card(f"learner {number}", 0.5, seeds=1) for number in range(8)]
    (legend,) = plots.plot_card_curves(cards).legends
    assert len({line.get_color() for line in legend.get_lines()}) == 8
    plt.close("all")


def test_names_and_reasons_stay_text_when_they_are_printed():
    card = made_up_card("\x1b[2Jmine", 0.5, seeds=1)
    card.trials["memory"] = {0: Outcome(cannot_do="\x07no")}
    for text in (str(card), benchmark.scoreboard(card), str(evaluate("random", SMALL, 1, name=card.name))):
        assert r"\x1b[2Jmine" in text and text.replace("\n", "").isprintable()
