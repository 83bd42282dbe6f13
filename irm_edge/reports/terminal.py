"""Results in plain words. Users' text goes in as `Text`, so it is never read as markup."""

import textwrap
from typing import IO

from rich.console import Console
from rich.text import Text

from irm_edge.reports import wording
from irm_edge.reports.wording import one_line
from irm_edge.results import Explanation, Result

_STYLES = {"llm": "bold red", "mixed": "bold yellow", "human": "green", "inconclusive": "cyan"}
_TEXT_STYLES = {"passage": "red", "high": "yellow", "excluded": "dim", "plain": ""}
_MARKS = {"passage": (">>>", "<<<"), "high": ("{", "}"), "excluded": ("[left out: ", "]")}
_KEY = ">>>flagged passage<<<  {sentence over the threshold, which alone means little}"
_ROW = "{:>7} {:>9} {:>7}  "


class Screen(Console):
    def __init__(self, stream: IO[str]) -> None:
        super().__init__(file=stream, soft_wrap=True, highlight=False)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which means that --fail-on matched.

    def show_one(self, result: Result) -> None:
        verdict = Text(f"{wording.verdict(result)}.", _STYLES[result.verdict])
        self.print(Text(f"{one_line(result.id)}: ", "bold") + verdict)
        figures = [f"{result.words:,} words"]
        if result.words_excluded:
            figures[0] += f" ({result.words_excluded:,} more left out)"
        if result.score is not None:
            figures.append(f"score {result.score:.3f}")
        if result.threshold is not None:
            figures.append(f"threshold {result.threshold:.3f}")
        self.print(Text(f"  {', '.join(figures)}"))
        self._show_details(result, in_table=False)
        if result.threshold is not None:
            self.print(Text(f"  {wording.rate(result.fpr)}"))
        if result.flagged:
            self.print(Text(f"  {wording.ADVICE}"))

    def show_heading(self) -> None:
        heading = f"{'Verdict':18}{_ROW.format('Score', 'Threshold', 'Words')}Document"
        self.print(Text(heading, "bold"))

    def show_row(self, result: Result) -> None:
        """Rows have fixed columns, so that each can be shown as soon as it is known."""
        shown = (wording.table_score(result), result.threshold)
        numbers = ("-" if n is None else f"{n:.3f}" for n in shown)
        label = Text(f"{wording.LABELS[result.verdict]:18}", _STYLES[result.verdict])
        rest = _ROW.format(*numbers, f"{result.words:,}") + one_line(result.id)
        self.print(Text.assemble(label, rest))
        self._show_details(result, in_table=True)

    def _show_details(self, result: Result, *, in_table: bool) -> None:
        lines = []
        if in_table and result.reason:
            lines.append(f"{wording.verdict(result)}.")
        if result.verdict == "mixed":
            for passage in result.passages:
                opening = textwrap.shorten(passage.text[:200], 60, placeholder="...")
                lines.append(f'Passage, score {passage.score:.3f}: "{opening}"')
        # Most essays are past the calibrated length; in a table the remark would drown the others.
        warnings = [w for w in result.warnings if not (in_table and w.code == "past_calibration")]
        for line in [*lines, *(f"Note: {warning.message}" for warning in warnings)]:
            self.print(Text(f"  {one_line(line)}"))
        if result.explanation:
            self._show_text(result, result.explanation)

    def _show_text(self, result: Result, explanation: Explanation) -> None:
        text, current = Text(), "plain"
        for piece, kind, _ in [*wording.segments(result, explanation), ("", "plain", None)]:
            if kind != current:
                text.append(
                    _MARKS.get(current, ("", ""))[1] + _MARKS.get(kind, ("", ""))[0], "bold"
                )
                current = kind
            text.append(piece, _TEXT_STYLES[kind])
        self.print(Text(f"\n{_KEY}\n", "dim"))
        self.print(text + Text("\n"))
