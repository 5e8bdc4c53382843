"""The viewers in a running JupyterLab. Screenshots go to `build/screens`."""

import os
import re
import shutil
from contextlib import contextmanager

import nbformat
import pytest
from playwright.sync_api import expect

from examples import ROOT, listening

SCREENS = ROOT / "build" / "screens"
GAME = """from mines_agents import show
from mines_env import Minesweeper
game = Minesweeper.from_layout([[1, 0, 0], [0, 0, 0], [0, 0, 1]])
show(game)"""
FLAGS = [
    "--no-browser",
    "--ip=127.0.0.1",
    "--allow-root",
    "--IdentityProvider.token=test",
    "--expose-app-in-browser",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


@contextmanager
def opened(browser, folder, name="play.ipynb"):
    own = {f"JUPYTER{part}_DIR": str(folder / part) for part in ("_CONFIG", "_DATA", "LAB_WORKSPACES", "LAB_SETTINGS")}
    with listening("jupyter-lab", *FLAGS, cwd=folder, env=os.environ | own) as (_, port):
        page = browser.new_page(viewport={"width": 1200, "height": 2600})
        page.goto(f"http://127.0.0.1:{port}/lab/tree/{name}?token=test")
        expect(page.get_by_text("| Idle")).to_be_visible()
        yield page
        page.close()


@contextmanager
def running(browser, folder, *cells):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(notebook, folder / "play.ipynb")
    with opened(browser, folder) as page:
        command(page, "notebook:run-all-cells")
        yield page


def command(page, name):
    page.evaluate("name => jupyterapp.commands.execute(name).then(() => null)", name)


def start_all_cells(page):
    """It does not wait for them to end."""
    page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells'); }")


def with_kernel(page, call):
    page.evaluate(f"async () => {{ await jupyterapp.shell.currentWidget.sessionContext.session.kernel.{call}; }}")


def press(panel, name):
    panel.get_by_role("button", name=name, exact=True).click()


def cell(board, number):
    return board.locator(f"[data-cell='{number}']")


def test_a_game_is_played_by_mouse_and_keyboard_beside_other_viewers(browser, tmp_path):
    others = ["show(Minesweeper.from_layout([[1, 0, 0, 0]]))", "show('greedy', 'expert', 1)", "show('greedy', seed=2)"]
    with running(browser, tmp_path, GAME, *others, "print('The game is', game.status.name)") as page:
        expect(page.locator(".panel")).to_have_count(4)
        board, other, expert, beginner = page.locator(".panel").all()
        expect(page.get_by_text("Run this cell to play").first).to_be_hidden()
        cell(board, 1).click()
        expect(board.locator(".number")).to_have_text("1")
        cell(board, 0).click(button="right")
        expect(board.locator(".title")).to_have_text("Mines left: 1")
        cell(board, 8).click()
        expect(board.get_by_role("status")).to_contain_text("lost")
        press(board, "Undo")
        press(board, "Risks")
        expect(board.locator(".share").first).to_have_text("20")
        press(expert, "Next guess")
        page.screenshot(path=SCREENS / "lab.png")
        board.focus()
        for key in ["ArrowUp", "ArrowUp", "Space", "d", "d", "ArrowDown", "ArrowDown", "ArrowLeft", "ArrowLeft"]:
            page.keyboard.press(key)
        page.keyboard.press("Enter")
        expect(board.get_by_role("status")).to_contain_text("won")
        expect(beginner.get_by_role("status")).to_contain_text("Move 1 of")
        assert other.locator(".closed").count() == 4 and page.locator(".jp-Cell").count() == 5
        page.get_by_text("game.status.name").click()
        page.keyboard.press("Control+Enter")
        expect(page.get_by_text("The game is WON")).to_be_visible()
        page.evaluate("jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})")
        expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        page.screenshot(path=SCREENS / "lab-dark.png")


def test_a_key_acts_on_the_marked_cell_and_one_with_a_modifier_goes_to_the_notebook(browser, tmp_path):
    with running(browser, tmp_path, GAME, "print('done')") as page:
        board = page.locator(".panel")
        expect(board.locator(".cursor")).to_be_visible()
        expect(board.locator(".cursor")).to_have_attribute("transform", cell(board, 0).get_attribute("transform"))
        cell(board, 1).click()
        expect(board.locator(".cursor")).to_have_attribute("transform", cell(board, 1).get_attribute("transform"))
        page.keyboard.press("ArrowDown")
        board.get_by_role("button", name="Risks").focus()
        page.keyboard.press("Space")
        page.keyboard.press("f")
        expect(cell(board, 4).locator(".flag")).to_be_visible()
        expect(board.get_by_role("button", name="Risks")).to_have_attribute("aria-pressed", "true")

        cell(board, 3).click()
        expect(board.locator(".number")).to_have_count(2)
        page.keyboard.press("Control+s")
        page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")
        assert nbformat.read(tmp_path / "play.ipynb", 4).cells[1].outputs
        page.keyboard.press("Shift+Enter")
        expect(page.locator(".jp-InputPrompt").first).to_have_text("[3]:")


def test_two_boards_and_the_users_code_share_one_game(browser, tmp_path):
    with running(browser, tmp_path, GAME, "show(game)") as page:
        expect(page.locator(".panel")).to_have_count(2)
        first, second = page.locator(".panel").all()
        cell(first, 1).click()
        expect(second.locator(".number")).to_have_count(1)
        with_kernel(page, "requestExecute({code: 'game.open(0, 1); game.open(1, 1)'}).done")
        expect(first.locator(".number")).to_have_count(3)
        press(second, "Undo")
        expect(first.locator(".number")).to_have_count(2)


def test_a_board_says_when_it_gets_no_answer(browser, tmp_path):
    stop_answering = """import ctypes, pathlib
while not pathlib.Path("go").exists():
    ctypes.PyDLL(None).sleep(3)  # It keeps the lock, so that no other thread answers."""
    with running(browser, tmp_path, GAME) as page:
        board = page.locator(".panel")
        status = board.get_by_role("status")
        expect(status).to_contain_text("Open every cell")
        with_kernel(page, f"requestExecute({{code: {stop_answering!r}}})")
        page.wait_for_timeout(500)
        cell(board, 1).click()
        expect(status).to_contain_text("Waiting for the kernel")
        page.screenshot(path=SCREENS / "lab-waiting.png")
        (tmp_path / "go").touch()
        expect(status).to_contain_text("Open every cell")
        expect(board.locator(".number")).to_have_text("1")

        command(page, "kernelmenu:shutdown")
        expect(page.get_by_text("No Kernel").first).to_be_visible()
        if board.is_visible():
            cell(board, 3).click()
        said = page.get_by_text("Waiting for the kernel").or_(page.get_by_text("Run this cell to play"))
        expect(said.filter(visible=True)).to_have_count(1)


def assert_shows_a_picture_and_no_error(page):
    expect(page.get_by_text("as it was when the cell ran")).to_be_visible()
    page.wait_for_timeout(5000)  # The error would come once the widgets have been looked for.
    expect(page.get_by_alt_text("A Minesweeper board")).to_be_visible()
    assert "widget" not in page.locator(".jp-Notebook").inner_text().replace("anywidget", "").lower()


def test_a_saved_notebook_shows_a_picture_after_a_restart(browser, tmp_path):
    with running(browser, tmp_path, GAME) as page:
        expect(page.locator(".panel")).to_be_visible()
        command(page, "docmanager:save")
    with opened(browser, tmp_path) as page:
        assert_shows_a_picture_and_no_error(page)
        page.screenshot(path=SCREENS / "lab-reopened.png")
        command(page, "notebook:run-all-cells")
        expect(page.locator(".panel")).to_be_visible()
        expect(page.get_by_text("Run this cell to play")).to_be_hidden()


def test_the_committed_notebook_shows_a_picture(browser, tmp_path):
    shutil.copy(ROOT / "notebooks" / "1-start.ipynb", tmp_path)
    with opened(browser, tmp_path, "1-start.ipynb") as page:
        assert_shows_a_picture_and_no_error(page)


def test_space_opens_the_marked_cell_after_a_button_was_used_and_escape_leaves_the_board(browser, tmp_path):
    with running(browser, tmp_path, GAME) as page:
        board = page.locator(".panel")
        press(board, "Risks")
        page.keyboard.press("ArrowRight"), page.keyboard.press("Space")
        expect(cell(board, 1).locator(".number")).to_be_visible()
        board.get_by_role("button", name="New game").focus()
        page.keyboard.press("ArrowDown"), page.keyboard.press("Space")
        expect(board.locator(".number")).to_have_count(2)
        expect(board.get_by_role("button", name="Risks")).to_have_attribute("aria-pressed", "true")

        page.keyboard.press("ArrowLeft"), page.keyboard.press("Escape"), page.keyboard.press("Enter")
        expect(page.locator(".jp-Notebook")).to_have_class(re.compile("jp-mod-editMode"))
        cell(board, 2).click(button="right"), cell(board, 8).click(button="right"), cell(board, 0).click()
        expect(board.get_by_role("status")).to_contain_text("lost")
        assert cell(board, 2).locator(".wrong").count() == board.locator(".wrong").count() == 1
        assert board.locator(".number").count() == 2
        board.screenshot(path=SCREENS / "lab-lost.png")


def test_a_board_follows_its_environment_and_the_page_follows_the_mark(browser, tmp_path):
    start = """import gymnasium
from mines_agents import show
from mines_env import Configuration
boards = [Configuration(width=5, height=5, mines=3), Configuration(width=6, height=40, mines=60)]
env = gymnasium.make("mines_env:Minesweeper-Mixed-v0", boards=boards)
def reset_to(height):
    while env.reset() and env.unwrapped.game.config.height != height: pass
reset_to(5)
show(env)"""
    with running(browser, tmp_path, start) as page:
        page.set_viewport_size({"width": 1200, "height": 700})
        board = page.locator(".panel")
        cell(board, 0).click()
        expect(board.locator(".open").first).to_be_visible()
        with_kernel(page, "requestExecute({code: 'reset_to(40)'}).done")
        expect(board.locator(".closed")).to_have_count(240)
        cell(board, 0).click(button="right")
        expect(cell(board, 234)).not_to_be_in_viewport()
        for _ in range(39):
            page.keyboard.press("ArrowDown")
        expect(cell(board, 234)).to_be_in_viewport(ratio=0.9)


def output_of(page, source):
    return page.locator(".jp-CodeCell", has_text=source).locator(".jp-OutputArea")


def run_cell(page, source):
    page.locator(".jp-CodeCell .cm-content", has_text=source).click()
    page.keyboard.press("Control+Enter")


def interrupt(page, progress):
    with_kernel(page, "interrupt()")
    expect(progress).to_contain_text("stopped")
    expect(progress).to_contain_text("KeyboardInterrupt")
    expect(page.get_by_text("| Idle")).to_be_visible()
    page.wait_for_timeout(1000)  # Just after an error, the kernel drops the cells that it is sent.


def with_budget(name, folder, parameters):
    notebook = nbformat.read(ROOT / "notebooks" / name, 4)
    next(one for one in notebook.cells if "parameters" in one.metadata.get("tags", [])).source = parameters
    for one in notebook.cells:
        one.get("outputs", []).clear()
    nbformat.write(notebook, folder / name)
    return name


@pytest.mark.parametrize("name", ["2-train.ipynb", "8-own-network.ipynb"])
def test_an_interrupted_training_leaves_its_model_and_goes_on(browser, tmp_path, monkeypatch, name):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    with opened(browser, tmp_path, with_budget(name, tmp_path, "STEPS, GAMES = 1_000_000, 100")) as page:
        start_all_cells(page)
        progress = output_of(page, "model.learn(STEPS)")
        expect(progress).to_contain_text(re.compile(r"Training: [1-9]"))
        interrupt(page, progress)
        assert progress.inner_text().count("Training:") == 1
        expect(page.get_by_text("is compiling")).to_have_count(0)
        run_cell(page, "plot_learning_curves")
        expect(output_of(page, "plot_learning_curves").locator("img")).to_be_visible()
        page.screenshot(path=SCREENS / f"{name}-interrupted.png")

        with_kernel(page, "requestExecute({code: 'STEPS = 8192'}).done")
        run_cell(page, "model.learn(STEPS)")
        expect(progress).to_contain_text("Training: 100%")
        steps = re.search(r"([\d,]+) steps", progress.inner_text())[1]
        assert int(steps.replace(",", "")) > 8192 + 10_000


def test_an_interrupted_benchmark_goes_on_and_its_learner_stands_beside_the_baselines(browser, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    with opened(browser, tmp_path, with_budget("7-benchmark.ipynb", tmp_path, "STEPS, GAMES = 40_000, 200")) as page:
        start_all_cells(page)
        progress = output_of(page, "benchmark.run(")
        expect(progress).to_contain_text(re.compile(r"my-ppo: [1-9]"))
        interrupt(page, progress)
        command(page, "notebook:run-all-cells")
        expect(progress).to_contain_text("1 of 1 trial done, 0 failed")
        expect(output_of(page, "load_card").first).to_contain_text("resumed")
        expect(output_of(page, "scoreboard").locator("tbody tr")).to_have_count(8)
        expect(output_of(page, "plot_learning_curves").locator("img")).to_be_visible()
        output_of(page, "plot_learning_curves").scroll_into_view_if_needed()
        page.screenshot(path=SCREENS / "benchmark.png")
