"""`mines benchmark`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from mines_agents.cli import options


def benchmark(
    learner: Annotated[str | None, Option(metavar="MODULE:FUNCTION", help="Your function of one trial.")] = None,
    out: Annotated[Path | None, Option(help="The card's folder. Without --learner, it is only printed.")] = None,
    name: Annotated[str | None, Option(help="What the card calls the learner; by default the folder's name.")] = None,
    task: Annotated[list[str] | None, Option(help="One task to run. Repeat it for more; all five by default.")] = None,
    seeds: Annotated[int, Option(help="Trials of each task. The standard needs five.")] = 5,
    workers: Annotated[int, Option(help="Trials to run at once.")] = 1,
    resume: Annotated[bool, Option("--resume", help="Keep the finished trials in --out.")] = False,
    baselines: Annotated[bool, Option("--baselines", help="Print the scoreboard of the baselines.")] = False,
) -> None:
    """Train and score a learner by the standard protocol, and write its score card."""
    from mines_agents import benchmark as protocol
    from mines_env.plumbing.importing import import_reference, is_reference
    from mines_env.plumbing.progress import printable

    if out is None and (learner or not baselines):
        raise options.mistake("give --learner and --out, or --baselines")
    cards = []
    if out is not None and learner is None:
        cards.append(protocol.load_card(out))
    elif out is not None and learner is not None:
        learn = import_reference(learner) if is_reference(learner) else None
        if not callable(learn):
            raise options.mistake(f"--learner must name a function as module:function, got {learner!r}")
        cards.append(protocol.run(learn, name or out.resolve().name, out, task, seeds, workers=workers, resume=resume))
    tables = [repr(card) for card in cards]
    if baselines:
        tables.append(protocol.scoreboard([*protocol.baselines().values(), *cards]))
    for line in "\n\n".join(tables).split("\n"):
        print(printable(line))
    if learner and cards[0].failures:
        raise Exit(1)
