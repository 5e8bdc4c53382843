"""`mines compile`."""

from typing import Annotated

from typer import Option


def compile(workers: Annotated[int, Option(min=1, help="Processes that compile side by side.")] = 2) -> None:
    """Compile everything now and keep it in the cache, as for a container image or a cluster's node."""
    import multiprocessing

    from mines_agents.cli import options
    from mines_agents.cli.warming import PARTS, warm
    from mines_agents.progress import progress_bar, tell
    from mines_env.engine.stepping import step_single

    if hasattr(step_single, "stats") and step_single.stats.cache_path is None:
        raise options.mistake("no folder for compiled code can be written: set NUMBA_CACHE_DIR to one that can")
    with (
        progress_bar("Compiling") as update,
        multiprocessing.get_context("spawn").Pool(min(workers, len(PARTS))) as pool,
    ):
        for done, part in enumerate(pool.imap_unordered(warm, PARTS), 1):
            update(done / len(PARTS), f"{part} done")
    tell("Everything is compiled for this kind of processor.")
