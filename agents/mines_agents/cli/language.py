"""`mines puzzles` and `mines serve`, for language models."""

import warnings
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from mines_agents.cli import options
from mines_agents.plumbing.messages import counted


@options.with_board
def puzzles(
    board: options.BoardOptions,
    out: Annotated[Path, Option(metavar="FILE.jsonl", help="The file to write. It replaces other puzzles.")],
    count: Annotated[int, Option(min=1, help="The number of puzzles.")] = 1000,
    grade: Annotated[int | None, Option(help="1 (one number) to 5 (a guess); by default equal shares.")] = None,
    seed: Annotated[int, Option(help="Fixes the puzzles.")] = 0,
    split: Annotated[str | None, Option(help="train or test, which share no position; by default both.")] = None,
) -> None:
    """Write positions with exact answers, for language models."""
    from mines_agents import make_puzzles, save_puzzles
    from mines_agents.language.puzzles import PUZZLES
    from mines_agents.plumbing.messages import tell
    from mines_agents.plumbing.progress import progress_bar
    from mines_env.plumbing.files import check_output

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
    tell(f"Wrote {counted(len(rows), 'puzzle')} on {config} to {out}: {grades}.")


@options.with_board
def serve(
    board: options.BoardOptions,
    host: Annotated[str, Option(help="Where to listen. By default only this machine can connect.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="The port.")] = 8000,
    most_games: Annotated[int, Option(help="Clients that may play at once.")] = 64,
    risk_reward: Annotated[float, Option(help="This times a move's excess risk is added to its reward.")] = 0.0,
) -> None:
    """Serve the text game by OpenEnv's protocol, until Ctrl-C."""
    from mines_env.text.serving import make_app

    app = make_app(most_games=most_games, risk_reward=risk_reward, **asdict(board.config()))
    import uvicorn  # It comes with OpenEnv, whose absence the import above explains.

    uvicorn.run(app, host=host, port=port)
