"""Text as editors and spreadsheets save it."""

import codecs
import os
import re
from pathlib import Path

from mines_env._support.checks import InputError

MOST_BYTES = 16 * 2**20

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_limited(path: str | os.PathLike[str]) -> bytes:
    with Path(path).open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InputError("the file is over 16 MB, and no board needs that much")
    return content


def decode_text(content: bytes) -> str:
    """UTF-8, 16 or 32 by its byte-order mark, UTF-16 by its zero bytes, and otherwise UTF-8 or Windows-1252."""
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return content.decode(encoding, errors="replace")
    even_zeros, odd_zeros = content[:400:2].count(0), content[1:400:2].count(0)
    if 4 * max(even_zeros, odd_zeros) > len(content[:400]):
        return content.decode("utf-16-be" if even_zeros > odd_zeros else "utf-16-le", errors="replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")


def numbered_lines(content: bytes) -> list[tuple[int, str]]:
    """The lines that are not empty, each with its number from 1."""
    text = decode_text(content).rstrip("\x1a").replace("\u00a0", " ")  # DOS's end mark; a space from a web page.
    return [(number, line) for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1) if line]
