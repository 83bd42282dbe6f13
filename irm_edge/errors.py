"""The exceptions, and the stable codes that they and warnings carry."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

ErrorCode = Literal[
    # One input
    "not_found",
    "unreadable",
    "empty",
    "binary",
    "no_text",
    "locked",
    "unsupported_format",
    "damaged_file",
    "too_large",
    "timeout",
    "bad_record",
    "bad_request",
    # The whole run
    "bad_option",
    "unknown_model",
    "model_missing",
    "model_damaged",
    "model_mismatch",
    "download_failed",
    "self_test_failed",
    "bad_calibration",
    "bad_bundle",
    "newer_format",
    "cannot_resume",
    "no_gpu",
    "unsupported_cpu",
    "engine_failed",
    "io_error",
]

WarningCode = Literal[
    "look_alikes",
    "zero_width",
    "hidden_text",
    "unread_pages",
    "mostly_excluded",
    "past_calibration",
    "stopped_early",
]


class IrmEdgeError(Exception):
    """A failure with a stable `code` and a one-line `message` for the user."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class InputError(IrmEdgeError):
    """One input can't be checked. The others still can."""


class SetupError(IrmEdgeError):
    """The models, a calibration, the machine or an option rules out the whole run."""


@contextmanager
def os_errors() -> Iterator[None]:
    """Report a full disk, a missing folder and the like as a `SetupError`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise SetupError("io_error", f"{where}{error.strerror or error}.") from error


def check_format(found: int, supported: int, what: str) -> None:
    if found > supported:
        raise SetupError("newer_format", f"{what} was made by a newer irm-edge. Upgrade to use it.")
