"""`irm-edge check`"""

import glob
import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from irm_edge.cli.console import Progress, say
from irm_edge.cli.destinations import Destinations
from irm_edge.cli.options import DetectorFlags, IdField, Ignore, TextField, read_wording
from irm_edge.errors import SetupError
from irm_edge.reports import wording
from irm_edge.results import Outcome, Result

if TYPE_CHECKING:
    from irm_edge.cli.sink import Sink
    from irm_edge.detector import Detector
    from irm_edge.readers.sources import Item

_FAILS_ON = {
    "llm": {"llm"},
    "mixed": {"llm", "mixed"},
    "inconclusive": {"llm", "mixed", "inconclusive"},
}
_FORMAT_OF_SUFFIX = {".jsonl": "jsonl", ".json": "jsonl", ".ndjson": "jsonl", ".csv": "csv"}
_SHOWN_IN_ROWS = ("model", "quant", "method", "fpr", "calibration")


@dataclass(frozen=True)
class OutputFlags:
    json: Annotated[bool, Option("--json", help="Short for --format jsonl.")] = False
    format: Annotated[
        Literal["text", "jsonl", "csv"] | None,
        Option(help="How to write results.  [default: by --output's ending, or text]"),
    ] = None
    output: Annotated[Path | None, Option(metavar="FILE", help="Write results to a file.")] = None
    resume: Annotated[bool, Option("--resume", help="Carry on an unfinished --output.")] = False
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write an HTML report.")] = None
    explain: Annotated[bool, Option("--explain", help="Show the text, with sentences marked.")] = (
        False
    )

    def chosen_format(self) -> str:
        if self.json and self.format not in (None, "jsonl"):
            raise SetupError("bad_option", f"--json and --format {self.format} disagree.")
        by_suffix = _FORMAT_OF_SUFFIX.get(self.output.suffix.lower()) if self.output else None
        format = "jsonl" if self.json else self.format or by_suffix or "text"
        if self.resume and (not self.output or format == "text"):
            raise SetupError("bad_option", "--resume needs --output, in jsonl or csv format.")
        return format


def check(
    out: OutputFlags,
    flags: DetectorFlags,
    paths: Annotated[
        list[str] | None,
        Argument(metavar="PATH", help="Files, folders or zips; - reads standard input."),
    ] = None,
    ignore: Ignore = None,
    text_field: TextField = None,
    id_field: IdField = None,
    fail_on: Annotated[
        Literal["llm", "mixed", "inconclusive"] | None,
        Option(help="Exit with 1 on this verdict, or on one before it in this list."),
    ] = None,
) -> int:
    """Check documents for LLM-written text."""
    from irm_edge.cli.sink import Sink
    from irm_edge.readers import sources
    from irm_edge.readers.records import Fields

    format = out.chosen_format()
    paths = _inputs(paths)
    destinations = Destinations([out.output, out.report], out.output if out.resume else None)
    if destinations.hold_results and not any(p == "-" or os.path.lexists(p) for p in paths):
        message = f"There is no file or folder {paths[0]}. The earlier results were kept."
        raise SetupError("not_found", message)
    ignored = read_wording(ignore)

    def is_skipped(path: Path) -> bool:
        is_assignment = ignore and str(path) not in paths and path.resolve() == ignore.resolve()
        return bool(is_assignment) or destinations.include(path)

    def find() -> Iterator["Item"]:
        return sources.expand(paths, Fields(text_field, id_field), is_skipped)

    items = find()
    first = list(islice(items, 2))
    if not first:
        raise SetupError("bad_option", "The only input is this run's own output.")
    is_batch = len(first) > 1
    can_count = is_batch and sys.stderr.isatty() and all(map(_can_reread, paths))

    with flags.open(ignore=ignored) as detector:
        options = _options_to_keep(detector.info(), ignored)
        options |= {"format": format, "text-field": text_field, "id-field": id_field}
        with closing(Sink(out.output, options, resuming=out.resume, batch=is_batch)) as sink:
            total = sum(1 for _ in find()) if can_count else None if is_batch else 1
            try:
                with closing(Progress("Checking", total)) as progress:
                    outcomes = _check_all(detector, chain(first, items), sink, out, progress)
            except KeyboardInterrupt:
                _say_unfinished(len(sink.verdicts), out)
                raise

    if is_batch:
        _summarise(sink.verdicts, flags.fpr)
        if not ignore and _FAILS_ON["mixed"].intersection(sink.verdicts):
            say("Pasted assignment wording can cause a flag: --ignore FILE leaves it out.")
        if out.output:
            say(f"The results are in {out.output}.")
    if out.report:
        from irm_edge.reports.html import write_report

        write_report(out.report, outcomes)
        say(f"The report is in {out.report}.")
    if "error" in sink.verdicts:
        return 2
    return int(bool(fail_on and _FAILS_ON[fail_on].intersection(sink.verdicts)))


def _inputs(paths: list[str] | None) -> list[str]:
    if not paths and (not sys.stdin or sys.stdin.isatty()):
        raise SetupError("bad_option", "Name a file, folder or zip to check, or pipe text in.")
    if paths and os.name == "nt":  # Its shells leave wildcards to the program.
        matches = ([] if os.path.exists(path) else sorted(glob.glob(path)) for path in paths)
        return [
            each for path, found in zip(paths, matches, strict=True) for each in found or [path]
        ]
    return paths or ["-"]


def _can_reread(path: str) -> bool:
    return path != "-" and not Path(path).is_fifo()


def _options_to_keep(info: dict[str, Any], ignored: str | None) -> dict[str, Any]:
    digest = ignored and hashlib.sha256(ignored.encode(errors="replace")).hexdigest()[:12]
    return {name: info[name] for name in (*_SHOWN_IN_ROWS, "fast", "fingerprint")} | {
        "ignore": digest
    }


def _check_all(
    detector: "Detector",
    items: Iterator["Item"],
    sink: "Sink",
    out: OutputFlags,
    progress: Progress,
) -> list[Outcome]:
    """Write each result, and return them all if a report needs them."""
    kept = []
    for done, item in enumerate(items, 1):
        written = sink.has(item.id)
        if not written or out.report:  # No scores are stored, so a report needs them again.
            (outcome,) = detector.check_many([item], explain=out.explain or bool(out.report))
            if out.report:
                kept.append(outcome)
            if isinstance(outcome, Result) and not out.explain:
                outcome = replace(outcome, explanation=None)
            if not written:
                with progress.paused():
                    sink.write(outcome)
        progress.update(done)
    return kept


def _say_unfinished(done: int, out: OutputFlags) -> None:
    if out.output:
        advice = " Add --resume to carry on." * (out.chosen_format() != "text")
        say(f"Stopped: {out.output} is unfinished, with {done:,} done.{advice}")
    if out.report:
        say("The report wasn't written.")


def _summarise(verdicts: list[str], fpr: float) -> None:
    say("")
    say(wording.tally(verdicts))
    if judged := sum(verdict in ("llm", "mixed", "human") for verdict in verdicts):
        say(wording.rate(fpr))
        say(wording.expected_false_flags(judged, fpr))
        say(f"{wording.ADVICE} {wording.MISSES}")
