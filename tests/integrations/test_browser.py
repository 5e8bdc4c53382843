"""The viewers in a real Chromium: as a saved file, and in a running JupyterLab. Screenshots go to `build/screens`."""

import os
import shutil

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

from examples import ROOT, listening
from mines_agents import evaluate, load_agent, show

SCREENS = ROOT / "build" / "screens"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
NAME = "<img src=x onerror=\"document.title='run'\"></script>"
CELLS = [
    "from mines_agents import show\nfrom mines_env import Minesweeper\n"
    "game = Minesweeper.from_layout([[1, 0, 0], [0, 0, 0], [0, 0, 1]])\nshow(game)",
    "show(Minesweeper.from_layout([[1, 0, 0, 0]]))",
    "show('greedy', 'expert', seed=1)",
    "show('greedy', 'beginner', seed=2)",
    "print('The game is', game.status.name)",
]
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need Chromium"
    with sync_playwright() as driver:
        # Chromium does not start as root with its sandbox.
        yield driver.chromium.launch(executable_path=path, args=QUIET, chromium_sandbox=os.geteuid() != 0)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    result = evaluate(load_agent("ppo"), "expert", 8, diagnose=True)
    index = max((game for game in range(8) if not result.won[game]), key=lambda game: result.cleared[game] % 0.95)
    show(result.named(NAME), game=index, policy="ppo").save(path := tmp_path_factory.mktemp("saved") / "game.html")
    return path.as_uri(), result.records[index]


def press(panel, name):
    panel.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_a_saved_replay(browser, saved, theme):
    (address, game), seen = saved, []
    page = browser.new_page(color_scheme=theme, viewport={"width": 900, "height": 760})
    page.on("request", lambda request: request.url.startswith("data:") or seen.append(request.url))
    page.on("pageerror", seen.append)
    page.goto(address)
    status = page.get_by_role("status")
    expect(status).to_contain_text(f"Move 1 of {len(game.moves)}")
    expect(page.locator(".title")).to_contain_text(NAME)
    for _ in range(game.guesses):
        press(page, "Next guess")
        expect(status).to_contain_text("is a guess")
    expect(status).to_contain_text(f"cell is a mine: {game.loss_class}")
    page.screenshot(path=SCREENS / f"risks-{theme}.png")
    page.get_by_role("slider").fill("20")
    press(page, "Back"), press(page, "Policy")
    expect(status).to_contain_text("Move 20 of")
    assert 0 < page.locator(".share").count() < 100
    page.screenshot(path=SCREENS / f"policy-{theme}.png")
    press(page, "Losing move"), press(page, "Play")
    expect(status).to_contain_text(f"Lost on move {len(game.moves)}")
    assert page.locator(".mine").count() == 99 and page.title() != "run" and seen == [address]
    assert page.evaluate("document.documentElement.scrollWidth") <= 900


def test_without_scripts_there_is_a_picture(browser, saved):
    page = browser.new_page(java_script_enabled=False)
    page.goto(saved[0])
    assert page.locator("img").bounding_box()["width"] > 600


def test_in_jupyterlab(browser, tmp_path):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(notebook, tmp_path / "play.ipynb")
    own = {
        f"JUPYTER{name}_DIR": str(tmp_path / name) for name in ("_CONFIG", "_DATA", "LAB_WORKSPACES", "LAB_SETTINGS")
    }
    flags = [
        "--no-browser",
        "--ip=127.0.0.1",
        "--allow-root",
        "--IdentityProvider.token=test",
        "--expose-app-in-browser",
    ]
    flags += ["--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    flags += ["--LabApp.extension_manager=readonly"]
    with listening("jupyter-lab", *flags, cwd=tmp_path, env=os.environ | own) as (_, port):
        page = browser.new_page(viewport={"width": 1200, "height": 2600})
        page.goto(f"http://127.0.0.1:{port}/lab/tree/play.ipynb?token=test")
        expect(page.get_by_text("| Idle")).to_be_visible()
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(page.locator(".panel")).to_have_count(4)
        board, other, expert, beginner = page.locator(".panel").all()

        board.locator("[data-cell='1']").click()
        expect(board.locator(".number")).to_have_text("1")
        board.locator("[data-cell='0']").click(button="right")
        expect(board.locator(".title")).to_have_text("Mines left: 1")
        board.locator("[data-cell='8']").click()
        expect(board.get_by_role("status")).to_contain_text("lost")
        press(board, "Undo"), press(board, "Risks")
        expect(board.locator(".share").first).to_have_text("20")
        press(expert, "Next guess")
        page.screenshot(path=SCREENS / "lab.png")
        board.focus()
        for key in (
            "ArrowRight",
            "ArrowRight",
            "ArrowRight",
            "Space",
            "ArrowDown",
            "ArrowDown",
            "ArrowLeft",
            "ArrowLeft",
            "Enter",
        ):
            page.keyboard.press(key)
        expect(board.get_by_role("status")).to_contain_text("won")
        expect(beginner.get_by_role("status")).to_contain_text("Move 1 of")
        assert other.locator(".closed").count() == 4 and page.locator(".jp-Cell").count() == len(CELLS)
        page.get_by_text("game.status.name").click()
        page.keyboard.press("Control+Enter")
        expect(page.get_by_text("The game is WON")).to_be_visible()
        page.evaluate("jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})")
        expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        page.screenshot(path=SCREENS / "lab-dark.png")
