"""The part of `mines eval` that scores a model behind a server."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Option

from mines_agents.cli import options
from mines_agents.cli.stopping import Stop

if TYPE_CHECKING:
    from mines_agents.language.server import ServedModel


class Served(NamedTuple):
    """The options that name a model."""

    model: Annotated[str | None, Option(metavar="NAME", help="A language model on the server at --base-url.")] = None
    base_url: Annotated[
        str | None, Option(metavar="URL", help="An OpenAI-compatible server. Any key comes from OPENAI_API_KEY.")
    ] = None
    puzzles: Annotated[Path | None, Option(help="Score --model on this file of puzzles, and not on games.")] = None
    replies: Annotated[Path | None, Option(help="Keep the model's replies in this file, and reuse those in it.")] = None
    concurrency: Annotated[int | None, Option(help="Requests at a time; 8 by default.")] = None
    temperature: Annotated[float | None, Option(help="The model's; by default the server's own.")] = None
    max_tokens: Annotated[int | None, Option(help="The most in a reply; by default the server's limit.")] = None

    def check(self) -> None:
        if self.model is None and (named := options.given(**self._asdict())):
            raise options.mistake(f"--{next(iter(named)).replace('_', '-')} needs --model")
        if self.model is not None and self.base_url is None:
            raise options.mistake("--model needs --base-url, such as http://localhost:8000/v1; there is no default")


@contextmanager
def serving(served: Served, records: Path | None, stop: Stop) -> Iterator["ServedModel | None"]:
    """The model, if one is named. However the block ends, the user hears what became of its replies."""
    if served.model is None or served.base_url is None:
        yield None
        return
    from mines_agents import ServedModel
    from mines_agents.progress import tell

    path = served.replies or _usual_file(served.model, served.base_url, records)
    settings = options.given(
        concurrency=served.concurrency, temperature=served.temperature, max_tokens=served.max_tokens
    )
    model = ServedModel(served.model, served.base_url, replies=path, **settings)
    stop.waits_for_command = True  # Requests that are under way are paid for.
    try:
        yield model
    finally:
        if model.reused:
            tell(f"{model.reused:,} replies were reused from {path}. If the model has changed, delete that file.")
        if model.received:
            tell(f"The replies are kept in {path}. The same command goes on from them.")
        if model.cut_off:
            tell(f"{model.cut_off:,} replies hit the limit on tokens, and were read as they stood: see --max-tokens.")


def _usual_file(model: str, base_url: str, records: Path | None) -> Path:
    from mines_env.shared.atomic import is_stream

    if records is not None and not is_stream(records):
        return records.with_name(f"{records.stem}-replies.jsonl")
    # Two servers may give one name to different models.
    server = hashlib.sha256(base_url.rstrip("/").encode(errors="replace")).hexdigest()[:6]
    return Path(f"replies-{re.sub(r'[^A-Za-z0-9.]+', '-', model)[-80:]}-{server}.jsonl")


def score_on_puzzles(model: "ServedModel", path: Path, as_json: bool) -> None:
    from mines_agents import ModelError, load_puzzles, score_puzzles
    from mines_agents.cli.tables import puzzle_table
    from mines_agents.progress import console, printable, progress_bar, tell

    puzzles = load_puzzles(path)
    with progress_bar(model.name) as update:
        model.progress = lambda done: update(done / len(puzzles), f"{done:,} replies")
        scores = score_puzzles(model, puzzles)
    if not scores[-1].puzzles:
        raise ModelError(f"{model.name} refused all {len(puzzles):,} puzzles")
    if as_json:
        print(json.dumps([{"agent": model.name} | score._asdict() for score in scores], indent=2))
    else:
        console().print(printable(f"{model.name} on {len(puzzles):,} puzzles from {path}"), soft_wrap=True)
        console().print(puzzle_table(scores))
    if refused := scores[-1].refused:
        tell(f"{model.name} refused {refused:,} puzzles, which are left out. The same command asks those again.")
