"""`mines analyze` and `mines explain`, which show the risks of one position."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mines_agents.cli import options

if TYPE_CHECKING:
    from mines_agents.evaluation.results import Evaluation
    from mines_agents.viewer.analysis import Analysis, Point


def analyze(
    file: Annotated[Path, Argument(help="A position: a .mine file or a text grid.")],
    mines: Annotated[int | None, Option(help="The board's mine count, if the file has no header.")] = None,
    as_json: options.Json = False,
    png: Annotated[Path | None, Option(help="Also write the board to this PNG file.")] = None,
    effort: options.EffortOption = None,
    first_click: options.FirstClick = None,
) -> None:
    """Show a position's certain cells, its probabilities and the solver's move."""
    import mines_agents
    from mines_env import load_position
    from mines_env.plumbing.files import PNG, check_output

    state, mines = load_position(file, mines)
    if png is not None:
        check_output(png, PNG, [file])
    analysis = mines_agents.analyze(state, mines, **options.given(effort=effort, first_click=first_click))
    if png is not None:
        from mines_agents.viewer.pictures import save_analysis

        save_analysis(png, analysis)
    if as_json:
        print(json.dumps(_as_json(analysis, mines)))
    else:
        from mines_agents.viewer.terminal.boards import print_analysis

        print_analysis(analysis)


def _as_json(analysis: "Analysis", mines: int) -> dict[str, Any]:
    def point(cell: "Point | None") -> dict[str, int] | None:
        return None if cell is None else {"x": cell[0], "y": cell[1]}

    return {
        "probabilities": analysis.probabilities.tolist(),
        "best_move": point(analysis.best_move),
        "safest": point(analysis.safest),
        "reason": analysis.reason,
        "safe_cells": [point(cell) for cell in analysis.cells_with(0)],
        "mine_cells": [point(cell) for cell in analysis.cells_with(1)],
        "mines": mines,
    }


def explain(
    records: Annotated[Path, Argument(help="A file of records, from mines eval --records.")],
    png: Annotated[Path | None, Option(help="The picture to write.")] = None,
    html: Annotated[Path | None, Option(help="A page to write, on which to step through the game.")] = None,
    seed: Annotated[int | None, Option(help="The row's seed; by default that of the first lost game.")] = None,
    agent: Annotated[str | None, Option(help="The row's agent, if the file holds several.")] = None,
    policy: Annotated[str | None, Option(help="The network to show; by default the one that played, if any.")] = None,
    network: options.NetworkOption = None,
    layouts: Annotated[Path | None, Option(help="The folder of board files, if the games were played on one.")] = None,
) -> None:
    """Draw the position in which a recorded game was lost: the true risks, beside a network's policy."""
    from mines_agents import load_records, replay
    from mines_agents.plumbing.messages import printable
    from mines_agents.viewer.pictures import save_move
    from mines_agents.viewer.scenes import caption_of_ending, caption_of_move
    from mines_agents.viewer.showing import replay_of
    from mines_env.files import load_layouts
    from mines_env.plumbing.files import HTML, PNG, check_output

    if png is None and html is None:
        raise options.mistake("give --png or --html: the file to write")
    if png is not None:
        check_output(png, PNG, [records, html])
    if html is not None:
        check_output(html, HTML, [records])
    results = load_records(records)
    given = None if layouts is None else load_layouts(layouts)
    result, index = _row(results, _recorded_name(agent, results), seed)
    record = result.records[index]
    game = result.game(index, given)
    config = result.config or game.config
    for action in record.moves[:-1].tolist():
        y, x = divmod(action, config.width)
        game.open(x, y)
    (turn,) = replay(game, record.moves[-1:])
    if not turn.verdict:
        raise options.mistake(
            f"the game with seed {result.seeds[index]} does not replay to a loss: is its board another?"
        )

    caption = caption_of_move(turn, len(record.moves), len(record.moves))
    shown = _network(result, policy, network)
    if html is not None:
        replay_of(result, index, shown, given, at_the_loss=True).save(html)
    if png is not None:
        chances = None if shown is None else shown.policy(turn.state[None], config)[0]
        ending = caption_of_ending(game.status, len(record.moves), turn.verdict)
        save_move(png, turn, ending, chances, policy_name=printable(policy or result.agent))
    print(f"{printable(result.agent)}, seed {result.seeds[index]}. {caption}")


def _recorded_name(agent: str | None, results: "list[Evaluation]") -> str | None:
    """An agent given as module:name is recorded under its own `name`, if it has one."""
    from mines_agents import load_agent
    from mines_agents.cli.agents import shown_name
    from mines_agents.plumbing.importing import is_reference

    if agent is None or not is_reference(agent) or any(result.agent == agent for result in results):
        return agent
    return shown_name(agent, load_agent(agent))


def _row(results: "list[Evaluation]", agent: str | None, seed: int | None) -> "tuple[Evaluation, int]":
    found = []
    for result in results:
        wanted = ~(result.won | result.truncated) if seed is None else result.seeds.astype(object) == seed
        if agent in (None, result.agent) and wanted.any():
            found.append((result, int(wanted.argmax())))
    if not found:
        what = "game that was lost on a mine" if seed is None else f"game with seed {seed}"
        raise options.mistake(f"the records hold no {what}" + ("" if agent is None else f" by {agent!r}"))
    if len(found) > 1:
        listed = "; ".join(f"{result.agent!r} on {result.config or 'given layouts'}" for result, _ in found)
        raise options.mistake(f"several evaluations fit ({listed}): give --agent, or save one of them to its own file")
    result, index = found[0]
    if result.won[index] or result.truncated[index]:
        raise options.mistake(f"the game with seed {seed} was {'won' if result.won[index] else 'truncated'}")
    return result, index


def _network(result: "Evaluation", policy: str | None, own: str | None) -> Any:
    from mines_agents.agent import has_method
    from mines_agents.cli.agents import load_network
    from mines_agents.plumbing.messages import tell
    from mines_agents.viewer.showing import network_that_played

    if policy is not None:
        network = load_network(policy, own)
        if not has_method(network, "policy") or not has_method(network, "act"):
            raise options.mistake(f"--policy needs an agent with policy(states, config), and {policy} has none")
        return network
    if not result.setup.weights_hash or result.setup.by_replies:
        return None
    network = network_that_played(result, own)
    if network is None:
        tell(
            f"The policy of {result.agent} is not shown: no shipped network or run folder of that name has its "
            "weights. Give its folder as --policy. A network of your own needs --network."
        )
    return network
