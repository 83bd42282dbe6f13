"""Options that several commands share."""

import inspect
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from irm_edge.cli.console import ConsoleListener
from irm_edge.errors import InputError, SetupError
from irm_edge.results import Device, Method

if TYPE_CHECKING:
    from irm_edge.detector import Detector

Quant = Annotated[
    Literal["q8_0", "f16", "q4_0"] | None,
    Option(case_sensitive=False, help="Weight type.  [default: q8_0]"),
]
TextField = Annotated[
    str | None, Option(metavar="NAME", help="The field of a record with its text.  [default: text]")
]
IdField = Annotated[
    str | None, Option(metavar="NAME", help="The field of a record with its id.  [default: id]")
]
Ignore = Annotated[
    Path | None,
    Option(metavar="FILE", help="Leave out wording from this file, such as the assignment."),
]


@dataclass(frozen=True)
class ModelFlags:
    model: Annotated[
        str | None, Option(metavar="NAME", help="The pair of models.  [default: smollm2-135m]")
    ] = None
    quant: Quant = None
    method: Annotated[Method | None, Option(help="How tokens are scored.  [default: centred]")] = (
        None
    )
    threads: Annotated[
        int | None, Option(metavar="N", help="Threads to use.  [default: the usable cores]")
    ] = None
    device: Annotated[Device, Option(help="Where to run the models.")] = "auto"
    gpu_layers: Annotated[
        int | None, Option(metavar="N", help="Layers to put on the GPU.  [default: all]")
    ] = None
    low_memory: Annotated[bool, Option("--low-memory", help="Hold one model at a time.")] = False
    offline: Annotated[bool, Option("--offline", help="Never download a model.")] = False

    @property
    def may_download(self) -> bool:
        hub_is_off = os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on")
        return not self.offline and not hub_is_off


@dataclass(frozen=True)
class DetectorFlags(ModelFlags):
    fpr: Annotated[
        float, Option(metavar="RATE", help="The share of human texts that may be flagged.")
    ] = 0.01
    calibration: Annotated[str, Option(metavar="NAME", help="The human texts to compare with.")] = (
        "default"
    )
    fast: Annotated[
        bool, Option("--fast", help="Stop reading a long text once its verdict is safe.")
    ] = False

    def open(
        self, *, pull: bool = True, ignore: str | None = None, cache: bool = False
    ) -> "Detector":
        from irm_edge.detector import Detector

        options = {name: value for name, value in vars(self).items() if name != "offline"}
        with closing(ConsoleListener()) as listener:
            pull = pull and self.may_download
            return Detector(**options, pull=pull, ignore=ignore, cache=cache, listener=listener)


def read_wording(path: Path | None) -> str | None:
    """The text of `--ignore`'s file, in any format that `check` reads."""
    from irm_edge.readers.sources import file_item
    from irm_edge.readers.worker import Parser

    if path is None:
        return None
    try:
        with Parser() as parser:
            return file_item(path, None).read(parser).text
    except InputError as error:
        raise SetupError(error.code, f"--ignore {path}: {error}") from error


def flatten(command: Callable[..., int]) -> Callable[..., int]:
    """Show Typer the fields of a command's data class arguments as options of their own."""
    parameters: list[inspect.Parameter] = []
    groups = {}
    for parameter in inspect.signature(command).parameters.values():
        if is_dataclass(parameter.annotation) and isinstance(parameter.annotation, type):
            groups[parameter.name] = parameter.annotation
        else:
            parameters.append(parameter)
    for group in groups.values():
        parameters += inspect.signature(group).parameters.values()

    @wraps(command)
    def flattened(**values: Any) -> int:
        for name, group in groups.items():
            values[name] = group(
                **{key: values.pop(key) for key in inspect.signature(group).parameters}
            )
        return command(**values)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    vars(flattened)["__signature__"] = inspect.Signature(keywords)
    flattened.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
    return flattened
