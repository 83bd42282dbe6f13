"""The `serve` protocol: a JSON request a line in, a JSON reply a line out."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from irm_edge.detector import Detector
from irm_edge.errors import InputError, IrmEdgeError
from irm_edge.readers import limits
from irm_edge.readers.records import Record, is_id, parse_object
from irm_edge.reports.machine import json_line
from irm_edge.results import SCHEMA, Failure, Id

LINE_BYTES = 16 * limits.MIB


def serve(detector: Detector, requests: IO[bytes], replies: IO[str]) -> None:
    """Answer every line but blank ones, in order, until the input ends."""
    for line in _lines(requests):
        if line is None or not line.isspace():
            replies.write(json_line(_reply(detector, line)))
            replies.flush()


def _lines(stream: IO[bytes]) -> Iterator[bytes | None]:
    """Each line, or None for one that is too long to keep."""
    while line := stream.readline(LINE_BYTES + 1):
        fits = len(line) <= LINE_BYTES or line.endswith(b"\n")
        while not fits and line and not line.endswith(b"\n"):
            line = stream.readline(limits.MIB)
        yield line if fits else None


def _reply(detector: Detector, line: bytes | None) -> dict[str, Any]:
    id: Id = None
    try:
        request = _parse(line)
        id = request.get("id")
        match request.get("op", "check"):
            case "info":
                return {"schema": SCHEMA, "id": id, "op": "info", **detector.info()}
            case "check":
                return detector.check(_source(request), id=id, fpr=_rate(request)).to_dict() | {
                    "id": id
                }
            case _:
                raise InputError("bad_request", 'The "op" must be "check" or "info".')
    except IrmEdgeError as error:
        return Failure.of(id, error).to_dict()


def _parse(line: bytes | None) -> Record:
    if line is None:
        message = f"The line is over {LINE_BYTES // limits.MIB} MiB. Send a path instead."
        raise InputError("too_large", message)
    try:
        request = parse_object(line)
    except ValueError as error:
        raise InputError("bad_request", f"The line isn't a JSON object: {error}.") from error
    if not is_id(request.get("id")):
        raise InputError("bad_request", 'The "id" must be a string, a number or null.')
    return request


def _source(request: Record) -> str | Path:
    match request.get("text"), request.get("path"):
        case str(text), None:
            return text
        case None, str(path):
            return Path(path)
        case _:
            raise InputError("bad_request", 'Give a string as either "text" or "path".')


def _rate(request: Record) -> float | None:
    fpr = request.get("fpr")
    if isinstance(fpr, bool) or not isinstance(fpr, int | float | None):
        raise InputError("bad_request", 'The "fpr" must be a number.')
    return fpr
