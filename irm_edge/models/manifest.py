"""The record of one stored pair, in the store and in bundles."""

import json
import math
import re
from dataclasses import asdict, dataclass
from typing import Any

from irm_edge.errors import SetupError, check_format
from irm_edge.models.registry import HALVES, Pair, as_lead
from irm_edge.scorer import Lead

FORMAT = 1
_NAME = re.compile(r"[a-z0-9](?:[a-z0-9._-]{0,62}[a-z0-9_])?")


def check_name(name: str) -> str:
    """Names become file names, so they must mean the same on every system."""
    if not _NAME.fullmatch(name):
        raise SetupError(
            "bad_option",
            f"{name!r} can't be a name. Use up to 64 lower-case letters, digits, dots and dashes.",
        )
    return name


@dataclass(frozen=True)
class StoredFile:
    sha256: str
    size: int
    modified_ns: int  # While this and the size hold, the file isn't hashed again.

    @property
    def name(self) -> str:
        return f"{self.sha256[:16]}.gguf"


@dataclass(frozen=True)
class Manifest:
    name: str
    quant: str
    origin: str
    licence: str
    prefix: Lead
    frame: str | None
    self_test: float  # what the fixed text scored on the CPU
    files: dict[str, StoredFile]  # by half

    @property
    def pair(self) -> Pair:
        return Pair(self.name, self.origin, self.licence, self.prefix, self.frame)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}

    def to_bytes(self) -> bytes:
        return json.dumps(self.to_dict(), indent=1).encode()

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Manifest":
        """Raises ValueError, KeyError or TypeError if `data` is malformed."""
        check_format(data["format"], FORMAT, "This model's record")
        files = {half: StoredFile(**data["files"][half]) for half in HALVES}
        names_are_safe = all(_NAME.fullmatch(data[key]) for key in ("name", "quant")) and all(
            re.fullmatch("[0-9a-f]{64}", file.sha256) for file in files.values()
        )
        if not names_are_safe or not math.isfinite(data["self_test"]):
            raise ValueError("it holds an unsafe name or a bad number")
        described = {key: data[key] for key in ("name", "quant", "origin", "licence", "frame")}
        prefix = as_lead(data["prefix"])
        return cls(**described, prefix=prefix, self_test=data["self_test"], files=files)
