"""Messages and progress, on stderr."""

import sys
import textwrap
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from irm_edge.files import megabytes
from irm_edge.reports.wording import one_line
from irm_edge.results import Listener

T = TypeVar("T")
_SECONDS_BETWEEN_LINES = 10  # in a log, where no bar can be drawn


def say(message: str) -> None:
    print(one_line(message), file=sys.stderr, flush=True)


class Progress:
    """A bar on a terminal; elsewhere an occasional line, or nothing."""

    def __init__(
        self, label: str, total: int | None, *, in_bytes: bool = False, log: bool = False
    ) -> None:
        self._label = label
        self._total = total
        self._in_bytes = in_bytes
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES if log else None
        self._bar: Any = None
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            count = progress.DownloadColumn() if in_bytes else progress.MofNCompleteColumn()
            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                count,
                progress.TimeRemainingColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
                refresh_per_second=4,
            )
            self._task = self._bar.add_task(textwrap.shorten(label, 60), total=total)
            self._bar.start()

    def update(self, done: int) -> None:
        if self._bar:
            self._bar.update(self._task, completed=done)
        elif self._next_line and time.monotonic() > self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            show = megabytes if self._in_bytes else str
            say(f"{self._label}: {show(done)} of {show(self._total) if self._total else '?'}")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Take the bar off the screen while something else is printed."""
        self.close()
        yield
        if self._bar:
            self._bar.start()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


def tracked(items: Sequence[T], label: str) -> Iterator[T]:
    progress = Progress(label, len(items), log=True)
    try:
        for done, item in enumerate(items):
            progress.update(done)
            yield item
    finally:
        progress.close()


class ConsoleListener(Listener):
    def __init__(self) -> None:
        self._download: tuple[str, Progress] | None = None

    def say(self, message: str) -> None:
        self.close()
        say(message)

    def advance(self, label: str, done: int, total: int | None) -> None:
        if total is not None and total < 1e7:
            return
        if not self._download or self._download[0] != label:
            self.say(f"  {label} ({megabytes(total) if total else 'size unknown'})")
            self._download = label, Progress("  Downloading", total, in_bytes=True, log=True)
        self._download[1].update(done)
        if done == total:
            self._download[1].close()

    def close(self) -> None:
        if self._download:
            self._download[1].close()
