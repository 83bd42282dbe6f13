"""Carry on a result file that a run left unfinished."""

import csv
import json
from collections import Counter
from pathlib import Path
from typing import Any

from irm_edge.errors import SetupError, check_format
from irm_edge.files import replacing
from irm_edge.reports import machine
from irm_edge.results import SCHEMA, Id

FORMAT = 1


def remember(output: Path, options: dict[str, Any]) -> None:
    """Record a run's options beside its results, since the rows show only some of them."""
    with replacing(_record_of(output)) as stream:
        stream.write(json.dumps({"format": FORMAT, "options": options}).encode())


class EarlierRun:
    """The whole rows of a result file. Reading them changes nothing."""

    def __init__(self, output: Path, options: dict[str, Any]) -> None:
        self._output = output
        data = output.read_bytes()
        self.size = data.rfind(b"\n") + 1  # What follows the last line end is a torn row.
        try:
            if _record_of(output).exists():
                record = json.loads(_record_of(output).read_bytes())
                check_format(record["format"], FORMAT, str(output))
                self._require_same(record["options"], options)
            rows = _parse(
                data[: self.size].decode("utf-8-sig"), data[self.size :], options["format"]
            )
            for row in rows:
                check_format(int(row["schema"]), SCHEMA, str(output))
                if row.get("verdict"):
                    self._require_same(row, options)
            self._ids = Counter(self._key(row["id"]) for row in rows)
        except (ValueError, LookupError, TypeError, csv.Error) as error:
            message = f"{output} isn't an irm-edge result file in {options['format']} format."
            raise SetupError("cannot_resume", message) from error
        self.verdicts: list[str] = [row.get("verdict") or "error" for row in rows]

    def claim(self, id: Id) -> bool:
        """Whether `id` has a row that no earlier input has claimed."""
        key = self._key(id)
        self._ids[key] -= 1
        return self._ids[key] >= 0

    @staticmethod
    def _key(id: Id) -> str:
        return machine.cell(id)

    def _require_same(self, before: dict[str, Any], now: dict[str, Any]) -> None:
        for name, value in now.items():
            if name in before and machine.cell(before[name]) != machine.cell(value):
                raise SetupError(
                    "cannot_resume",
                    f"{self._output} was made with another {name}: {before[name]}, not {value}. "
                    "Use the same options, or start again without --resume.",
                )


def _record_of(output: Path) -> Path:
    return output.with_name(f".{output.name}.resume")


def _parse(text: str, torn: bytes, format: str) -> list[dict[str, Any]]:
    opening = machine.CSV_HEADER if format == "csv" else '{"schema": '
    start = text or torn.decode("utf-8-sig", "ignore")
    if not start.startswith(opening) and not opening.startswith(start):
        raise ValueError("some other file")
    lines = text.split("\n")[:-1]
    return list(csv.DictReader(lines)) if format == "csv" else [json.loads(line) for line in lines]
