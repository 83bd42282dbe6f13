"""Per-token figures kept on disk, so that `eval` and `calibrate` can resume. It holds no text."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from irm_edge.errors import SetupError
from irm_edge.scoring.rewards import Floats, Ints


class ScoreCache:
    """Keyed by a hash of the set-up and a window's tokens. Processes may share one."""

    def __init__(self, home: Path) -> None:
        self._path = home / "score-cache-1.sqlite"
        home.mkdir(parents=True, exist_ok=True)
        with self._explained():
            self._db = sqlite3.connect(
                self._path, 60, isolation_level=None, check_same_thread=False
            )
            self._db.execute("PRAGMA synchronous = OFF")
            self._db.execute("CREATE TABLE IF NOT EXISTS scores (key BLOB PRIMARY KEY, data BLOB)")

    def get(self, setup: str, window: Ints, compute: Callable[[], Floats]) -> Floats:
        """A flat array of what `compute` gives, or gave before."""
        key = hashlib.sha256(setup.encode() + window.astype("<i4").tobytes()).digest()
        with self._explained():
            if row := self._db.execute("SELECT data FROM scores WHERE key = ?", [key]).fetchone():
                return np.frombuffer(row[0], "<f4")
            values = compute().astype("<f4").ravel()
            self._db.execute("INSERT OR REPLACE INTO scores VALUES (?, ?)", [key, values.tobytes()])
        return values

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            message = f"The score cache failed ({error}). It is safe to delete {self._path}."
            raise SetupError("io_error", message) from error
