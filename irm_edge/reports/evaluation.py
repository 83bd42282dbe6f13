"""An evaluation's figures as tables and plots."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irm_edge.evaluation import detectrl
from irm_edge.reports.html import write_page
from irm_edge.reports.plots import Plot
from irm_edge.reports.wording import one_line

Summary = dict[str, Any]

_COLUMNS = (
    "AUROC (95% interval)", "F1", "Caught at 1%", "Caught at 5%", "LLM flagged", "Human flagged",
    "Can't tell",
)  # fmt: skip
_NOTE = (
    "F1 and the shares caught use the best threshold for these texts. The flagged counts are the "
    "tool's own verdicts. A generator's texts are ranked against all the human texts."
)


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]
    rows: list[list[str]]
    note: str = ""

    def markdown(self) -> str:
        rows = [[cell.replace("|", "\\|") for cell in row] for row in (self.columns, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]
        return "\n".join([self.title, "", *lines, "", *([self.note, ""] if self.note else [])])


def heading(summary: Summary) -> str:
    setup = summary["setup"]
    return one_line(
        f"{setup['model']} ({setup['quant']}, {setup['method']}), calibration "
        f"{setup['calibration'] or 'none'}, false-positive rate {setup['fpr']:g}."
    )


def tables(summary: Summary) -> list[Table]:
    found = [_groups("Overall", {"all": summary["overall"]}, _NOTE)]
    found += [_groups(f"By {name}", groups) for name, groups in summary["by"].items() if groups]
    if mixed := summary["mixed"]:
        overlaps = [_figure(mixed[key]) for key in ("overlap_flagged", "overlap_all")]
        columns = ("Texts", "Flagged", "Overlap where flagged", "Overlap over all")
        row = ["mixed", _count(mixed["flagged"], mixed["texts"]), *overlaps]
        found.append(Table("Mixed texts", columns, [row], "Overlap is intersection over union."))
    if len(summary["methods"]) > 1:
        rows = [[name, *_ranking(figures)] for name, figures in summary["methods"].items()]
        found.append(Table("By method", ("Method", *_COLUMNS[:4]), rows))
    if summary["detectrl"]:
        found.append(_benchmark(summary["detectrl"]))
    return found


def write_report(path: Path, summary: Summary) -> None:
    roc = Plot("ROC curve", "share of human texts flagged", "share caught", (0, 1), (0, 1))
    roc.line("limit", [(0, 0), (1, 1)])
    roc.line("data", summary["roc"])
    points = [(g["words"], g["auroc"]) for g in summary["by"]["length"].values() if g["auroc"]]
    widest = 1.05 * max([50, *(words for words, _ in points)])
    lowest = min([0.9, *(auroc - 0.05 for _, auroc in points)])
    length = Plot("AUROC by length", "words", "AUROC", (0, widest), (lowest, 1))
    length.line("data", points)
    for words, auroc in points:
        length.label(f"{auroc:.2f}", words, auroc)
    figures = [roc, length] if summary["roc"] else []
    write_page(
        path, "evaluation.html", heading=heading(summary), tables=tables(summary), figures=figures
    )


def _groups(title: str, groups: dict[str, Summary], note: str = "") -> Table:
    rows = [
        [
            one_line(name),
            *_ranking(group),
            _count(group["llm_flagged"], group["llm"]),
            _count(group["human_flagged"], group["human"]),
            str(group["inconclusive"]),
        ]
        for name, group in groups.items()
    ]
    return Table(title, ("Texts", *_COLUMNS), rows, note)


def _ranking(figures: Summary) -> list[str]:
    if figures["auroc"] is None:
        return ["-"] * 4
    low, high = figures["auroc_interval"]
    caught = (f"{figures[key]:.0%}" for key in ("caught_at_1", "caught_at_5"))
    return [f"{figures['auroc']:.3f} ({low:.3f} to {high:.3f})", _figure(figures["f1"]), *caught]


def _benchmark(methods: dict[str, Summary]) -> Table:
    def cells(values: Iterable[float | None]) -> list[str]:
        return ["-" if value is None else f"{value:.1f}" for value in values]

    rows = []
    for name, figures in methods.items():
        intervals = (figures["intervals"][key] for key in (detectrl.COLUMNS[0], "Average"))
        spans = ["-" if span is None else f"{span[0]:.1f} to {span[1]:.1f}" for span in intervals]
        rows.append([name, *cells(figures["columns"].values()), *spans])
    for name, quoted in detectrl.QUOTED.items():
        rows.append([f"{name} (quoted)", *cells(quoted), "-", "-"])
    columns = ("Method", *detectrl.COLUMNS, "Average", "Domain AUROC, 95%", "Average, 95%")
    note = "Quoted rows are from Liu et al. (2025), on the full benchmark with Llama-3.2-1B."
    return Table("DetectRL", columns, rows, note)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _count(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.1%})" if whole else "-"
