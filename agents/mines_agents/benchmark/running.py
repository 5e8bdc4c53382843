"""`run`: every trial of a learner, on one core or several, with the card saved after each."""

import hashlib
import inspect
import os
import pickle
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import closing, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import filelock

from mines_agents.benchmark.cards import CARD_FILE, Card, Outcome, load_card
from mines_agents.benchmark.tasks import SEEDS, VERSION, Task, checked_tasks
from mines_agents.benchmark.trial import Trial, outcome_of
from mines_agents.scoring.shipping import Parcel, pack
from mines_env.plumbing.atomic import lock_beside
from mines_env.plumbing.checks import InputError, check_integer
from mines_env.plumbing.processes import new_pool
from mines_env.plumbing.progress import progress_bar
from mines_env.version import __version__

Learn = Callable[[Trial], Any]
Outcomes = Iterator[tuple[Task, int, Outcome]]

_PACKAGES = ("gymnasium", "jax", "numba", "numpy", "sb3-contrib", "stable-baselines3", "torch")


def run(
    learn: Learn,
    name: str,
    out: str | os.PathLike[str],
    tasks: Sequence[str | Task] | None = None,
    seeds: int = SEEDS,
    *,
    workers: int = 1,
    resume: bool = False,
) -> Card:
    """Run a learner on each task with each seed, and score it.

    Args:
        learn: A function of one `Trial`. It makes its environments from that, calls `trial.follow`, and trains.
        name: What the card calls the learner.
        out: The card's folder. It is saved after each trial.
        tasks: Names, or a `Task` of your own; all five by default.
        seeds: Trials of each task. The standard needs five.
        workers: Trials to run at once, each in a process of its own.
        resume: Keep the trials that `out` holds, and run only those that are missing or have failed.

    Returns:
        The card. A trial that fails gives a warning and is listed in `card.failures`, and the others go on.
    """
    if not callable(learn):
        raise TypeError(f"learn must be a function of one trial, got {learn!r}")
    if not isinstance(name, str):
        raise TypeError(f"name must be a string, got {name!r}")
    seeds = check_integer("seeds", seeds, 1, 1000)
    workers = check_integer("workers", workers, 1)
    listed = checked_tasks(tasks)
    folder = Path(out)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(lock_beside(folder / CARD_FILE)).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"out is in use: another process is running the benchmark in {folder}") from None
    with lock, progress_bar(name) as update:
        card = _card_in(
            folder,
            Card(name=name, tasks=listed, trials={}, versions=_versions(), learner_hash=_source_hash(learn)),
            resume,
        )
        card.save(folder)
        jobs = [(task, seed) for task in listed for seed in range(seeds) if _is_due(card, task, seed)]
        done = 0
        total = sum(task.steps for task, _ in jobs)

        def show(task: Task, seed: int, share: float) -> None:
            update((done + share * task.steps) / total, f"{task.name}, seed {seed}")

        with closing(_in_turn(learn, jobs, show) if workers == 1 else _at_once(learn, jobs, workers)) as outcomes:  # type: ignore[type-var]
            for task, seed, outcome in outcomes:
                card.trials.setdefault(task.name, {})[seed] = outcome
                card.save(folder)
                done += task.steps
                show(task, seed, 0)
    return card


def _card_in(folder: Path, new: Card, resume: bool) -> Card:
    if not (folder / CARD_FILE).exists():
        return new
    if not resume:
        raise InputError(f"out is in use: {folder} holds a card. Go on with resume=True (--resume), or pick another")
    held = load_card(folder)
    tasks = {task.name: task for task in held.tasks}
    changed = [task.name for task in new.tasks if tasks.setdefault(task.name, task) != task]
    if changed:
        raise InputError(f"cannot go on from {folder}: its task {changed[0]!r} is another. Give another out")
    if (held.name, held.benchmark_version) != (new.name, VERSION):
        raise InputError(f"cannot go on from {folder}: its name is {held.name!r}, in version {held.benchmark_version}")
    if not any(one.won for own in held.trials.values() for one in own.values()):
        held.learner_hash = new.learner_hash
        held.versions = new.versions
    if (held.learner_hash, held.versions) != (new.learner_hash, new.versions):
        what = "the learner's code" if held.versions == new.versions else "a package's version"
        raise InputError(f"cannot go on from {folder}: {what} has changed since it was begun. Give another out")
    held.tasks = list(tasks.values())
    return held


def _is_due(card: Card, task: Task, seed: int) -> bool:
    return not card.trials.get(task.name, {}).get(seed, Outcome()).won


def _in_turn(learn: Learn, jobs: list[tuple[Task, int]], show: Callable[[Task, int, float], None]) -> Outcomes:
    for task, seed in jobs:
        try:
            outcome = outcome_of(learn, Trial(task, seed, lambda share: show(task, seed, share)))  # noqa: B023
        except Exception as error:
            outcome = _failed(task, seed, error)
        yield task, seed, outcome


def _at_once(learn: Learn, jobs: list[tuple[Task, int]], workers: int) -> Outcomes:
    """Each trial has a process of its own, so one that crashes takes no other with it."""
    parcel = pack(learn)  # type: ignore[arg-type]
    waiting = jobs[::-1]
    running: dict[Any, tuple[Any, Task, int]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                pool = new_pool(1, sharing=workers)
                job = waiting.pop()
                running[pool.submit(_in_a_worker, parcel, *job)] = (pool, *job)
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                pool, task, seed = running.pop(future)
                pool.shutdown()
                error = future.exception()
                outcome = _failed(task, seed, error) if error else future.result()
                yield task, seed, outcome
    finally:
        for pool, _, _ in running.values():
            pool.shutdown(kill_workers=True)


def _in_a_worker(parcel: Parcel, task: Task, seed: int) -> Outcome:
    return outcome_of(pickle.loads(parcel.by_value or parcel.by_name), Trial(task, seed))


def _failed(task: Task, seed: int, error: BaseException) -> Outcome:
    """The card keeps the error alone, since a traceback names the paths of this machine."""
    warnings.warn(f"{task.name} failed with seed {seed}:\n{''.join(traceback.format_exception(error))}", stacklevel=4)
    return Outcome(failure=f"{type(error).__name__}: {error}")


def _versions() -> dict[str, str]:
    versions = {"mines-env": __version__}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions


def _source_hash(learn: Learn) -> str:
    with suppress(OSError, TypeError):
        return hashlib.sha256(inspect.getsource(learn).encode()).hexdigest()
    return ""
