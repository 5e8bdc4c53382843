"""`mines train`."""

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from mines_agents.cli import options
from mines_agents.plumbing.messages import counted
from mines_agents.run_folders.methods import METHODS

if TYPE_CHECKING:
    from mines_agents.run_folders.recipe import Recipe
    from mines_env.config import Configuration

_METHODS = " or ".join(f"{name} ({method.learns_from})" for name, method in METHODS.items())


@options.with_board
def train(
    context: Context,
    board: options.BoardOptions,
    out: Annotated[Path, Option(help="The run folder to write.")],
    minutes: Annotated[float | None, Option(help="The budget in time; 5 by default.")] = None,
    steps: Annotated[int | None, Option(help="The budget in moves, which makes a run repeatable.")] = None,
    method: Annotated[str | None, Option(help=f"{_METHODS}; ppo by default, or dqn if --from learned by it.")] = None,
    network: Annotated[str | None, Option(help="graph (the default), conv, or your own as module:name.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in --out. A budget is the new total.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in --out.")] = False,
    start_from: Annotated[
        str | None, Option("--from", help="Train further: ppo, dqn, imitation, a run folder or a .zip.")
    ] = None,
    may_weaken: Annotated[bool, Option("--may-weaken", help="Allow a --from that would weaken the network.")] = False,
    boards: Annotated[
        str | None, Option(help="Boards in place of the default curriculum, as 8x8/13,16x16/40/opening.")
    ] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="NAME=NUMBER", help="Change a setting, as learning_rate=0.001.")
    ] = None,
    rounds: Annotated[int | None, Option(help="The graph network's depth; 12, or 6 for imitation.")] = None,
    channels: Annotated[int | None, Option(help="Its width; 16, or 32 for imitation.")] = None,
    blocks: Annotated[int | None, Option(help="Sets of weights that the rounds take in turn; 2 by default.")] = None,
    last_rounds: Annotated[int | None, Option(help="Last exchanges among unopened cells; 1 by default.")] = None,
    tensorboard: Annotated[bool, Option("--tensorboard", help="Log to the folder tensorboard in --out.")] = False,
    device: Annotated[str | None, Option(help="The PyTorch device; cpu by default.")] = None,
    threads: Annotated[int | None, Option(help="PyTorch's threads; 1 by default.")] = None,
    seed: Annotated[int | None, Option(help="Fixes the initial weights and the games; 0 by default.")] = None,
) -> None:
    """Train a network, and write a run folder. Ctrl-C saves."""
    import mines_agents
    from mines_agents.plumbing.messages import tell
    from mines_agents.plumbing.progress import progress_bar

    if resume and overwrite:
        raise options.mistake("give --resume or --overwrite, not both")
    config = board.config() if board.is_given or not (resume or start_from) else None
    plan = options.given(
        method=method, seed=seed, settings=_settings(changes), boards=_boards(boards, board.first_click)
    )
    plan |= options.given(rounds=rounds, channels=channels, blocks=blocks, last_rounds=last_rounds)
    command = shlex.join(["mines", *context.obj.arguments])
    running = options.given(minutes=minutes, steps=steps, device=device, threads=threads, command=command)
    running |= {"tensorboard": tensorboard, "network": network}
    begun = False
    try:
        with progress_bar("Training") as update:

            def show(recipe: "Recipe") -> None:
                nonlocal begun
                if not begun:
                    begun = True
                    for line in _plan_lines(recipe):
                        tell(line)
                update(recipe.progress, _status(recipe))

            if resume:
                _refuse_changes(out, plan | options.given(board=config), start_from)
                recipe = mines_agents.resume(out, observer=show, **running)
            else:
                recipe = mines_agents.train(
                    out,
                    config,
                    start_from=start_from,
                    may_weaken=may_weaken,
                    overwrite=overwrite,
                    observer=show,
                    **plan,
                    **running,
                )
    except KeyboardInterrupt:
        if begun:
            going_on = ["mines", "train", "--out", str(out), "--resume", *_naming(network)]
            tell(f"The last checkpoint is saved. Go on with: {shlex.join(going_on)}")
        raise
    if not begun:
        tell("This run has spent its budget. To train on, give a larger total with --minutes or --steps.")
    tell(f"Done: {_status(recipe)}. Score it with: {_scoring_command(out, recipe, network)}")


def _naming(network: str | None) -> list[str]:
    """A run folder knows a built-in network by itself."""
    return ["--network", network] if network and ":" in network else []


def _scoring_command(out: Path, recipe: "Recipe", network: str | None) -> str:
    from mines_agents.baselines.names import AGENT_NAMES

    trained_on = recipe.curriculum
    board = options.BoardOptions.naming(recipe.board or trained_on[-1])
    if recipe.board not in trained_on and not board._replace(first_click=None).is_given:
        board = options.BoardOptions.naming(trained_on[-1])  # Only --boards named any.
    agent = f"./{out}" if str(out) in AGENT_NAMES else str(out)
    return shlex.join(["mines", "eval", "--agent", agent, *_naming(network), *board.words()])


def _settings(changes: list[str] | None) -> dict[str, float] | None:
    settings: dict[str, float] = {}
    for change in changes or ():
        name, _, number = change.partition("=")
        if name in settings:
            options.warn(f"--set gives {name} more than once, and only the last counts")
        try:
            settings[name] = int(number) if number.isdecimal() else float(number)
        except ValueError:
            raise options.mistake(f"--set must be NAME=NUMBER, as in learning_rate=0.001, got {change!r}") from None
    return settings or None


def _boards(text: str | None, first_click: str | None) -> "list[Configuration] | None":
    from mines_env.config import Configuration

    if text is None:
        return None
    matches = [re.fullmatch(r"\s*(\d+)x(\d+)/(\d+)(?:/(\w+))?\s*", part) for part in text.split(",")]
    if not all(matches):
        raise options.mistake(
            f"--boards must list WIDTHxHEIGHT/MINES[/RULE], as in 8x8/13,16x16/40/opening, got {text!r}"
        )
    return [
        Configuration(
            width=int(match[1]),
            height=int(match[2]),
            mines=int(match[3]),
            first_click=match[4] or first_click or "safe",
        )
        for match in matches
        if match
    ]


def _refuse_changes(out: Path, asked: dict[str, Any], start_from: str | None) -> None:
    """Repeating a run's own options with --resume is fine. Changing them is not."""
    from mines_agents.baselines.names import network_folder
    from mines_agents.run_folders.recipe import load_recipe
    from mines_env.plumbing.checks import needs_extra

    with needs_extra("train", "mines train"):
        from mines_agents.run_folders.checkpoints import load_checkpoint
    recipe = load_checkpoint(out)[0]
    # The name is enough: what it names may have been trained on or replaced since.
    if start_from is not None and start_from != recipe.parent_name:
        folder = network_folder(start_from)
        if folder is None or load_recipe(folder) != recipe.started_from:
            raise options.mistake(
                f"--resume cannot start from {start_from}, as this run did not: use --from and a new --out"
            )
    stored = (
        vars(recipe)
        | recipe.settings
        | recipe.settings.get("rewards", {})
        | recipe.architecture
        | {"boards": recipe.curriculum}
    )
    for name, value in (asked | asked.get("settings", {})).items():
        if name != "settings" and value != stored.get(name):
            raise options.mistake(
                f"--resume cannot change {name} from {stored.get(name)!r} to {value!r}: use --from and a new --out"
            )


def _plan_lines(recipe: "Recipe") -> list[str]:
    budget = counted(recipe.steps, "step") if recipe.steps else f"{recipe.minutes:g} minutes"
    boards = ", ".join(map(_board_name, recipe.curriculum))
    return [
        f"Training by {recipe.method}, from {recipe.learned_from}, for {recipe.board}: {budget}.",
        f"Curriculum: {boards}",
    ]


def _board_name(board: "Configuration") -> str:
    return str(board) if board.first_click == "safe" else f"{board}/{board.first_click}"


def _status(recipe: "Recipe") -> str:
    from mines_agents.run_folders.recipe import status_of

    return status_of(recipe.steps_done, recipe.curve)
