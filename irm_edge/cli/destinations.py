"""The files that a command writes, and keeping them apart from those that it reads."""

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from irm_edge.errors import SetupError

_NEVER_WRITTEN = (".xlsx", ".xls", ".ods", ".docx", ".doc", ".odt", ".rtf", ".pdf", ".zip")


class Destinations:
    """Checked before any slow work starts."""

    def __init__(self, targets: Iterable[Path | None], resumed: Path | None = None) -> None:
        """`resumed` may be too torn to recognise, so `resume` checks it instead."""
        from irm_edge.readers.sources import is_own_output

        self._targets = [target.resolve() for target in targets if target]
        if len(set(self._targets)) < len(self._targets):
            raise SetupError("bad_option", "Two options name the same output file.")
        self.hold_results = False
        for target in self._targets:
            if target.is_dir():
                raise SetupError("bad_option", f"{target} is a folder. Give a file's name.")
            if not target.parent.is_dir():
                raise SetupError("io_error", f"There is no folder {target.parent} to write into.")
            if target.suffix.lower() in _NEVER_WRITTEN:
                raise SetupError(
                    "bad_option",
                    f"irm-edge doesn't write {target.suffix} files. A spreadsheet opens .csv "
                    "results, and a browser opens or prints an .html report.",
                )
            if target.is_file() and target.stat().st_size:
                self.hold_results = True
                if not is_own_output(target) and not (resumed and target == resumed.resolve()):
                    message = f"{target} isn't an earlier result, so it won't be overwritten."
                    raise SetupError("bad_option", message)

    def include(self, path: Path) -> bool:
        """Whether this run writes to `path`, by name or through the shell's `>`."""
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                status = os.fstat(stream.fileno())
                if stat.S_ISREG(status.st_mode) and os.path.samestat(status, path.stat()):
                    return True
        return path.resolve() in self._targets
