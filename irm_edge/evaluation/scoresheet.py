"""Per-text scores and verdicts, without the texts. Every table is built from these."""

import json
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

from irm_edge.errors import SetupError, check_format
from irm_edge.files import replacing
from irm_edge.results import Id

FORMAT = 1


@dataclass(frozen=True)
class Row:
    id: Id
    label: str
    domain: str | None
    generator: str | None
    task: str | None
    words: int
    verdict: str
    overlap: float | None  # of the passages with the true spans, where those are known
    scores: list[float | None]  # by method; the detector's own comes first


@dataclass(frozen=True)
class Scoresheet:
    setup: dict[str, Any]
    methods: list[str]
    rows: list[Row]

    def save(self, path: Path) -> None:
        header = {
            "format": FORMAT,
            "setup": self.setup,
            "methods": self.methods,
            "columns": [field.name for field in fields(Row)],
        }
        with replacing(path) as stream:
            for line in (header, *map(astuple, self.rows)):
                stream.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")

    @classmethod
    def load(cls, path: Path) -> "Scoresheet":
        try:
            header, *rows = map(json.loads, path.read_bytes().splitlines())
            check_format(header["format"], FORMAT, str(path))
            return cls(header["setup"], header["methods"], [Row(*row) for row in rows])
        except (ValueError, LookupError, TypeError) as error:
            raise SetupError("bad_record", f"{path} wasn't written by --save-scores.") from error
