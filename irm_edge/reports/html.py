"""Self-contained HTML pages, and the report on a batch."""

import base64
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from irm_edge.files import replacing
from irm_edge.reports import plots, wording
from irm_edge.reports.plots import Plot
from irm_edge.results import VERSION, Explanation, Outcome, Result

_TEMPLATES = Path(__file__).parent / "templates"


def write_page(path: Path, template: str, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = (_TEMPLATES / "sort.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals |= {"wording": wording, "plots": plots, "version": VERSION}
    page = environment.get_template(template).generate(script=script, script_hash=digest, **values)
    with replacing(path) as stream:
        stream.writelines(piece.encode(errors="replace") for piece in page)


def write_report(path: Path, outcomes: Sequence[Outcome]) -> None:
    judged = [o for o in outcomes if isinstance(o, Result) and o.threshold is not None]
    names = [wording.one_line(outcome.id) for outcome in outcomes]
    shared = os.path.commonprefix(names)  # noqa: RUF071  (Ids need not be paths.)
    write_page(
        path,
        "report.html",
        folder=shared[: max(shared.rfind("/"), shared.rfind("\\")) + 1],
        outcomes=outcomes,
        judged=judged,
        verdicts=[o.verdict if isinstance(o, Result) else "error" for o in outcomes],
        along_text=_along_text,
        among_humans=_among_humans,
    )


def _along_text(result: Result, explanation: Explanation) -> Plot:
    sentences = explanation.sentences
    scale = 100 / len(explanation.text)
    lines = [] if result.threshold is None else [result.threshold]
    heights = plots.padded_range([0, *lines, *(sentence.score for sentence in sentences)])
    plot = Plot("Reward along the text", "position in the text (%)", "reward", (0, 100), heights)
    for passage in result.passages:
        plot.box("band", (passage.start * scale, passage.end * scale), heights)
    plot.line("data", ((at * scale, s.score) for s in sentences for at in (s.start, s.end)))
    if result.passages:
        plot.label("shaded: flagged", result.passages[0].start * scale, heights[1])
    for height in lines:
        plot.line("limit", [(0, height), (100, height)])
        plot.label("threshold", 100, height)
    return plot


def _among_humans(score: float, threshold: float, human_scores: Sequence[float]) -> Plot:
    span = plots.padded_range([score, threshold, *human_scores])
    counts, edges = np.histogram(human_scores, bins=40, range=span)
    top = float(counts.max()) * 1.2
    title = f"Among {len(human_scores):,} human texts"
    plot = Plot(title, "score", "human texts", span, (0, top))
    for count, left, right in zip(
        counts.tolist(), edges.tolist(), edges[1:].tolist(), strict=False
    ):
        plot.box("bar", (left, right), (0, count))
    for kind, name, at, height in (
        ("limit", "threshold", threshold, 0.85),
        ("own", "this text", score, 1),
    ):
        plot.line(kind, [(at, 0), (at, top * height)])
        plot.label(name, at, top * height)
    return plot
