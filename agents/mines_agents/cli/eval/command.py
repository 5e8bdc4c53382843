"""`mines eval`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from mines_agents.cli import options
from mines_agents.cli.eval.language_model import Served, score_on_puzzles, serving, tell_of_invalid_replies
from mines_agents.cli.watchdog import Watchdog
from mines_agents.plumbing.messages import counted

if TYPE_CHECKING:
    from mines_agents.evaluation.results import Evaluation


@options.grouping("served", Served)
@options.with_board
def evaluate(
    context: Context,
    board: options.BoardOptions,
    served: Served,
    agent: Annotated[list[str] | None, Option(help=f"{options.AGENT_HELP} Repeat it to compare agents.")] = None,
    network: Annotated[
        list[str] | None, Option(metavar="MODULE:NAME", help=f"{options.NETWORK_HELP} Repeat it for several, in order.")
    ] = None,
    games: Annotated[int | None, Option(help="Games for each agent; 10,000 by default, or 100 with --model.")] = None,
    workers: options.Workers = 1,
    diagnose: Annotated[
        bool, Option("--diagnose", help="Class each loss, and take the luck out of win rates.")
    ] = False,
    layouts: Annotated[Path | None, Option(help="Play each board file in this folder once.")] = None,
    start: Annotated[Path | None, Option(help="Start every game from the position in this file.")] = None,
    records: Annotated[Path | None, Option(help="Add a row to this CSV file for each game, as it finishes.")] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on from the games in --records, and a model's newest replies.")
    ] = False,
    ray: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Play on this Ray cluster; ray://HOST:PORT from outside it.")
    ] = None,
    as_json: options.Json = False,
    mask: Annotated[bool, Option("--mask", help="Keep a Stable-Baselines3 model to unopened cells.")] = False,
    quick: options.Quick = False,
    effort: options.EffortOption = None,
    device: options.Device = "cpu",
    seed: Annotated[int, Option(help="The first game's seed.")] = 10**9,
) -> None:
    """Play every agent on the same games, and print their win rates."""
    import mines_agents

    names = agent or []
    served.check()
    if not names and served.model is None:
        raise options.mistake("give --agent, or --model with --base-url")
    if effort is not None and "solver" not in names:
        raise options.mistake("--effort is only for --agent solver")
    if served.model is not None and (workers != 1 or ray is not None):
        raise options.mistake("--model takes --concurrency, and not --workers or --ray")
    if served.puzzles and any([names, board.is_given, diagnose, games is not None, layouts, start, records]):
        raise options.mistake("--puzzles fixes the positions, so it takes no --agent, --records or options for games")
    boards, total = _boards(board, layouts, start, games, 10_000 if served.model is None else 100)
    players = _entrants(names, network or [], effort, device, mask, quick)
    how = options.given(seed=seed, workers=workers, diagnose=diagnose, records=records, ray=ray)
    how["resume"] = resume and (records is not None or served.model is None)  # A model may resume its replies alone.
    with serving(served, repr((board, layouts, start, seed)), records, resume) as model:
        if model is not None and served.puzzles is not None:
            return score_on_puzzles(model, served.puzzles, served.reading(), as_json)
        keys: list[Any] = [*names, model] if model else names
        if model is not None:
            players[model] = {"agent": mines_agents.LanguageAgent(model, **served.reading())}
        results = _play(players, boards | how, total, context.obj.watchdog)
    _report([results[key] for key in keys], as_json)


def _entrants(
    names: list[str], networks: list[str], effort: int | None, device: str, mask: bool, quick: bool
) -> dict[Any, dict[str, Any]]:
    """For each `--agent`, the arguments of `evaluate` that are its own."""
    from mines_agents.agent import has_method, is_sb3
    from mines_agents.cli.agents import load_player, networks_by_agent, shown_name

    network_of = networks_by_agent(names, networks)
    players = {}
    for name in names:
        own_effort = effort if name == "solver" else None
        players[name] = load_player(name, own_effort, device, quick, network_of.get(name))
    if quick and not any(has_method(player, "act_several") for player in players.values()):
        raise options.mistake("--quick is only for our networks: ppo, dqn, imitation or a run folder")
    if mask and not any(map(is_sb3, players.values())):
        raise options.mistake("--mask is only for a Stable-Baselines3 model, given as --agent module:name")
    shown = [shown_name(name, player) for name, player in players.items()]
    entrants = {}
    for (name, player), own in zip(players.items(), shown, strict=True):
        is_masked = mask and is_sb3(player)
        label = own if shown.count(own) == 1 else name
        if is_masked:
            label += " (masked)"
        entrants[name] = {"agent": player, "name": label, "mask": is_masked}
    return entrants


def _play(
    players: dict[Any, Any], arguments: dict[str, Any], total: int, watchdog: Watchdog
) -> "dict[Any, Evaluation]":
    import mines_agents
    from mines_agents.cli.eval.rescue import FinishedGames
    from mines_agents.plumbing.progress import progress_bar

    results = {}
    finished = FinishedGames(arguments.get("records"), watchdog)
    watchdog.rescue = finished.rescue
    for key, player in players.items():
        with progress_bar(getattr(key, "name", key)) as update:

            def show(done: int) -> None:
                finished.are_in_records = True
                update(done / total, f"{counted(done, 'game')}")

            if isinstance(key, mines_agents.ServedModel):
                key.progress = lambda replies: update(None, f"{replies:,} replies")
            results[key] = mines_agents.evaluate(**player, **arguments, progress=show, observer=finished.add)
    watchdog.rescue = None
    return results


def _report(results: "list[Evaluation]", as_json: bool) -> None:
    from mines_agents.cli.eval import tables
    from mines_agents.evaluation.statistics import summary
    from mines_agents.plumbing.messages import tell
    from mines_agents.plumbing.progress import console

    if as_json:
        print(json.dumps([summary(result) for result in results], indent=2))
    else:
        console().print(tables.title(results[0]), soft_wrap=True)
        console().print(tables.win_table(results))
        adjusted = tables.adjusted_table(results)
        if adjusted:
            console().print(adjusted)
        if results[0].setup.diagnosed:
            console().print(tables.loss_table(results))
    for result in results:
        tell_of_invalid_replies(result.agent, result.invalid_reasons)
        if result.advice:
            tell(f"{result.agent}: {result.advice}")


def _boards(
    board: options.BoardOptions, layouts: Path | None, start: Path | None, games: int | None, usual_games: int
) -> tuple[dict[str, Any], int]:
    """The arguments that tell `evaluate` which games to play, and how many those are."""
    if layouts is None:
        games = usual_games if games is None else games
        arguments = {"config": board.config()} if start is None else _start(board, start)
        return arguments | {"games": games}, games
    if games is not None or start is not None or board.is_given:
        raise options.mistake(
            "--layouts fixes the boards and their number, so it takes no --games, --start or board options"
        )
    from mines_env.files import load_layouts

    loaded = load_layouts(layouts)
    return {"layouts": loaded}, len(loaded)


def _start(board: options.BoardOptions, path: Path) -> dict[str, Any]:
    from mines_env import load_position

    is_named = board._replace(mines=None, first_click=None).is_given
    state, mines = load_position(path, board.config().mines if is_named else board.mines)
    height, width = state.shape
    own = options.BoardOptions(width=width, height=height, mines=mines, first_click=board.first_click).config()
    if is_named and board.config() != own:
        raise options.mistake(f"the position in {path} is on a {own} board, and the options name {board.config()}")
    return {"config": own, "start": state}
