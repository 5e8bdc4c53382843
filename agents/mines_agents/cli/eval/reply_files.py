"""Which file keeps the replies of `mines eval --model`, when the user names none.

A name does not tell whether the model behind it has changed. So a finished run is never answered from its old replies
unless the user asks, and a new run gets a new file. A small mark beside a file says which run has not finished.
"""

import hashlib
import re
from pathlib import Path

from mines_env.plumbing.atomic import is_stream, write_atomically


def usual_file(model: str, base_url: str, records: Path | None) -> Path:
    if records is not None and not is_stream(records):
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


def mark_as_unfinished(path: Path, run: str) -> None:
    write_atomically(_mark_of(path), _hashed(run).encode())


def remove_mark(path: Path) -> None:
    _mark_of(path).unlink(missing_ok=True)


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
