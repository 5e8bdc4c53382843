"""What `mines eval` does for a model behind a server.

A name does not tell whether the model behind it has changed. So a finished run is never answered from its old replies
unless the user asks, and a new run gets a new file. A small mark beside a file says which run has not finished.
"""

import hashlib
import json
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

from mines_agents.cli import options
from mines_agents.plumbing.messages import counted

if TYPE_CHECKING:
    from mines_agents.language.server import ServedModel


def usual_file(model: str, base_url: str, records: Path | None) -> Path:
    if records is not None and (records.is_file() or not records.exists()):  # Not beside a pipe.
        return records.with_name(f"{records.stem}-replies.jsonl")
    # Two servers may give one name to different models.
    server = _hashed(base_url.rstrip("/"))[:6]
    return Path(f"replies-{re.sub(r'[^A-Za-z0-9.]+', '-', model)[-80:]}-{server}.jsonl")


def file_for(run: str, usual: Path, resume: bool) -> Path:
    """The file of this run, if it did not finish. Otherwise the newest with `resume`, and a new one without."""
    earlier = _earlier_files(usual)
    for path in earlier.values():
        if is_unfinished(path, run):
            return path
    if resume and earlier:
        return earlier[max(earlier)]
    return usual.with_stem(f"{usual.stem}-{max(earlier) + 1}") if earlier else usual


def is_unfinished(path: Path, run: str) -> bool:
    mark = _mark_of(path)
    return mark.is_file() and mark.read_bytes() == _hashed(run).encode()


def _earlier_files(usual: Path) -> dict[int, Path]:
    """By their numbers."""
    found = {1: usual} if usual.is_file() else {}
    name = re.compile(rf"{re.escape(usual.stem)}-(\d+)\.jsonl")
    for path in usual.parent.glob("*.jsonl"):
        match = name.fullmatch(path.name)
        if match is not None:
            found[int(match[1])] = path
    return found


def _mark_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.unfinished")


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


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
    timeout: Annotated[float | None, Option(help="Seconds to wait for one reply; 600 by default.")] = None
    system: Annotated[str | None, Option(help="A system message to put before each prompt.")] = None
    option: Annotated[
        list[str] | None, Option(metavar="KEY=JSON", help="Any other field of the request. Repeat it for more.")
    ] = None
    prompt: Annotated[
        str | None, Option(metavar="MODULE:NAME", help="Your own prompt: a function of (state, mines).")
    ] = None
    reader: Annotated[
        str | None, Option(metavar="MODULE:NAME", help="Your own way to read a reply: it gives (row, column) or None.")
    ] = None
    picture: Annotated[bool | None, Option("--picture", help="Show the board as a picture, to a vision model.")] = None

    def reading(self) -> dict[str, Any]:
        """The arguments that `LanguageAgent` and `score_puzzles` share."""
        prompt = "mines_env.text:picture_prompt" if self.picture else self.prompt
        return {"prompt": _function("--prompt", prompt), "reader": _function("--reader", self.reader)}

    def question(self) -> str:
        """The options that decide what the model is asked."""
        return repr(self._replace(concurrency=None, timeout=None, reader=None))

    def check(self) -> None:
        named = options.given(**self._asdict())
        if self.model is None and named:
            raise options.mistake(f"--{next(iter(named)).replace('_', '-')} needs --model")
        if self.picture and self.prompt:
            raise options.mistake("give --picture or --prompt, not both")
        if self.model is not None and self.base_url is None:
            raise options.mistake("--model needs --base-url, such as http://localhost:8000/v1; there is no default")


def _function(flag: str, reference: str | None) -> Any:
    from mines_agents.plumbing.importing import import_reference, is_reference

    if reference is None:
        return None
    found = import_reference(reference) if is_reference(reference) else None
    if not callable(found):
        raise options.mistake(f"{flag} must name a function as module:name, got {reference!r:.80}")
    return found


@contextmanager
def serving(served: Served, games: str, records: Path | None, resume: bool) -> Iterator["ServedModel | None"]:
    """The model, if one is named. However the block ends, the user hears what became of its replies.

    `games` describes the games, so that a run that did not finish is known again.
    """
    if served.model is None or served.base_url is None:
        yield None
        return
    from mines_agents import ServedModel
    from mines_env.plumbing.files import is_same_file, write_atomically

    run = served.question() + games
    path = served.replies
    if path is None:
        path = file_for(run, usual_file(served.model, served.base_url, records), resume)
    if records is not None and is_same_file(path, records):
        raise options.mistake(f"--replies and --records must be two files, got {path} for both")
    names = ("concurrency", "temperature", "max_tokens", "timeout", "system")
    settings = options.given(**{name: getattr(served, name) for name in names})
    model = ServedModel(served.model, served.base_url, replies=path, options=_fields(served.option or []), **settings)
    was_unfinished = is_unfinished(path, run)
    if served.replies is None:
        write_atomically(_mark_of(path), _hashed(run).encode())
    is_finished = False
    try:
        yield model
        is_finished = True
    finally:
        if served.replies is None and (is_finished or not (was_unfinished or model.received)):
            _mark_of(path).unlink(missing_ok=True)
        _tell_of_replies(model, path, is_finished)


def _tell_of_replies(model: "ServedModel", path: Path, is_finished: bool) -> None:
    from mines_agents.plumbing.messages import tell

    if model.reused:
        tell(f"{model.reused:,} replies were reused from {path}.")
    if model.received and is_finished:
        tell(f"The replies are kept in {path}. To score them again, add: --replies {shlex.quote(str(path))}")
    elif model.received:
        tell(f"The replies are kept in {path}. The same command goes on from them.")
    if model.cut_off:
        tell(f"{model.cut_off:,} replies were cut off by the limit on tokens, and are invalid: see --max-tokens.")
    if model.only_thought:
        tell(f"{model.only_thought:,} replies were only a thought, and count only if a declared answer ends it.")
    if model.unparsed:
        tell(f"The server could not parse {model.unparsed:,} of the model's replies, so they count as naming no cell.")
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
    from mines_agents.plumbing.messages import tell

    words = {
        "no_cell": "named no cell",
        "cut_off": "were cut off",
        "only_thought": "were only a thought",
        "off_board": "named a cell off the board",
        "open": "named an open cell",
    }
    counts = [f"{count:,} {words[why]}" for why, count in (reasons or {}).items() if count]
    if counts:
        tell(f"Of the invalid replies of {name}, {', '.join(counts)}.")


def score_on_puzzles(model: "ServedModel", path: Path, reading: dict[str, Any], as_json: bool) -> None:
    from mines_agents import load_puzzles, score_puzzles
    from mines_agents.cli.eval.tables import puzzle_table
    from mines_agents.plumbing.messages import printable, tell
    from mines_agents.plumbing.progress import console, progress_bar

    puzzles = load_puzzles(path)
    with progress_bar(model.name) as update:
        model.progress = lambda done: update(done / len(puzzles), f"{done:,} replies")
        scores = score_puzzles(model, puzzles, **reading)
    if as_json:
        print(json.dumps([{"agent": model.name} | score._asdict() for score in scores], indent=2))
    else:
        console().print(printable(f"{model.name} on {counted(len(puzzles), 'puzzle')} from {path}"), soft_wrap=True)
        console().print(puzzle_table(scores))
    tell_of_invalid_replies(model.name, scores[-1].invalid_reasons)
    refused = scores[-1].refused
    if refused:
        tell(f"{model.name} refused {counted(refused, 'puzzle')}. A refusal counts as wrong, and --resume asks again.")
