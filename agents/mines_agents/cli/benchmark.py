"""`mines benchmark`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from mines_agents.cli import options


def benchmark(
    learner: Annotated[str | None, Option(metavar="MODULE:FUNCTION", help="Your function of one trial.")] = None,
    out: Annotated[Path | None, Option(help="The card's folder. Without --learner, it is only printed.")] = None,
    name: Annotated[str | None, Option(help="What the card calls the learner; by default the folder's name.")] = None,
    task: Annotated[list[str] | None, Option(help="One task to run. Repeat it for more; all by default.")] = None,
    seeds: Annotated[int, Option(help="Trials of each task. The standard needs five.")] = 5,
    config: Annotated[str | None, Option(metavar="JSON", help="The learner's settings, for trial.config.")] = None,
    workers: Annotated[int, Option(help="Trials to run at once.")] = 1,
    resume: Annotated[bool, Option("--resume", help="Keep the finished trials in --out.")] = False,
    tuning: Annotated[bool, Option("--tuning", help="Score on other games, which are for choosing settings.")] = False,
    baselines: Annotated[bool, Option("--baselines", help="Print the scoreboard of the baselines.")] = False,
) -> None:
    """Train and score a learner by the standard protocol, and write its score card."""
    from mines_agents import benchmark as protocol
    from mines_agents.plumbing.importing import import_reference, is_reference

    if out is None and (learner or not baselines):
        raise options.mistake("give --learner and --out, or --baselines")
    if tuning and baselines:
        raise options.mistake("--baselines were not scored on the games of --tuning: give only one of the two")
    cards = []
    if out is not None and learner is None:
        cards.append(protocol.load_card(out))
    elif out is not None and learner is not None:
        learn = import_reference(learner) if is_reference(learner) else None
        if not callable(learn):
            raise options.mistake(f"--learner must name a function as module:function, got {learner!r}")
        name = name or out.resolve().name
        settings = None if config is None else _parsed(config)
        card = protocol.run(
            learn, name, out, task, seeds, config=settings, workers=workers, resume=resume, tuning=tuning
        )
        cards.append(card)
    for card in cards:
        print(card)
    if cards and baselines:
        print()
    if baselines:
        print(protocol.scoreboard([*protocol.baselines().values(), *cards]))
    if learner and cards[0].failures:
        raise Exit(1)


def _parsed(config: str) -> dict[str, Any]:
    with suppress(ValueError):
        settings = json.loads(config)
        if isinstance(settings, dict):
            return settings
    raise options.mistake(f'--config must be a JSON object, such as {{"rate": 0.003}}, got {config}')
