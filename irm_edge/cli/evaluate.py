"""`irm-edge eval`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from irm_edge.cli.console import tracked
from irm_edge.cli.destinations import Destinations
from irm_edge.cli.options import DetectorFlags, IdField, TextField
from irm_edge.errors import SetupError
from irm_edge.files import replacing
from irm_edge.reports.machine import json_line

Count = int | None


def evaluate(
    flags: DetectorFlags,
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH", help="Labelled JSON Lines or CSV, or a DetectRL folder."),
    ] = None,
    text_field: TextField = None,
    id_field: IdField = None,
    label_field: Annotated[
        str, Option(metavar="NAME", help="The field that says human, llm or mixed.")
    ] = "label",
    limit: Annotated[
        Count, Option(metavar="N", min=1, help="Use the first N texts of each label in each file.")
    ] = None,
    length_limit: Annotated[
        Count, Option(metavar="N", min=1, help="The same, for DetectRL's length files.")
    ] = None,
    baselines: Annotated[
        bool, Option("--baselines", help="Score with the other zero-shot methods too.")
    ] = False,
    json: Annotated[bool, Option("--json", help="Print JSON instead of tables.")] = False,
    output: Annotated[Path | None, Option(metavar="FILE", help="Also write the JSON here.")] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Also write an HTML report.")
    ] = None,
    save_scores: Annotated[
        Path | None, Option(metavar="FILE", help="Write each text's scores and verdict.")
    ] = None,
    from_scores: Annotated[
        Path | None, Option(metavar="FILE", help="Rebuild the figures from --save-scores's file.")
    ] = None,
) -> int:
    """Measure accuracy on labelled texts. Run it again to resume."""
    from irm_edge.evaluation import benchmark, datasets
    from irm_edge.evaluation.scoresheet import Scoresheet
    from irm_edge.evaluation.summary import summarise
    from irm_edge.readers.records import Fields
    from irm_edge.reports import evaluation

    if bool(paths) == bool(from_scores):
        raise SetupError("bad_option", "Give either labelled texts or --from-scores.")
    Destinations([output, report, save_scores])
    if from_scores:
        sheet = Scoresheet.load(from_scores)
    else:
        fields = Fields(text_field, id_field)
        examples = datasets.load(paths or [], fields, label_field, limit, length_limit)
        with flags.open(cache=True) as detector:
            sheet = benchmark.run(detector, tracked(examples, "Scoring"), with_baselines=baselines)
    if save_scores:
        sheet.save(save_scores)

    summary = summarise(sheet)
    if output:
        with replacing(output) as stream:
            stream.write(json_line(summary).encode())
    if report:
        evaluation.write_report(report, summary)
    if json:
        sys.stdout.write(json_line(summary))
    else:
        tables = (table.markdown() for table in evaluation.tables(summary))
        print(evaluation.heading(summary), "", *tables, sep="\n")
    return 0
