"""The command line. Commands import their machinery when run, so that `--help` is quick."""

import io
import os
import signal
import sys
from contextlib import suppress

_INTERRUPTED = 128 + signal.SIGINT
_PIPE_CLOSED = 141  # as if ended by SIGPIPE, which Windows lacks


def main() -> None:
    if sys.argv[1:] == ["--parser-process"]:  # The standalone build has no other Python to start.
        from irm_edge.readers import worker

        worker.main()
        return
    # NumPy's own threads would only spin beside llama.cpp's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="")
    try:
        from irm_edge.cli.app import run

        code = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = _INTERRUPTED
    except BrokenPipeError:
        with suppress(OSError):  # Python would try the pipe again on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = _PIPE_CLOSED
    sys.exit(code)
