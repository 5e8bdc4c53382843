"""Words for the user. It imports nothing heavy, so `mines --help` stays quick."""

import sys


def tell(message: str) -> None:
    """Say something that is not the command's result."""
    print(printable(message), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Text whose control characters cannot reach the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def counted(count: int, noun: str) -> str:
    """As in "1 game" and "2,000 games"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
