"""Everything that the manual shows is run."""

import inspect
import pkgutil
import re
import shlex
from pathlib import Path

import nbclient
import nbformat
import pytest

import mines_agents
import mines_env
from examples import CHECK_SEEDS, EXAMPLES, ROOT, WATCH_SEEDS, assert_beats_random

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# Examples run as written, but on small budgets.
SMALLER = {
    r"\b\d+_000\b": "40",
    r"--games \d+": "--games 10",
    r"--(minutes|steps) [\d.]+": "--steps 1",
    r"--workers \d+": "",
}
# These need a terminal or another library, and have tests of their own.
TESTED_ELSEWHERE = ("mines play", "mines collect", "--ray", "--model")


def shrunk(code):
    for pattern, replacement in SMALLER.items():
        code = re.sub(pattern, replacement, code)
    return code


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, mines):
    text, names = page.read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        saved_as = re.match(r"# (\w+\.py)\n", code)
        if saved_as:
            Path(saved_as[1]).write_text(code)
        if language == "python":
            exec(shrunk(code), names)
        for line in shrunk(code).splitlines() if language == "sh" else ():
            if line.startswith("mines ") and not any(words in line for words in TESTED_ELSEWHERE):
                outcome = mines("", *shlex.split(line, comments=True)[1:])
                assert outcome.code == 0, f"{line}: {outcome.err}"
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_has_its_outputs_and_runs(path, tmp_path, monkeypatch):
    def pictures(notebook):
        return sum(
            "image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
        )

    notebook = nbformat.read(path, as_version=4)
    committed = pictures(notebook)
    assert "%pip install" in notebook.cells[0].source and "jupyter.widget" not in path.read_text("utf-8")
    parameters = next(cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    parameters.source = f"GAMES, STEPS = 4, 4000; {WATCH_SEEDS}"
    notebook.cells.append(nbformat.v4.new_code_cell(CHECK_SEEDS))
    monkeypatch.delenv("MPLBACKEND")
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    assert pictures(notebook) == committed > 1
    for cell in notebook.cells:
        assert len(re.findall(r": \d+%, ", str(cell.get("outputs")))) <= (6 if "train(" in cell.source else 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "budget", "shorter"),
    [
        ("maskable_ppo.py", "learn(150_000)", "learn(40_000)"),
        ("plain_pytorch_ppo.py", "ROUNDS = 100", "ROUNDS = 50"),
        ("plain_pytorch_dqn.py", "ROUNDS = 8000", "ROUNDS = 400"),
        ("jax_ppo.py", "UPDATES = 300", "UPDATES = 150"),
    ],
)
def test_a_training_example_beats_random_with_a_part_of_its_budget(script, budget, shorter, tmp_path):
    code = (EXAMPLES / script).read_text()
    assert code.count(budget) == 1
    (tmp_path / script).write_text(code.replace(budget, shorter))
    assert_beats_random(tmp_path / script)


@pytest.mark.slow
def test_expert_iteration_plans_better_than_a_weak_network_and_saves_its_student(tmp_path, monkeypatch, capsys):
    code = (EXAMPLES / "expert_iteration.py").read_text()
    for name, smaller in {"STEPS": 16_000, "POSITIONS": 256, "LAYOUTS": 8, "GAMES": 400}.items():
        code, count = re.subn(rf"^{name} = [\d_]+", f"{name} = {smaller}", code, flags=re.MULTILINE)
        assert count == 1
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code, names)
    assert float(re.search(r"planner on .* points \(([+-][\d.]+) to", capsys.readouterr().out)[1]) > 0
    assert mines_agents.load_agent("runs/expert-iteration").weights_hash == names["student"].weights_hash


@pytest.mark.slow
def test_the_readmes_training_wins_nine_games_in_ten_at_its_full_budget(capsys):
    (code,) = [
        code for code in re.findall(r"```python\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL) if "learn" in code
    ]
    exec(code, {})
    assert float(re.search(r"won ([\d.]+)% .* of 10,000 games", capsys.readouterr().out)[1]) >= 90


@pytest.mark.parametrize(("page", "name"), [("ppo.md", "MinesweeperPPO"), ("dqn.md", "MaskedDQN")])
def test_an_algorithms_page_has_its_defaults_and_the_ends_of_their_schedules(page, name):
    defaults = getattr(mines_agents, name).defaults()
    text = (ROOT / "docs" / page).read_text("utf-8")
    rows = re.findall(r"^\| `(\w+)` \| ([\d.]+)(?:, \w+ing to ([\d.]+))?", text, re.MULTILINE)
    assert {argument: float(first) for argument, first, _ in rows}.items() <= defaults.items()
    ends = {argument: float(last) for argument, _, last in rows if last}
    assert ends == {argument: points[-1][1] for argument, points in defaults["schedules"].items()}


def documented_objects():
    for page in sorted(ROOT.glob("docs/api/*.rst")):
        for kind, name in re.findall(r"^\.\. auto(\w+):: (\S+)", page.read_text("utf-8"), re.MULTILINE):
            found = pkgutil.resolve_name(name)
            yield from [getattr(found, own) for own in public_names(found)] if kind == "module" else [found]


def public_names(module):
    own = [name for name, one in vars(module).items() if getattr(one, "__module__", "") == module.__name__]
    return getattr(module, "__all__", [name for name in own if name[0] != "_"])


def test_the_reference_has_each_public_name_once_and_describes_each_field():
    listed = [one for one in documented_objects() if inspect.isclass(one) or inspect.isfunction(one)]
    public = [getattr(package, name) for package in (mines_env, mines_agents) for name in package.__all__]
    assert [one for one in public if (inspect.isclass(one) or inspect.isfunction(one)) and listed.count(one) != 1] == []
    fields = [(kind, field) for kind in listed for field in getattr(kind, "_fields", ())]
    assert [(kind.__name__, field) for kind, field in fields if not re.search(rf"\n +{field}: ", kind.__doc__)] == []
