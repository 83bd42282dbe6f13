"""The files that a command writes, and keeping them apart from those that it reads."""

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from irm_edge.errors import SetupError

_ESSAYS = (".txt", ".md", ".docx", ".doc", ".odt", ".rtf", ".pdf", ".zip")


class Destinations:
    """Checked before any slow work starts."""

    def __init__(self, targets: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
        from irm_edge.readers.sources import is_own_output

        self._targets = [target.resolve() for target in targets if target]
        if len(set(self._targets)) < len(self._targets):
            raise SetupError("bad_option", "Two options name the same output file.")
        sources = [Path(source).resolve() for source in inputs if source and source != "-"]
        for target in self._targets:
            if target.is_dir():
                raise SetupError("bad_option", f"{target} is a folder. Give a file's name.")
            if not target.parent.is_dir():
                raise SetupError("io_error", f"There is no folder {target.parent} to write into.")
            # `--output *.txt`, with its own name forgotten, would land on the first essay.
            at_risk = target.suffix.lower() in _ESSAYS or any(map(target.is_relative_to, sources))
            if at_risk and target.is_file() and target.stat().st_size and not is_own_output(target):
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
