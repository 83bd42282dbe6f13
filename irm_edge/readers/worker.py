"""Parse documents in a second process, so that a crash or a hang costs only that document."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from irm_edge.errors import InputError
from irm_edge.readers import formats, limits
from irm_edge.results import Document, Notice

FROZEN_FLAG = "--parser-process"


def command() -> list[str]:
    if getattr(sys, "frozen", False):
        return [sys.executable, FROZEN_FLAG]
    # -P keeps a pupil's `docx.py` in the current folder from being imported.
    root = str(Path(__file__).parents[2])
    start = f"import sys; sys.path.append({root!r}); from {__name__} import main; main()"
    return [sys.executable, "-P", "-c", start]


class Parser:
    """Starts its process when first needed, and again after a failure."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self, name: str, data: bytes) -> Document:
        kind = formats.identify(name, data)
        if kind == "text":
            return formats.parse(kind, data)
        with self._lock:
            reply = self._ask(kind, data)
        if "code" in reply:
            raise InputError(reply["code"], reply["message"])
        warnings = tuple(Notice(**warning) for warning in reply["warnings"])
        return Document(reply["text"], None, tuple(map(tuple, reply["excluded"])), warnings)

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError), process:  # Leaving the block closes its pipes and waits.
                pass

    def _ask(self, kind: str, data: bytes) -> Any:
        if self._process is None or self._process.poll() is not None:
            self.close()
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                command(), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
            )
        process = self._process
        assert process.stdin
        assert process.stdout
        late = threading.Event()

        def give_up() -> None:
            late.set()
            process.kill()

        timer = threading.Timer(limits.PARSER_SECONDS, give_up)
        timer.start()
        try:
            process.stdin.writelines([f"{kind} {len(data)}\n".encode(), data])
            process.stdin.flush()
            return json.loads(process.stdout.readline())
        except BaseException as error:
            self.close()  # Otherwise a late reply could be taken for the next document's.
            if not isinstance(error, OSError | ValueError):
                raise
            if late.is_set():
                message = f"Reading it took over {limits.PARSER_SECONDS} seconds. Save it as text."
                raise InputError("timeout", message) from None
            raise _damaged(kind) from None
        finally:
            timer.cancel()


def _damaged(kind: str) -> InputError:
    return InputError(
        "damaged_file", f"It can't be read as {kind}. Open it and save it again, or ask for a copy."
    )


def main() -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints mustn't reach the parent as a reply.
    _limit_memory()
    while header := requests.readline():
        kind, size = header.decode().split()
        if hasattr(signal, "alarm"):  # Ends a hung parser whose parent was killed.
            signal.alarm(2 * limits.PARSER_SECONDS)
        replies.write(json.dumps(_reply(kind, requests.read(int(size)))).encode() + b"\n")
        replies.flush()
        if hasattr(signal, "alarm"):
            signal.alarm(0)


def _reply(kind: str, data: bytes) -> dict[str, Any]:
    try:
        return asdict(formats.parse(kind, data))
    except InputError as error:
        failure = error
    except MemoryError:
        failure = limits.too_large("Reading it needs too much memory")
    except ImportError as error:
        message = f"This install can't read {kind} ({error}). Install irm-edge again."
        failure = InputError("unsupported_format", message)
    except Exception:  # Parsers raise all sorts on a broken file.
        failure = _damaged(kind)
    return {"code": failure.code, "message": failure.message}


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # A lower limit is already in force.
            resource.setrlimit(resource.RLIMIT_DATA, (limits.PARSER_BYTES, limits.PARSER_BYTES))
