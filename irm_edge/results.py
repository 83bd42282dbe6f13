"""What a check returns."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from irm_edge.errors import ErrorCode, IrmEdgeError, WarningCode

VERSION = "0.1.0"
SCHEMA = 1

Id = str | int | float | None
Span = tuple[int, int]
Verdict = Literal["llm", "mixed", "human", "inconclusive"]
Reason = Literal["too_short", "language", "not_prose", "uncalibrated"]
Method = Literal["centred", "irm"]
Device = Literal["auto", "cpu", "gpu"]


@dataclass(frozen=True)
class Passage:
    """A stretch of the text as read. Offsets are half-open and count code points."""

    start: int
    end: int
    score: float
    text: str


@dataclass(frozen=True)
class Notice:
    """A warning about a result."""

    code: WarningCode
    message: str


@dataclass(frozen=True)
class Explanation:
    """What a report needs to show its reasons."""

    text: str
    sentences: tuple[Passage, ...]
    excluded: tuple[Span, ...]
    human_scores: tuple[float, ...]  # of the calibration texts that this one was ranked among


@dataclass(frozen=True)
class Result:
    """A verdict on one document. docs/output.md describes the fields."""

    id: Id
    verdict: Verdict
    reason: Reason | None
    score: float | None
    threshold: float | None
    p_value: float | None
    fpr: float
    words: int
    words_excluded: int
    tokens: int
    tokens_read: int
    coverage: float
    passages: tuple[Passage, ...]
    warnings: tuple[Notice, ...]
    model: str
    quant: str
    method: Method
    calibration: str | None
    version: str = VERSION
    explanation: Explanation | None = field(default=None, repr=False, compare=False)

    @property
    def flagged(self) -> bool:
        return self.verdict in ("llm", "mixed")

    def to_dict(self) -> dict[str, Any]:
        """The result's JSON form."""
        row = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "explanation"}
        for name in ("passages", "warnings"):
            row[name] = [asdict(item) for item in row[name]]
        return {"schema": SCHEMA, **row}


@dataclass(frozen=True)
class Failure:
    """An input that couldn't be checked."""

    id: Id
    code: ErrorCode
    message: str

    @classmethod
    def of(cls, id: Id, error: IrmEdgeError) -> "Failure":
        return cls(id, error.code, error.message)

    def to_dict(self) -> dict[str, Any]:
        """The failure's JSON form."""
        error = {"code": self.code, "message": self.message}
        return {"schema": SCHEMA, "id": self.id, "error": error}


Outcome = Result | Failure


@dataclass(frozen=True)
class Document:
    """A text as read, with what its reader knows about it."""

    text: str
    id: Id = None
    excluded: tuple[Span, ...] = ()
    warnings: tuple[Notice, ...] = ()


class Listener:
    """Hears about slow work, such as a download. This one ignores it."""

    def say(self, message: str) -> None:
        """Something that the user should know."""

    def advance(self, label: str, done: int, total: int | None) -> None:
        """`done` bytes of `total` have arrived."""
