"""`run`: every trial of a learner, on one core or several, with the card saved after each."""

import functools
import itertools
import json
import os
import traceback
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import closing, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from mines_agents.benchmark.cards import CARD_FILE, Card, load_card
from mines_agents.benchmark.outcomes import Outcome
from mines_agents.benchmark.sources import is_plain_function, learner_hash
from mines_agents.benchmark.tasks import SEEDS, VERSION, Task, checked_tasks
from mines_agents.benchmark.trial import Trial, trial_folder
from mines_agents.plumbing.messages import counted
from mines_agents.plumbing.processes import new_pool
from mines_agents.plumbing.progress import progress_bar
from mines_agents.plumbing.serialization import Serialized, deserialize, serialize
from mines_env.plumbing.checks import InputError, check_boolean, check_integer
from mines_env.plumbing.files import lock_beside
from mines_env.version import __version__

Learn = Callable[[Trial], Any]

_PACKAGES = ("gymnasium", "jax", "numba", "numpy", "sb3-contrib", "stable-baselines3", "torch")


class _Job(NamedTuple):
    task: Task
    seed: int
    tuning: bool
    config: dict[str, Any] | None
    folder: Path  # The card's.


Outcomes = Generator[tuple[_Job, Outcome], None, None]


def run(
    learn: Learn,
    name: str,
    out: str | os.PathLike[str],
    tasks: Sequence[str | Task] | None = None,
    seeds: int = SEEDS,
    *,
    config: dict[str, Any] | None = None,
    workers: int = 1,
    resume: bool = False,
    tuning: bool = False,
) -> Card:
    """Run a learner on each task with each seed, and score it.

    Args:
        learn: A function of one `Trial`. It makes its environments from that, calls `trial.follow`, and trains.
        name: What the card calls the learner.
        out: The card's folder. It is saved after each trial.
        tasks: Names, or a `Task` of your own; all seven by default.
        seeds: Trials of each task. The standard needs five.
        config: The learner's settings, as JSON values. It gets them as `trial.config`, and the card stores them.
        workers: Trials to run at once, each in a process of its own.
        resume: Keep the trials that `out` holds, and run only those that are missing or have failed.
            It is refused if `config` differs, or the version of a package, or the learner's text. Any learner but a
            plain function in a file resumes only if it has a `config`.
        tuning: Train and score on other games, which are for choosing settings. The card is then outside the standard.

    Returns:
        The card. A trial that fails gives a warning and is listed in `card.failures`, and the others go on.
    """
    if not callable(learn):
        raise TypeError(f"learn must be a function of one trial, got {learn!r}")
    if not isinstance(name, str):
        raise TypeError(f"name must be a string, got {name!r}")
    seeds = check_integer("seeds", seeds, 1, 1000)
    workers = check_integer("workers", workers, 1)
    tuning = check_boolean("tuning", tuning)
    listed = checked_tasks(tasks, tuning)
    config = _checked_config(config)
    new = Card(
        name,
        listed,
        trials={},
        versions=_versions(),
        learner_hash=learner_hash(learn),
        seeds=seeds,
        tuning=tuning,
        config=config,
    )
    folder = Path(out).resolve()  # The learner may change the working folder.
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(lock_beside(folder / CARD_FILE)).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"out is in use: another process is running the benchmark in {folder}") from None
    with lock:
        card = _card_in(folder, new, learn, resume)
        jobs = [_Job(task, seed, tuning, config, folder) for task in listed for seed in range(seeds)]
        due = [job for job in jobs if _is_due(card, job)]
        if due and card is not new:
            card.was_resumed = True
        card.save(folder)
        _fill(card, learn, due, workers)
    return card


def _checked_config(config: Any) -> dict[str, Any] | None:
    """A copy, as the card's file will give it back."""
    if config is None:
        return None
    wanted = "config must be a dict of JSON values: strings, finite numbers, booleans, None, lists, and such dicts"
    try:
        stored = json.loads(json.dumps(config, allow_nan=False))
    except TypeError as error:
        raise TypeError(f"{wanted}. {error}") from None
    except ValueError as error:
        raise InputError(f"{wanted}. {error}") from None
    if not isinstance(config, dict) or stored != config:
        raise TypeError(f"{wanted}. Got {config!r}")
    return stored


def _fill(card: Card, learn: Learn, jobs: list[_Job], workers: int) -> None:
    ended: list[Outcome] = []
    steps_done = 0
    steps = sum(job.task.steps for job in jobs)
    with progress_bar(card.name) as update:

        def tally() -> str:
            failed = sum(bool(outcome.failure) for outcome in ended)
            return f"{len(ended) - failed} of {counted(len(jobs), 'trial')} done, {failed} failed"

        def show(job: _Job, share: float) -> None:
            update((steps_done + share * job.task.steps) / steps, f"{job.task.name}, seed {job.seed}; {tally()}")

        outcomes = _in_turn(learn, jobs, show) if workers == 1 else _at_once(learn, jobs, workers)
        with closing(outcomes):
            for job, outcome in outcomes:
                card.trials.setdefault(job.task.name, {})[job.seed] = outcome
                card.save(job.folder)
                ended.append(outcome)
                steps_done += job.task.steps
                update(steps_done / steps, tally())


def _card_in(folder: Path, new: Card, learn: Learn, resume: bool) -> Card:
    if not (folder / CARD_FILE).exists():
        return new
    if not resume:
        raise InputError(f"out is in use: {folder} holds a card. Go on with resume=True (--resume), or pick another")
    held = load_card(folder)
    change = _change(held, new) or _unseen_change(new, learn)
    obstacle = _mismatch(held, new) or ("" if held.is_empty else change)
    if obstacle:
        raise InputError(f"cannot go on from {folder}: {obstacle}. Give another out")
    if change:  # It holds no result that could be mixed up, so a mended learner may begin again.
        return new
    held.tasks += [task for task in new.tasks if task not in held.tasks]
    held.seeds = max(held.seeds, new.seeds)
    return held


def _mismatch(held: Card, new: Card) -> str:
    if held.benchmark_version != VERSION:
        return f"it is of the benchmark's version {held.benchmark_version}, and this is version {VERSION}"
    if held.name != new.name:
        return f"its name is {held.name!r}"
    if held.tuning != new.tuning:
        return f"it was begun with tuning={held.tuning}"
    return ""


def _change(held: Card, new: Card) -> str:
    for task in new.tasks:
        if task.name in held.task_names and task not in held.tasks:
            return f"its task {task.name!r} is another"
    if json.dumps(held.config, sort_keys=True) != json.dumps(new.config, sort_keys=True):  # To Python, 1 == True.
        return f"it was begun with config={held.config!r}, and this is {new.config!r}"
    for package in held.versions | new.versions:
        if held.versions.get(package) != new.versions.get(package):
            return f"the version of {package} has changed since it was begun"
    if held.learner_hash != new.learner_hash:
        return "the learner's text, or a file of yours that it imports, has changed since it was begun"
    return ""


def _unseen_change(new: Card, learn: Learn) -> str:
    """Why the learner could have changed without a sign."""
    if not new.learner_hash:
        return "the learner's text cannot be read, so it resumes only if it is in a file or a notebook"
    if new.config is None and not is_plain_function(learn):
        return (
            "a notebook's function, a closure, a partial or an object can hide its settings, so it resumes only if "
            "it was begun with those as config"
        )
    return ""


def _is_due(card: Card, job: _Job) -> bool:
    outcome = card.trials.get(job.task.name, {}).get(job.seed)
    return outcome is None or bool(outcome.failure)


def _in_turn(learn: Learn, jobs: list[_Job], show: Callable[[_Job, float], None]) -> Outcomes:
    for job in jobs:
        try:
            outcome = _outcome_of(learn, job, functools.partial(show, job))
        except (Exception, SystemExit) as error:
            outcome = _failed(job, error)
        yield job, outcome


def _at_once(learn: Learn, jobs: list[_Job], workers: int) -> Outcomes:
    """Each trial has a process of its own, so one that crashes takes no other with it."""
    serialized = serialize(learn, "learn")
    waiting = jobs[::-1]
    running: dict[Any, tuple[Any, _Job]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                pool = new_pool(1, sharing=workers)
                job = waiting.pop()
                running[pool.submit(_in_a_worker, serialized, job)] = (pool, job)
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                pool, job = running.pop(future)
                pool.shutdown()
                error = future.exception()
                outcome = _failed(job, error) if error else future.result()
                yield job, outcome
    finally:
        for pool, _ in running.values():
            pool.shutdown(kill_workers=True)


def _in_a_worker(serialized: Serialized, job: _Job) -> Outcome:
    return _outcome_of(deserialize(serialized), job)


def _outcome_of(learn: Learn, job: _Job, progress: Callable[[float], None] | None = None) -> Outcome:
    _set_aside(trial_folder(job.folder, job.task, job.seed))
    trial = Trial(job.task, job.seed, tuning=job.tuning, config=job.config, card_folder=job.folder, progress=progress)
    return trial._outcome_of(learn)


def _set_aside(folder: Path) -> None:
    """A learner that went on from a checkpoint of an earlier attempt would have had the budget twice."""
    if folder.exists():
        names = (folder.with_name(f"{folder.name}-attempt-{number}") for number in itertools.count(1))
        folder.rename(next(name for name in names if not name.exists()))


def _failed(job: _Job, error: BaseException) -> Outcome:
    """The card keeps the error alone, since a traceback names the paths of this machine."""
    details = "".join(traceback.format_exception(error))
    warnings.warn(f"{job.task.name} failed with seed {job.seed}:\n{details}", stacklevel=5)
    return Outcome(failure=f"{type(error).__name__}: {error}")


def _versions() -> dict[str, str]:
    versions = {"mines-env": __version__}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
