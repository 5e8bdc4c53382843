"""`mines eval`."""

import json
import shlex
import tempfile
import time
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from mines_agents.cli import options
from mines_agents.cli.stopping import Stop

if TYPE_CHECKING:
    from rich.table import Table

    from mines_agents.evaluation.results import Evaluation


@options.with_board
def evaluate(
    context: Context,
    board: options.Board,
    agent: Annotated[list[str], Option(help=f"{options.AGENT_HELP} Repeat it to compare agents.")],
    games: Annotated[int | None, Option(help="Games for each agent; 10,000 by default.")] = None,
    workers: options.Workers = 1,
    diagnose: Annotated[bool, Option("--diagnose", help="Class each loss: blunder, poor guess or bad luck.")] = False,
    layouts: Annotated[Path | None, Option(help="Play each board file in this folder once.")] = None,
    start: Annotated[Path | None, Option(help="Start every game from the position in this file.")] = None,
    records: Annotated[Path | None, Option(help="Add a row to this CSV file for each game, as it finishes.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the games in --records.")] = False,
    ray: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Play on this Ray cluster; ray://HOST:PORT from outside it.")
    ] = None,
    as_json: options.Json = False,
    effort: options.Effort = None,
    device: options.Device = "cpu",
    seed: Annotated[int, Option(help="The first game's seed.")] = 10**9,
) -> None:
    """Play every agent on the same games, and print their win rates."""
    import mines_agents
    from mines_agents.cli.output import console, progress_bar, tell
    from mines_agents.evaluation.statistics import summary

    boards, total = _boards(board, layouts, start, games)
    if effort is not None and "solver" not in agent:
        raise options.mistake("--effort is only for --agent solver")
    players = {
        name: mines_agents.load_agent(name, effort=effort if name == "solver" else None, device=device)
        for name in agent
    }
    how = options.given(seed=seed, workers=workers, diagnose=diagnose, records=records, resume=resume, ray=ray)
    results: dict[str, Evaluation] = {}
    finished = _Finished(records, context.obj.stop)
    context.obj.stop.rescue = finished.rescue
    for name, player in players.items():
        with progress_bar(name) as update:

            def show(done: int) -> None:
                finished.are_in_records = True
                update(done / total, f"{done:,} games")

            results[name] = mines_agents.evaluate(player, **boards, **how, progress=show, observer=finished.add)
    context.obj.stop.rescue = None

    listed = [results[name] for name in agent]
    if as_json:
        print(json.dumps([summary(result) for result in listed], indent=2))
    else:
        console().print(_title(listed[0]), soft_wrap=True)
        console().print(_win_table(listed))
        if diagnose:
            console().print(_loss_table(listed))
    for result in listed:
        if result.truncation_note:
            tell(f"{result.agent}: {result.truncation_note}")


def _boards(
    board: options.Board, layouts: Path | None, start: Path | None, games: int | None
) -> tuple[dict[str, Any], int]:
    """The arguments that tell `evaluate` which games to play, and how many those are."""
    if layouts is None:
        games = 10_000 if games is None else games
        return ({"config": board.config()} if start is None else _start(board, start)) | {"games": games}, games
    if games is not None or start is not None or board.is_given:
        raise options.mistake(
            "--layouts fixes the boards and their number, so it takes no --games, --start or board options"
        )
    from mines_env.files import load_layouts

    loaded = load_layouts(layouts)
    return {"layouts": loaded}, len(loaded)


def _start(board: options.Board, path: Path) -> dict[str, Any]:
    from mines_env import load_position

    is_named = board._replace(mines=None, first_click=None).is_given
    state, mines = load_position(path, board.config().mines if is_named else board.mines)
    own = options.Board(None, state.shape[1], state.shape[0], mines, None, board.first_click).config()
    if is_named and board.config() != own:
        raise options.mistake(f"the position in {path} is on a {own} board, and the options name {board.config()}")
    return {"config": own, "start": state}


class _Finished:
    """The games so far, for whatever ends the command early."""

    def __init__(self, records: Path | None, stop: Stop) -> None:
        self._records, self._stop = records, stop
        self._results: dict[Any, Evaluation] = {}
        self.are_in_records = False

    def add(self, result: "Evaluation") -> None:
        self.are_in_records = False
        self._results[result.setup] = result

    def rescue(self) -> None:
        from mines_agents import save_records
        from mines_agents.cli.output import tell

        if not self._results:
            return
        path = self._records
        if path is None or not (self.are_in_records or self._stop.was_asked):
            path = _new_file(time.strftime("interrupted-%Y%m%d-%H%M%S"))
            save_records(path, [replace(result, records=list(result.records)) for result in self._results.values()])
        tell(
            f"The finished games are kept. Go on with the same command and: --records {shlex.quote(str(path))} --resume"
        )


def _new_file(stem: str) -> Path:
    """An empty CSV file of our own: here, or among temporary files if this folder cannot be written."""
    for copy in count(1):
        path = Path(f"{stem}.csv" if copy == 1 else f"{stem}-{copy}.csv")
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        except OSError:
            break
        return path
    return Path(tempfile.mkdtemp()) / f"{stem}.csv"


def _title(result: "Evaluation") -> str:
    if result.setup.layouts_hash or result.config is None:
        return f"{result.games:,} given layouts, with no protected first click"
    board = result.board_name if result.setup.start else f"{result.config}, first click {result.config.first_click}"
    return f"{board}: {result.games:,} games from seed {result.seed}"


def _win_table(results: "list[Evaluation]") -> "Table":
    from mines_agents import compare

    headings = ["Wins", "Win rate", "95% interval"] + ["Paired with the first"] * (len(results) > 1)
    rows = []
    for result in results:
        low, high = result.interval
        paired = "" if result is results[0] else str(compare(result, results[0]))
        rows.append([f"{result.wins:,}", f"{result.win_rate:.2%}", f"{low:.2%} to {high:.2%}", paired][: len(headings)])
    return _table(results, headings, rows)


def _loss_table(results: "list[Evaluation]") -> "Table":
    headings = [*(name.capitalize() for name in results[0].losses), "Guesses a game", "Cleared"]
    rows = [
        [
            *(f"{count:,}" for count in result.losses.values()),
            f"{result.guesses_per_game:.2f}",
            f"{result.cleared.mean():.1%}",
        ]
        for result in results
    ]
    return _table(results, headings, rows)


def _table(results: "list[Evaluation]", headings: list[str], rows: list[list[str]]) -> "Table":
    from rich import box
    from rich.table import Column, Table

    from mines_agents.cli.output import printable

    columns = [Column(heading, justify="right", overflow="fold") for heading in headings]
    table = Table(Column("Agent", overflow="fold"), *columns, box=box.ROUNDED)
    for result, row in zip(results, rows, strict=True):
        table.add_row(printable(result.agent), *row)
    return table
