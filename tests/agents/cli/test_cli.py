import asyncio
import io
import json
import socket
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence
from rich.console import Console
from textual.events import Click

from mines_agents import compare, evaluate, load_agent, load_recipe, load_records, save_records
from mines_agents.plumbing import progress
from mines_agents.search.agents import SolverAgent
from mines_agents.viewer.scenes import scenes_of
from mines_agents.viewer.terminal.game import MinesweeperApp
from mines_agents.viewer.terminal.watching import Viewer
from mines_env import Configuration, FieldState, GameStatus, Minesweeper, load_position, save_layout
from mines_env.rendering import board_image
from references import layout

BEGINNER = Configuration.from_level("beginner")


def test_train_then_eval_and_a_folders_name_stays_text(mines):
    name, board = "[bold]:smile:", "--width 4 --height 4 --mines 2"
    trained = mines(f"train --steps 1 --seed 3 {board} --out", name)
    assert (trained.code, trained.out) == (0, "") and "4x4/2" in trained.err
    assert mines(f"train --steps 5000 --resume {board} --out", name).code == 0
    assert (load_recipe(name).steps_done, load_recipe(name).seed, len(load_recipe(name).commands)) == (8192, 3, 2)
    assert "cannot change seed" in mines("train --resume --seed 4 --out", name).err
    table = mines(f"eval --games 50 {board} --diagnose --agent random --agent", name).out
    assert name in table and "Paired" in table and "Blunder" in table


def test_eval_json_and_records(mines):
    outcome = mines(
        "eval --agent greedy --agent random --games 40 --seed 5 --first-click opening --json --records games.csv"
    )
    expected = evaluate(load_agent("greedy"), Configuration.from_level("beginner", first_click="opening"), 40, 5)
    first, second = json.loads(outcome.out)
    board = {"width": 9, "height": 9, "mines": 10, "first_click": "opening", "seed": 5}
    score = {
        "agent": "greedy",
        "games": 40,
        "wins": expected.wins,
        "win_rate": expected.win_rate,
        "interval": list(expected.interval),
    }
    assert (score | board).items() <= first.items() and second["agent"] == "random"
    assert [result.wins for result in load_records("games.csv")] == [first["wins"], second["wins"]]


def test_evals_flags_reach_the_agent_and_the_table_compares_with_the_first(mines, monkeypatch):
    solver, random = (evaluate(load_agent(name), BEGINNER, games=30) for name in ("solver", "random"))
    assert str(compare(random, solver)) in mines("eval --agent solver --agent random --games 30").out
    (scored,) = json.loads(mines("eval --agent random --games 30 --json").out)
    assert scored["cleared"] == pytest.approx(np.mean([game.cleared for game in random.records]))
    efforts, start = [], SolverAgent.__init__
    monkeypatch.setattr(SolverAgent, "__init__", lambda agent, effort: efforts.append(effort) or start(agent, effort))
    mines("eval --agent solver --effort 3 --games 1")
    assert efforts == [3]


def test_eval_on_a_folder_of_layouts(mines, tmp_path):
    save_layout("won.mbf", layout("...", "..*"))
    save_layout("won.txt", layout("....", "...*"))
    save_layout("lost.CSV", layout("*.", ".."))
    (result,) = json.loads(mines("eval --agent greedy --json --records games.out --layouts .").out)
    assert (result["games"], result["width"]) == (3, None)
    assert [(game.layout, game.cleared > 0) for game in load_records("games.out")[0].records] == [
        ("lost.CSV", False),
        ("won.mbf", True),
        ("won.txt", True),
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("eval --agent nobody", "unknown agent 'nobody'"),
        ("eval --agent random --agent .", "not a run folder"),
        ("eval --agent random --games many", "--games"),
        ("eval --agent random --mines 81", "from 0 to 80"),
        ("eval --agent random --mine-rate nan", "mine_rate"),
        ("eval --agent random --effort 1", "--effort"),
        ("eval --agent solver --effort 9", "effort"),
        ("eval --agent ppo --device cuda:99", "device 'cuda:99'"),
        ("eval --agent random --records no/such.csv", str(Path("no/such.csv"))),
        ("eval --agent random --layouts . --games 3", "--layouts"),
        ("eval --agent random --layouts missing", "missing"),
        ("eval", "--agent"),
        ("train --out file/run", "file/run"),
        ("train --out file", "is a file"),
        ("train --out run --minutes 1 --steps 5", "exactly one"),
        ("train --out run --minutes nan", "minutes"),
        ("train --out run --method magic", "method"),
        ("train --out run --device nonsense", "device"),
        ("train --out run --set gamma", "--set"),
        ("train --out run --set gama=0.5", "'gamma'"),
        ("train --out run --set n_steps=0.5", "n_steps"),
        ("train --out run --boards 8x8", "--boards"),
        ("train --out run --from solver", "no network"),
        ("train --out run --resume", "no run to resume"),
        ("train --out run --resume --overwrite", "--overwrite"),
        ("train --out run --set gamma=2", "gamma"),
        ("train --out run --method imitation --set solver_effort=9", "effort"),
        ("train --out run --from ppo --channels 8", "channels cannot change"),
        ("export --agent solver --onnx a.onnx", "no network"),
        ("export --agent ppo --onnx a.onnx --first-click lucky", "first_click"),
        ("watch --agent random --width 200 --height 200 --mines 9 --gif a.gif", "at most 16,384 cells"),
        ("watch --agent random --gif no/such.gif", str(Path("no/such.gif"))),
        ("analyze missing.mine", "missing.mine"),
        ("analyze file --mines 0", "no layout"),
        ("play", "terminal"),
        ("dance", "dance"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(mines, tmp_path, words, message):
    Path("file").write_text("1.\n")
    code, out, err = mines(words)
    assert (code, out, err.count("\n")) == (2, "", 1) and message in err
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_a_name_that_is_also_a_run_folder(mines):
    mines("train --steps 1 --method imitation --out ppo")
    assert "./ppo" in mines("eval --agent ppo --games 1").err
    (scored,) = json.loads(mines("eval --agent ./ppo --games 1 --json").out)
    assert scored["weights_hash"] == load_agent("./ppo").weights_hash


def test_a_cluster_that_does_not_answer(mines):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        code, _, err = mines(f"eval --agent random --ray 127.0.0.1:{closed.getsockname()[1]}")
    assert code == 2 and "no Ray cluster answers" in err


def test_watch_replays_a_game_of_an_evaluation(mines):
    game = evaluate(load_agent("random"), BEGINNER, games=5, seed=100, diagnose=True).records[3]
    out = mines("watch --agent random --seed 103").out
    for number, action in enumerate(game.moves, 1):
        assert f"Move {number} of {len(game.moves)}: x={action % 9}, y={action // 9} is " in out
    assert f"is a mine: {game.loss_class}." in out and out.count("is certainly safe") == len(game.moves) - game.guesses
    assert mines("watch --agent random --seed 103 --heat --gif game.gif").code == 0
    assert Image.open("game.gif").n_frames == len(game.moves) + 1


def test_analyze(mines):
    Path("game.mine").write_text("3x2x1\n1HH\nHFH\n")
    result = json.loads(mines("analyze game.mine --json --png board.png").out)
    assert np.allclose(result["probabilities"], [[0, 1 / 3, 0], [1 / 3, 1 / 3, 0]])
    assert result["best_move"] in result["safe_cells"] == [{"x": 2, "y": 0}, {"x": 2, "y": 1}]
    assert Image.open("board.png").format == "PNG"
    assert "33%" in (out := mines("analyze game.mine").out) and "certainly safe" in out


def test_play_with_keys_and_mouse():
    async def play():
        app = MinesweeperApp(BEGINNER, seed=0)
        app.game, app.cursor = Minesweeper.from_layout(layout("*....", ".....", "....*")), (0, 0)
        async with app.run_test() as pilot:
            await pilot.press("left", "right", "space")
            assert app.game.get_field_state(1, 0) == FieldState.OPENED_1
            board = app.query_one("#board")  # Older pilots have only a left button.
            board.post_message(Click(board, 1, 0, 0, 0, 3, False, False, False, board.region.x + 1, board.region.y))
            await pilot.pause()
            assert "Mines left 1" in str(app.query_one("#status").render())
            await pilot.press("h")
            await app.workers.wait_for_complete()
            assert "Open x=" in app.message and not app.game.check_mine(*app.cursor)
            await pilot.click("#board", offset=(4, 0))  # A chord, whose zeros clear the rest.
            await pilot.click("#board", offset=(1, 2))
            assert app.game.status == GameStatus.WON and "You won" in app.message
            await pilot.press("n")
            assert not app.game.state_layer.any()

    asyncio.run(play())


def test_a_fault_of_ours_keeps_its_traceback(mines, monkeypatch):
    monkeypatch.setattr("mines_agents.baselines.random_agent.RandomAgent.act", lambda *_, **__: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        mines("eval --agent random --games 1")


def test_train_heeds_first_click_with_boards_and_from_with_resume(mines):
    words = "train --out run --steps 1 --width 4 --height 4 --mines 2 --first-click any --boards 4x4/2,5x5/3/opening"
    assert mines(f"{words} --rounds 1").code == 0
    assert [board.first_click for board in load_recipe("run").curriculum] == ["any", "opening"]
    assert "cannot start from ppo" in mines(f"{words} --resume --from ppo").err
    assert mines(f"{words} --from ppo --overwrite").code == mines(f"{words} --from ppo --resume").code == 0
    assert load_recipe("run").started_from.board == Configuration.from_level("expert")


def test_a_fine_tuning_command_resumes_after_its_parent_has_changed(mines):
    words = "train --steps 1 --width 4 --height 4 --mines 2"
    assert mines(f"{words} --out parent").code == mines(f"{words} --out child --from parent").code == 0
    assert mines(f"{words} --out parent --overwrite --seed 1").code == 0
    assert mines(f"{words} --out child --from parent --resume --steps 3000").code == 0
    child = load_recipe("child")
    assert (child.steps_done, child.started_from.seed, load_recipe("parent").seed) == (4096, 0, 1)


def test_what_watch_and_analyze_print_reads_back(mines):
    game = Minesweeper.create_game(BEGINNER, 103)
    for action in evaluate(load_agent("random"), BEGINNER, games=1, seed=103).records[0].moves:
        game.open(action % 9, action // 9)
    for words in (
        "watch --agent random --seed 103",
        "watch --agent random --seed 103 --heat",
        "analyze out.txt --mines 10",
    ):
        Path("out.txt").write_text(mines(words).out)
        assert np.array_equal(load_position("out.txt", 10)[0], game.state_layer), words


def test_a_narrow_terminal_crops_nothing_in_silence(mines, monkeypatch):
    def shown(words):
        plain = {"color_system": None, "markup": False, "legacy_windows": False}
        screen = Console(file=io.StringIO(), width=80, height=24, force_terminal=True, **plain)
        monkeypatch.setattr(progress, "Console", lambda stderr, **_: Console(quiet=True) if stderr else screen)
        assert mines(words).code == 0
        return screen.file.getvalue()

    assert "Showing 25x16 of 30x16 cells" in shown("watch --agent random --level expert --heat --seed 0 --delay 0")
    Path("wide.mine").write_text("30x1x29\n" + "H" * 29 + "1\n")
    assert shown("analyze wide.mine").count("100") == 29


def test_a_gif_shows_each_position(mines):
    assert mines("watch --agent greedy --seed 3 --gif game.gif").code == 0
    game = Minesweeper.create_game(BEGINNER, 3)
    for action in evaluate(load_agent("greedy"), BEGINNER, games=1, seed=3).records[0].moves:
        game.open(action % 9, action // 9)
    last = np.array(
        [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(Image.open("game.gif"))][-1], int
    )
    assert np.abs(last[40:-12, 108:-108] - board_image(game.state_layer)).mean() < 3


def test_collect_gives_a_whole_dataset_or_none(mines, tmp_path, monkeypatch):
    import minari

    from mines_agents.data.datasets import collect_dataset

    def interrupt(written):
        assert not minari.list_local_datasets()  # So a kill leaves none either.
        if written > 100:
            raise KeyboardInterrupt

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        collect_dataset(load_agent("random"), BEGINNER, 150, progress=interrupt)
    assert not list(tmp_path.iterdir())
    code, out, err = mines("collect --agent random --games 150")
    assert code == 0 and "150 games" in err
    dataset = minari.load_dataset(out.strip())
    expected = evaluate(load_agent("random"), BEGINNER, 150, seed=0)
    assert [episode.actions.tolist() for episode in dataset] == [game.moves.tolist() for game in expected.records]
    assert dataset.env_spec.entry_point == "mines_env.env:MinesweeperEnv"
    assert dataset.recover_environment().unwrapped.config == BEGINNER
    assert "150 games by random" in dataset.storage.metadata["description"]


def test_from_a_position_to_records_to_a_picture_of_a_loss(mines):
    Path("start.mine").write_text("5x3x3\n1HHHH\nHHHHH\nHHHHH\n")
    assert "from a given position" in mines("eval --agent ppo --start start.mine --games 40 --records games.csv").out
    assert "options name 4x4/3" in mines("eval --agent ppo --start start.mine --width 4 --height 4 --mines 3").err
    (result,) = load_records("games.csv")
    lost, won = result.seeds[~result.won][-1], result.seeds[result.won][0]
    assert f"ppo, seed {lost}. Move" in mines(f"explain games.csv --seed {lost} --png both.png").out
    save_records("later.csv", evaluate(load_agent("greedy"), BEGINNER, games=40, seed=0))
    assert (first_loss := load_records("later.csv")[0].won.argmin()) > 0
    assert f"seed {first_loss}. Move" in mines("explain later.csv --png first.png").out
    assert "was won" in mines(f"explain games.csv --seed {won} --png no.png").err

    mines("eval --agent random --games 5 --diagnose --records games.csv")
    assert "give --agent" in mines("explain games.csv --png no.png").err
    verdict = load_records("games.csv")[1].records[0].loss_class
    assert verdict in mines("explain games.csv --agent random --png one.png").out
    mines("explain games.csv --agent random --policy ppo --png two.png")
    assert Image.open("two.png").width == 2 * Image.open("one.png").width and not Path("no.png").exists()


def test_watch_pauses_and_steps():
    async def watch():
        game = Minesweeper.from_layout(layout("*.*.*.*"))
        viewer = Viewer(scenes_of(game, [1, 3, 5], heat=True), delay=0, paused=True)
        async with viewer.run_test() as pilot:
            await pilot.press("left", "right", "right", "left")
            assert viewer.scene.move == (3, 0)
            await pilot.press("space")
            while viewer.scene.move:
                await asyncio.sleep(0.01)
        assert str(viewer.scene.caption) == "Won after 3 moves."

    asyncio.run(watch())


def test_train_sets_rewards_and_shape_and_logs_to_tensorboard(mines):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    words = "train --out run --steps 1 --width 4 --height 4 --mines 2 --set reveal_reward=1 --set mine_reward=-2"
    assert mines(f"{words} --channels 8 --blocks 3 --tensorboard").code == mines(f"{words} --resume").code == 0
    recipe, events = load_recipe("run"), EventAccumulator("run/tensorboard").Reload()
    assert recipe.settings["rewards"] == {"reveal_reward": 1, "win_reward": 0, "mine_reward": -2}
    assert (recipe.architecture["channels"], recipe.architecture["blocks"]) == (8, 3)
    assert [event.step for event in events.Scalars("validation/win_rate")] == [point.steps for point in recipe.curve]
    assert events.Scalars("train/value_loss")


def test_a_flag_that_is_given_twice_warns(mines):
    outcome = mines("eval --agent random --agent greedy --level expert --level=beginner --games 1 --json --json")
    assert json.loads(outcome.out)[0]["mines"] == 10
    assert [line for line in outcome.err.splitlines() if "warning" in line] == [
        "mines: warning: --level is given 2 times, and only the last counts: 'beginner'"
    ]
    assert "--set gives gamma more than once" in mines("train --out run --steps 0 --set gamma=1 --set gamma=0").err


@pytest.mark.parametrize(
    ("options", "board"),
    [
        ("--out run --level intermediate", (16, 16, 40, "safe")),
        ("--out ppo --width 4 --height 3 --mine-rate 0.2 --first-click any", (4, 3, 2, "any")),
        ("--out run --boards 5x5/3/opening", (5, 5, 3, "opening")),
    ],
)
def test_the_hint_after_training_scores_the_board_that_was_trained(mines, options, board):
    hint = mines(f"train --steps 1 {options}").err.rpartition("Score it with: mines ")[2]
    (scored,) = json.loads(mines(f"{hint} --games 1 --json").out)
    assert (scored["width"], scored["height"], scored["mines"], scored["first_click"]) == board


@pytest.mark.parametrize(
    ("shares", "line"),
    [
        ({0: 0.0, 10: 0.1, 20: 0.2}, "Work: 20%, 0:01:20 left, note"),
        ({0: 0.5, 10: 0.6}, "Work: 60%, 0:00:40 left, note"),  # Resumed.
        ({0: 0.0, 3300: 0.49, 3310: 0.495, 3600: 0.5}, "Work: 50%, 1:00:00 left, note"),  # Just after a pause.
    ],
)
def test_progress_in_a_pipe_says_how_long_is_left(capsys, monkeypatch, shares, line):
    monkeypatch.setattr("rich.console.monotonic", lambda: now)
    now = 0
    with progress.progress_bar("Work") as update:
        for now in shares:
            update(shares[now], "note")
    assert line in capsys.readouterr().err.splitlines()
