"""Which folder a run may be written to, and writing one that has no checkpoint. Nothing here needs PyTorch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from mines_agents.networks.storage import load_tensors
from mines_agents.plumbing.signals import uninterrupted
from mines_agents.run_folders.recipe import CHECKPOINT_FILE, CURVE_FILE, RECIPE_FILE, WEIGHTS_FILE, Recipe, load_recipe
from mines_env.plumbing.checks import InputError
from mines_env.plumbing.files import (
    FileType,
    beginning_with,
    check_output,
    check_writable,
    delete_partials_of,
    has_content,
    lock_beside,
    opened_by,
    write_atomically,
)

Writer = Callable[[Path], None]

_RUN_FILES = {
    CHECKPOINT_FILE: FileType("a run's checkpoint", opened_by(load_tensors)),
    WEIGHTS_FILE: FileType("a run's weights", opened_by(load_tensors)),
    RECIPE_FILE: FileType("a run's recipe", opened_by(lambda path: load_recipe(path.parent))),
    CURVE_FILE: FileType("a run's curve", beginning_with(rb"steps,seconds,")),
}


def check_new_run(folder: Path, overwrite: bool) -> None:
    """Refuse to replace a run without `overwrite`, and a user's own file of the same name even with it."""
    holds_run = any(has_content(folder / name) and kind.recognises(folder / name) for name, kind in _RUN_FILES.items())
    if not holds_run:
        for name, kind in _RUN_FILES.items():
            check_output(folder / name, kind)
    elif not overwrite:
        raise InputError(
            f"{folder} already holds a run: go on with --resume, replace it with --overwrite, or pick another. "
            "In Python, those are resume=True and overwrite=True"
        )


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other trainers out of it."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a run needs a folder")
    folder.mkdir(parents=True, exist_ok=True)
    check_writable(folder / CHECKPOINT_FILE)
    try:
        lock = filelock.FileLock(lock_beside(folder / CHECKPOINT_FILE)).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another process is training in {folder}") from None
    with lock:
        for name in _RUN_FILES:
            delete_partials_of(folder / name)
        yield


def writers_of(recipe: Recipe, write_weights: Writer) -> dict[str, Writer]:
    """What writes each of a run's files, but for its checkpoint."""
    return {
        WEIGHTS_FILE: write_weights,
        CURVE_FILE: lambda path: write_atomically(path, recipe.curve_csv().encode()),
        RECIPE_FILE: lambda path: write_atomically(path, recipe.to_json().encode()),
    }


def save_folder(folder: Path, recipe: Recipe, write_weights: Writer, overwrite: bool) -> None:
    with claim(folder), uninterrupted():
        check_new_run(folder, overwrite)
        for name, write in writers_of(recipe, write_weights).items():
            write(folder / name)
        (folder / CHECKPOINT_FILE).unlink(missing_ok=True)  # That of a replaced run would bring that run back.
