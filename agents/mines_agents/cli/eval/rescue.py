"""Keeping the finished games when `mines eval` ends early."""

import shlex
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from mines_agents.cli.watchdog import Watchdog
from mines_agents.evaluation.records.reading import load_records
from mines_agents.evaluation.records.writing import save_records
from mines_agents.evaluation.results import Evaluation, Setup
from mines_agents.plumbing.messages import counted, tell


class FinishedGames:
    """The games so far, for whatever ends the command early."""

    def __init__(self, records: Path | None, watchdog: Watchdog) -> None:
        self._records = records
        self._watchdog = watchdog
        self._results: dict[Setup, Evaluation] = {}
        self.are_in_records = False

    def add(self, result: Evaluation) -> None:
        self.are_in_records = False
        self._results[result.setup] = result

    def rescue(self) -> None:
        # A model's games are played again from its replies.
        if not any(self._records or not setup.by_replies for setup in self._results):
            return
        path = self._records
        if path is None or not (self.are_in_records or self._watchdog.was_asked):
            try:
                path = self._saved_elsewhere()
            except OSError as error:  # The first failure is the one to report.
                if path is None:
                    raise
                tell(f"The newest games could not be kept elsewhere either: {error.strerror}.")
                tell(
                    f"{path} holds {counted(self.games_in_records, 'game')}. "
                    "Make room, and run the same command with: --resume"
                )
                return
        how = "but" if self._records not in (None, path) else "and"
        flags = "--resume" if path == self._records else f"--records {shlex.quote(str(path))} --resume"
        tell(f"The finished games are kept in {path}. Go on with the same command, {how} with: {flags}")
        if self._records not in (None, path):
            tell(
                f"{self._records} itself holds {counted(self.games_in_records, 'game')}, "
                "and --resume goes on from those too."
            )

    def _saved_elsewhere(self) -> Path:
        path = _new_file(time.strftime("interrupted-%Y%m%d-%H%M%S"))
        try:
            save_records(path, [replace(result, records=list(result.records)) for result in self._results.values()])
        except OSError:
            path.unlink()
            raise
        return path

    @property
    def games_in_records(self) -> int:
        with suppress(OSError, ValueError):  # It may not have been made.
            if self._records is not None and self._records.is_file():
                return sum(result.games for result in load_records(self._records))
        return 0


def _new_file(stem: str) -> Path:
    """An empty CSV file of our own: here, or among temporary files if this folder cannot be written."""
    for copy in count(1):
        path = Path(f"{stem}.csv" if copy == 1 else f"{stem}-{copy}.csv")
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        except OSError:
            break
        return path
    return Path(tempfile.mkdtemp()) / f"{stem}.csv"
