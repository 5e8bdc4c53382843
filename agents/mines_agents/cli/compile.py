"""`mines compile`."""

from typing import Annotated

from typer import Option


def compile(workers: Annotated[int, Option(min=1, help="Processes that compile side by side.")] = 2) -> None:
    """Compile everything now and keep it in the cache, as for a container image or a cluster's node."""
    from concurrent.futures import as_completed

    from mines_agents.cli import options
    from mines_agents.cli.precompile import PARTS, warm
    from mines_agents.plumbing.messages import tell
    from mines_agents.plumbing.processes import new_pool
    from mines_agents.plumbing.progress import progress_bar
    from mines_env.engine.observations import observe

    if hasattr(observe, "stats") and observe.stats.cache_path is None:
        raise options.mistake("no folder for compiled code can be written: set NUMBA_CACHE_DIR to one that can")
    pool = new_pool(min(workers, len(PARTS)), sharing=workers)
    try:
        with progress_bar("Compiling") as update:
            futures = [pool.submit(warm, part) for part in PARTS]
            for done, future in enumerate(as_completed(futures), 1):
                update(done / len(PARTS), f"{future.result()} done")
    finally:
        pool.shutdown(kill_workers=True)
    tell("Everything is compiled for this kind of processor.")
