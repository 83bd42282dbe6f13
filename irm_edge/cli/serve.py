"""`irm-edge serve`"""

import sys
from typing import Annotated

from typer import Option

from irm_edge.cli.options import DetectorFlags


def serve(
    flags: DetectorFlags,
    pull: Annotated[
        bool, Option("--pull", help="Download the models if they are missing.")
    ] = False,
) -> int:
    """Answer JSON Lines requests on standard input."""
    from irm_edge import stdio

    with flags.open(pull=pull) as detector:
        stdio.serve(detector, sys.stdin.buffer, sys.stdout)
    return 0
