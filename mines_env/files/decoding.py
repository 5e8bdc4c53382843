"""Text as editors and spreadsheets save it."""

import chardet

from mines_env.plumbing.checks import InputError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def encoding_of(content: bytes) -> str:
    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)["encoding"]
    if found is None:
        raise InputError("this is not text in UTF-8, UTF-16 or Windows-1252")
    return found


def decode_text(content: bytes) -> str:
    return content.decode(encoding_of(content), errors="replace")
