"""A saved replay and the built manual, in a real Chromium. Screenshots go to `build/screens`."""

from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from playwright.sync_api import expect

from examples import ROOT
from mines_agents import evaluate, load_agent, show

SCREENS = ROOT / "build" / "screens"
SITE = ROOT / "build" / "site"
NAME = "<img src=x onerror=\"document.title='run'\"></script>"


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


def test_space_plays_a_replay_after_a_click_on_a_button_and_escape_leaves_it(browser, saved):
    page = browser.new_page()
    page.goto(saved[0])
    press(page, "Next"), page.keyboard.press("ArrowRight"), page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    page.keyboard.press("Home"), page.keyboard.press("Escape"), page.keyboard.press("ArrowRight")
    expect(page.get_by_role("status")).to_contain_text("Move 1 of")


def test_without_scripts_there_is_a_picture(browser, saved):
    page = browser.new_page(java_script_enabled=False)
    page.goto(saved[0])
    assert page.locator("img").bounding_box()["width"] > 600


def test_in_a_narrow_window_the_numbers_are_legible_and_each_has_its_value(browser, saved):
    page = browser.new_page(viewport={"width": 380, "height": 900})
    page.goto(saved[0])
    press(page, "Losing move")
    heights = page.locator(".share, .labels text").evaluate_all(
        "texts => texts.map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)"
    )
    assert len(heights) > 46 and min(heights) >= 10 and page.evaluate("document.documentElement.scrollWidth") <= 380
    expect(page.locator(".chosen")).to_be_in_viewport(ratio=0.9)
    assert page.locator(".labels text").all_text_contents() == [*map(str, range(30)), *map(str, range(16))]
    page.screenshot(path=SCREENS / "narrow.png")

    y, x = divmod(int(saved[1].moves[-1]), 30)
    caption = page.get_by_role("status").text_content()
    risk = caption.partition("a risk of ")[2].split("%")[0]
    readout = page.locator(".readout")
    page.locator("[data-cell='0']").hover()
    expect(readout).to_contain_text("x=0, y=0")
    page.locator(f"[data-cell='{saved[1].moves[-1]}']").hover()
    expect(readout).to_have_text(f"x={x}, y={y}: {risk}%")
    page.get_by_role("button", name="Policy").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowUp" if y else "ArrowDown")
    expect(readout).to_contain_text(f"x={x}, y={abs(y - 1)}")
    expect(page.locator(".cursor")).to_be_visible()
    expect(page.get_by_role("status")).to_have_text(caption)


def test_each_page_of_the_manual_shows_its_pictures_with_no_kernel_and_no_network(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    faults = []
    page.route(lambda url: url.startswith("http"), lambda route: route.abort())
    page.on("requestfailed", lambda request: faults.append(request.url))
    page.on("pageerror", faults.append)
    page.goto((SITE / "index.html").as_uri())
    page.wait_for_url("**/docs/index.html")
    links = page.locator(".sidebar-tree a").evaluate_all("links => links.map(link => link.href.split('#')[0])")
    assert len(links) > 40
    for link in links:
        page.goto(link)
        name = Path(unquote(urlparse(link).path)).relative_to(SITE).with_suffix("").as_posix()
        widths = page.locator("article img").evaluate_all("images => images.map(image => image.naturalWidth)")
        text = page.locator("article").inner_text()
        assert all(widths) and "Alias for field" not in text, name
        assert widths or not name.startswith("notebooks"), name
        assert page.evaluate("document.documentElement.scrollHeight") < 16_000, name
        if name in ("notebooks/1-start", "docs/benchmark", "docs/api/evaluation"):
            page.screenshot(path=SCREENS / f"site-{Path(name).name}.png")
    assert faults == []
