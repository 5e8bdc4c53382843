"""The part of `mines eval` that scores a model behind a server."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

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
    strict: Annotated[bool | None, Option("--strict", help="Read only an answer that the reply declares.")] = None
    timeout: Annotated[float | None, Option(help="Seconds to wait for one reply; 600 by default.")] = None
    system: Annotated[str | None, Option(help="A system message to put before each prompt.")] = None
    option: Annotated[
        list[str] | None, Option(metavar="KEY=JSON", help="Any other field of the request. Repeat it for more.")
    ] = None
    prompt: Annotated[
        str | None, Option(metavar="MODULE:NAME", help="Your own prompt: a function of (state, mines).")
    ] = None
    picture: Annotated[bool | None, Option("--picture", help="Show the board as a picture, to a vision model.")] = None

    def reading(self) -> dict[str, Any]:
        """The arguments that `LanguageAgent` and `score_puzzles` share."""
        from mines_agents.importing import import_reference

        reference = "mines_env.text:picture_prompt" if self.picture else self.prompt
        prompt = None if reference is None else import_reference(reference)
        if reference is not None and not callable(prompt):
            raise options.mistake(f"--prompt must name a function of (state, mines), got {prompt!r:.80}")
        return {"strict": bool(self.strict), "prompt": prompt}

    def check(self) -> None:
        if self.model is None and (named := options.given(**self._asdict())):
            raise options.mistake(f"--{next(iter(named)).replace('_', '-')} needs --model")
        if self.picture and self.prompt:
            raise options.mistake("give --picture or --prompt, not both")
        if self.prompt is not None and ":" not in self.prompt:
            raise options.mistake(f"--prompt must name a function as module:name, got {self.prompt!r:.80}")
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
    names = ("concurrency", "temperature", "max_tokens", "timeout", "system")
    settings = options.given(**{name: getattr(served, name) for name in names})
    model = ServedModel(served.model, served.base_url, replies=path, options=_fields(served.option or []), **settings)
    stop.waits_for_command = True  # Requests that are under way are paid for.
    try:
        yield model
    finally:
        if model.reused:
            tell(f"{model.reused:,} replies were reused from {path}. If the model has changed, delete that file.")
        if model.received:
            tell(f"The replies are kept in {path}. The same command goes on from them.")
        if model.cut_off:
            fate = "are invalid" if served.strict else "count only if they declare an answer"
            tell(f"{model.cut_off:,} replies were cut off by the limit on tokens, and {fate}: see --max-tokens.")
        if model.only_thought:
            tell(f"{model.only_thought:,} replies were only a thought, and count only if a declared answer ends it.")
        if any(model.usage):
            tell("The server reported {:,} input tokens and {:,} output tokens.".format(*model.usage))


def _fields(given: list[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, _, value in (one.partition("=") for one in given):
        if name in fields:
            options.warn(f"--option gives {name} more than once, and only the last counts")
        if not (name and value):
            raise options.mistake("--option must be KEY=JSON, as in top_p=0.9")
        try:
            fields[name] = json.loads(value, parse_constant=str)
        except ValueError:
            if not re.fullmatch(r"[\w.-]+", value):
                raise options.mistake(f"--option must be KEY=JSON, and the value of {name} is not JSON") from None
            fields[name] = value  # A shell takes the quotes off a word.
    return fields


def tell_of_invalid_replies(name: str, reasons: dict[str, int] | None) -> None:
    from mines_agents.progress import tell

    words = {
        "no_cell": "named no cell",
        "cut_off": "were cut off",
        "only_thought": "were only a thought",
        "off_board": "named a cell off the board",
        "open": "named an open cell",
    }
    if counts := [f"{count:,} {words[why]}" for why, count in (reasons or {}).items() if count]:
        tell(f"Of the invalid replies of {name}, {', '.join(counts)}.")


def _usual_file(model: str, base_url: str, records: Path | None) -> Path:
    from mines_env.shared.atomic import is_stream

    if records is not None and not is_stream(records):
        return records.with_name(f"{records.stem}-replies.jsonl")
    # Two servers may give one name to different models.
    server = hashlib.sha256(base_url.rstrip("/").encode(errors="replace")).hexdigest()[:6]
    return Path(f"replies-{re.sub(r'[^A-Za-z0-9.]+', '-', model)[-80:]}-{server}.jsonl")


def score_on_puzzles(model: "ServedModel", path: Path, reading: dict[str, Any], as_json: bool) -> None:
    from mines_agents import ModelError, load_puzzles, score_puzzles
    from mines_agents.cli.tables import puzzle_table
    from mines_agents.progress import console, printable, progress_bar, tell

    puzzles = load_puzzles(path)
    with progress_bar(model.name) as update:
        model.progress = lambda done: update(done / len(puzzles), f"{done:,} replies")
        scores = score_puzzles(model, puzzles, **reading)
    if not scores[-1].puzzles:
        raise ModelError(f"{model.name} refused all {len(puzzles):,} puzzles")
    if as_json:
        print(json.dumps([{"agent": model.name} | score._asdict() for score in scores], indent=2))
    else:
        console().print(printable(f"{model.name} on {len(puzzles):,} puzzles from {path}"), soft_wrap=True)
        console().print(puzzle_table(scores))
    tell_of_invalid_replies(model.name, scores[-1].invalid_reasons)
    if refused := scores[-1].refused:
        tell(f"{model.name} refused {refused:,} puzzles, which are left out. The same command asks those again.")
