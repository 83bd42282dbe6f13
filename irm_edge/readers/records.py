"""JSON Lines and CSV files, which hold a document a record."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from irm_edge.errors import InputError
from irm_edge.readers import limits
from irm_edge.results import Id

SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "csv"}
_SEPARATORS = ",;\t|"
_HEADER_ROWS = 10  # Exports put titles and blank lines above the header.

Record = dict[str, Any]


@dataclass(frozen=True)
class Fields:
    """Which fields of a record to use. Names match whatever their case and padding."""

    text: str | None = None
    id: str | None = None

    @property
    def text_name(self) -> str:
        return self.text or "text"

    def text_of(self, record: Record) -> str:
        text = lookup(record, self.text_name)
        if not isinstance(text, str):
            raise InputError(
                "bad_record",
                f"It has no text in a field called {self.text_name!r}. Name one with --text-field.",
            )
        return text

    def id_of(self, record: Record) -> Id:
        value = lookup(record, self.id or "id")
        if self.id and not any(_key(name) == _key(self.id) for name in record):
            raise InputError("bad_record", f"It has no field called {self.id!r} for --id-field.")
        return value if is_id(value) and value != "" else None


def is_id(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or (isinstance(value, str | int) and not isinstance(value, bool))


def lookup(record: Record, name: str) -> Any:
    if name in record:
        return record[name]
    return next((value for key, value in record.items() if _key(key) == _key(name)), None)


def _key(name: str) -> str:
    return name.strip().casefold()


def parse_object(line: str | bytes) -> Record:
    """Raises ValueError unless `line` is a JSON object."""
    try:
        value = json.loads(line, strict=False)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
    if not isinstance(value, dict):
        raise ValueError("it is another kind of value")
    return value


def read_jsonl(text: str) -> Iterator[tuple[int, Record | InputError]]:
    """Each record, or why it isn't one, with its line number."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.isspace():
            try:
                yield number, parse_object(line)
            except ValueError as error:
                yield number, InputError("bad_record", f"The line isn't a JSON object: {error}.")


def read_csv(text: str, fields: Fields) -> Iterator[tuple[int, Record | InputError]]:
    """Each record, or why it isn't one, with its row number as a spreadsheet shows it."""
    csv.field_size_limit(limits.FILE_BYTES)
    separator, header_row = _find_header(text, fields.text_name)
    rows = _rows(text, separator)
    header: list[str] = []
    number = 0
    try:
        for number, row in enumerate(rows, 1):
            if number == header_row:
                header = row
            elif header and any(cell.strip() for cell in row) and row != header:
                yield number, _record(header, row)
    except csv.Error as error:
        message = f"The rest of the file can't be read; look for an unclosed quote ({error})."
        yield number + 1, InputError("bad_record", message)


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    stream = io.StringIO(text, newline="")
    return csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)


def _record(header: list[str], row: list[str]) -> Record | InputError:
    if any(cell.strip() for cell in row[len(header) :]):
        message = "The row has more cells than the header. Put quotes round text that has commas."
        return InputError("bad_record", message)
    return dict(zip(header, row, strict=False))


def _find_header(text: str, name: str) -> tuple[str, int]:
    """The separator and the row that make `name` a column heading."""
    opening = re.split(r"\r\n?|\n", text[:100_000], maxsplit=_HEADER_ROWS)[:_HEADER_ROWS]
    for number, line in enumerate(opening, 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if (count := list(map(_key, cells)).count(_key(name))) > 1:
                raise InputError("bad_record", f"It has {count} columns called {name!r}.")
            if count:
                return separator, number
    raise InputError(
        "bad_record",
        f"It has no column called {name!r}; its first line is {opening[0][:100]!r}. "
        "Name the column with --text-field.",
    )
