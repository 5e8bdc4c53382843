"""Puzzles a second, and how the time to read a reply grows with its length."""

from collections.abc import Iterator

from benchmarks.solver import timed
from benchmarks.tables import print_table
from mines_agents import make_puzzles
from mines_env import Configuration
from mines_env.solver.deduction import GRADES
from mines_env.text import read_move

BEGINNER = Configuration.from_level("beginner")
PIECES = [
    "Row 3, column 4 is a mine, so I might open (2, 7) next. ",
    "\\boxed{",
    '{"move": ',
    "<answer>",
    "<think></think>",
    "(",
    "1 ",
    "open ",
    "row ",
    "Action: ",
    "<|channel|>analysis",
]


def puzzles() -> Iterator[list[str]]:
    make_puzzles(BEGINNER, 5, grade=2)  # Compiles all that the others need.
    for grade in (None, *GRADES):
        yield [str(grade or "All"), f"{1000 / timed(make_puzzles, BEGINNER, 1000, 0, grade)[0]:,.0f}"]


def replies() -> Iterator[list[str]]:
    for piece in PIECES:
        short, long = (timed(read_move, piece * (size // len(piece)))[0] for size in (1_250_000, 5_000_000))
        yield [f"`{piece.strip()}`", f"{long / 5:.2f}", f"{long / short:.1f}x"]


if __name__ == "__main__":
    print_table("1,000 puzzles on Beginner", ["Grade", "Beginner puzzles made in one second"], puzzles())
    print_table("Replies", ["Repeated", "Seconds a megabyte", "At four times the length"], replies())
