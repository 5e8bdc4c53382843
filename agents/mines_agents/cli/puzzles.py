"""`mines puzzles`."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Option

from mines_agents.cli import options


@options.with_board
def puzzles(
    board: options.Board,
    out: Annotated[Path, Option(metavar="FILE.jsonl", help="The file to write. It replaces other puzzles.")],
    count: Annotated[int, Option(min=1, help="The number of puzzles.")] = 1000,
    grade: Annotated[int | None, Option(help="1 (one number) to 5 (a guess); by default equal shares.")] = None,
    seed: Annotated[int, Option(help="Fixes the puzzles.")] = 0,
    split: Annotated[str | None, Option(help="train or test, which share no position; by default both.")] = None,
) -> None:
    """Write positions with exact answers, for language models."""
    from mines_agents import make_puzzles, save_puzzles
    from mines_agents.language.puzzle_files import PUZZLES
    from mines_env.plumbing.outputs import check_output
    from mines_env.plumbing.progress import progress_bar, tell

    config = board.config()
    check_output(out, PUZZLES)
    with progress_bar("puzzles") as update, warnings.catch_warnings(record=True) as heard:
        rows = make_puzzles(
            config, count, seed, grade, split=split, progress=lambda done: update(done / count, f"{done:,} found")
        )
    save_puzzles(out, rows)
    for warning in heard:
        tell(f"{warning.message}.")
    counts = Counter(row["grade"] for row in rows)
    grades = ", ".join(f"{counts[own]:,} of grade {own}" for own in sorted(counts))
    tell(f"Wrote {len(rows):,} puzzles on {config} to {out}: {grades}.")
