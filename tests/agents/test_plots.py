from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from mines_agents import aggregate, evaluate, load_agent, load_recipe, plots
from mines_env import Configuration

NAME = r"_my $\nonsense{$ agent"
RUN = Path(__file__).parents[1] / "fixtures" / "run-v1"


@pytest.fixture
def results():
    boards = [Configuration(width=4, height=4, mines=mines) for mines in (3, 1)]
    yield [evaluate(load_agent("random"), board, games=100, diagnose=True).named(NAME) for board in boards]
    plt.close("all")


def test_bars_show_the_results_and_names_stay_text(results):
    ax = plots.plot_win_rates(results)
    assert [bar.get_width() for bar in ax.patches] == [result.win_rate for result in results]
    ax.figure.canvas.draw()
    assert ax.get_yticklabels()[0].get_text().startswith(NAME)
    assert sum(bar.get_width() for bar in plots.plot_loss_classes(results[:1]).patches) == pytest.approx(
        1 - results[0].win_rate
    )


def test_lines_show_the_results_and_names_stay_text(results):
    ax = plots.plot_density_curves(results)
    assert ax.lines[0].get_xydata().tolist() == [[1 / 16, results[1].win_rate], [3 / 16, results[0].win_rate]]
    ax.figure.canvas.draw()
    assert ax.get_legend().get_texts()[0].get_text() == NAME
    ax = plots.plot_learning_curves({NAME: [[(0, 0), (10, 1)], [(0, 0), (20, 1)]], "run": RUN})
    assert ax.lines[2].get_xydata().tolist() == [[0, 0], [10, 0.75]]
    assert ax.lines[-1].get_ydata()[-1] == load_recipe(RUN).curve[-1].win_rate


def test_density_curves_as_differences_from_a_baseline(results):
    greedy = [evaluate(load_agent("greedy"), result.config, games=100) for result in results]
    ax = plots.plot_density_curves(results + greedy, baseline="greedy")
    expected = [ours.win_rate - theirs.win_rate for ours, theirs in zip(results, greedy, strict=True)][::-1]
    assert ax.lines[-1].get_ydata() == pytest.approx(expected) and ax.get_ylim()[0] < min(expected)
    with pytest.raises(ValueError, match="baseline 'solver' has no result"):
        plots.plot_density_curves(results, baseline="solver")


def test_aggregates_bands_and_a_line_for_each_size(results):
    arm = aggregate([results[0]] * 2)
    ax = plots.plot_win_rates({NAME: arm, "one": results[1]})
    assert ax.patches[0].get_width() == arm.win_rate and ax.get_yticklabels()[0].get_text() == NAME
    assert plots.plot_win_rates([arm]).get_yticklabels()[0].get_text() == "Arm 1 (2 runs)"
    ax = plots.plot_learning_curves({"a": [[(0, 0.49), (9, 0.49)], [(0, 0.51), (9, 0.51)]]})
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(0.627062, abs=1e-6)
    wider = evaluate(load_agent("random"), Configuration(width=8, height=4, mines=4), games=10).named(NAME)
    legend = plots.plot_density_curves([*results, wider]).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == [f"{NAME}, 4x4", f"{NAME}, 8x4"]


def test_what_would_be_averaged_or_drawn_as_one_by_mistake_is_refused(results):
    other = RUN.parents[2] / "agents" / "mines_agents" / "weights" / "ppo"
    with pytest.raises(ValueError, match=rf"different boards, {load_recipe(RUN).board}.* and 30x16/99"):
        plots.plot_learning_curves({"mine": [RUN, other]})
    assert len(plots.plot_learning_curves({"one": RUN, "other": other}).lines) == 4
    with pytest.raises(ValueError, match="two results on 4x4/3"):
        plots.plot_density_curves([*results, results[0]])


@pytest.mark.parametrize("count", [8, 12])
def test_many_curves_each_have_a_colour_and_their_legend_hides_none(count):
    ax = plots.plot_learning_curves({f"run {number}": [[(0, 0), (9, number / count)]] for number in range(count)})
    ax.figure.canvas.draw()
    assert len({line.get_color() for line in ax.get_legend().get_lines()}) == count
    assert not ax.get_legend().get_window_extent().overlaps(ax.get_window_extent())
    plt.close("all")
