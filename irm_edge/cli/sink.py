"""Where `check` writes each result as it comes: stdout, or a file that can be resumed."""

import os
import sys
from pathlib import Path
from typing import IO, Any

from irm_edge.cli.console import say
from irm_edge.reports import machine, resume
from irm_edge.reports.wording import LABELS, one_line
from irm_edge.results import Failure, Id, Outcome


class Sink:
    def __init__(
        self, output: Path | None, options: dict[str, Any], *, resuming: bool, batch: bool
    ) -> None:
        self._format = options["format"]
        self._batch = batch
        self._stream: IO[str] = sys.stdout
        self._earlier = None
        if output:
            if resuming and output.is_file():
                self._earlier = resume.EarlierRun(output, options)
                os.truncate(output, self._earlier.size)
            self._stream = output.open("a" if self._earlier else "w", encoding="utf-8", newline="")
            if self._format != "text" and output.is_file() and not output.is_symlink():
                resume.remember(output, options)
        self.verdicts = list(self._earlier.verdicts) if self._earlier else []
        if self._format == "text":
            from irm_edge.reports.terminal import Screen  # Programs needn't wait for Rich.

            self._screen = Screen(self._stream)
        if not (self._earlier and self._earlier.size):
            self._begin()

    def has(self, id: Id) -> bool:
        """Whether the run being resumed got this far."""
        return bool(self._earlier and self._earlier.claim(id))

    def write(self, outcome: Outcome) -> None:
        self.verdicts.append("error" if isinstance(outcome, Failure) else outcome.verdict)
        if self._format == "jsonl":
            self._stream.write(machine.json_line(outcome.to_dict()))
        elif self._format == "csv":
            self._stream.write(machine.csv_line(outcome))
        elif not isinstance(outcome, Failure):
            (self._screen.show_row if self._batch else self._screen.show_one)(outcome)
        self._stream.flush()
        if isinstance(outcome, Failure):
            line = one_line(f"{outcome.id}: not checked. {outcome.message}")
            if self._format == "text" and self._to_file:
                print(line, file=self._stream, flush=True)
            if self._format == "text" or self._to_file:
                say(line)
        elif outcome.flagged and self._batch and self._to_file:
            say(f"{outcome.id}: {LABELS[outcome.verdict]}.")

    def close(self) -> None:
        if self._to_file:
            self._stream.close()

    @property
    def _to_file(self) -> bool:
        return self._stream is not sys.stdout

    def _begin(self) -> None:
        if self._format == "csv":
            self._stream.write(machine.BYTE_ORDER_MARK * self._to_file + machine.CSV_HEADER)
        if self._format == "text" and self._to_file:
            self._stream.write("irm-edge results\n\n")
        if self._format == "text" and self._batch:
            self._screen.show_heading()
        self._stream.flush()
