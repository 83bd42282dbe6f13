"""JSON Lines and CSV. In both, a document takes exactly one line."""

import csv
import io
import json
from typing import Any

from irm_edge.reports.wording import one_line
from irm_edge.results import Failure, Outcome

COLUMNS = (
    "id", "verdict", "reason", "score", "threshold", "p_value", "fpr", "words", "words_excluded",
    "tokens", "tokens_read", "coverage", "passages", "warnings", "error", "message", "model",
    "quant", "method", "calibration", "version", "schema",
)  # fmt: skip
CSV_HEADER = ",".join(COLUMNS) + "\r\n"
BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel takes a file for the local code page.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def json_line(row: dict[str, Any]) -> str:
    """ASCII only, so that no reader can find a line end or a lone surrogate inside it."""
    return json.dumps(row, allow_nan=False) + "\n"


def csv_line(outcome: Outcome) -> str:
    row = outcome.to_dict()
    if isinstance(outcome, Failure):
        row |= {"error": outcome.code, "message": outcome.message}
    else:
        row["passages"] = " | ".join(f"{p.start} to {p.end}" for p in outcome.passages)
        row["warnings"] = " ".join(warning.code for warning in outcome.warnings)
    cells = [cell(row.get(column)) for column in COLUMNS]
    # Where the separator is a semicolon, an unquoted one would start a cell, perhaps a formula.
    risky = any(";" in each for each in cells)
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL if risky else csv.QUOTE_MINIMAL).writerow(cells)
    return line.getvalue()


def cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = one_line(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
