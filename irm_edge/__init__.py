"""An offline detector of LLM-written text. Start with `Detector`."""

from typing import TYPE_CHECKING, Any

from irm_edge.errors import InputError, IrmEdgeError, SetupError
from irm_edge.results import (
    VERSION,
    Document,
    Explanation,
    Failure,
    Listener,
    Notice,
    Passage,
    Result,
)

if TYPE_CHECKING:
    from irm_edge.detector import Detector

__version__ = VERSION
__all__ = [
    "Detector",
    "Document",
    "Explanation",
    "Failure",
    "InputError",
    "IrmEdgeError",
    "Listener",
    "Notice",
    "Passage",
    "Result",
    "SetupError",
]


def __getattr__(name: str) -> Any:
    if name == "Detector":  # On demand, so that `--help` and the parser process skip NumPy.
        from irm_edge.detector import Detector

        return Detector
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
