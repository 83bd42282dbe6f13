"""Find, list and save calibrations: those in the package, and users' own in the store."""

from pathlib import Path

from irm_edge.errors import SetupError
from irm_edge.files import replacing
from irm_edge.models.manifest import check_name
from irm_edge.models.registry import DATA
from irm_edge.models.store import Store
from irm_edge.scoring.calibration import Calibration, Setup

DEFAULT = "default"
SHIPPED = DATA / "calibrations"


def default_name(model: str, quant: str, method: str) -> str:
    return f"{DEFAULT}-{model}-{quant}-{method}"


def path_in(store: Store, name: str) -> Path:
    return store.home / "calibrations" / f"{check_name(name)}.npz"


def available(store: Store) -> dict[str, Path]:
    """Files by name. A shipped one outranks its copy from a bundle, which may be older."""
    folders = (store.home / "calibrations", SHIPPED)
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.npz"))}


def read(path: Path) -> Calibration:
    return Calibration.from_bytes(path.read_bytes(), path.stem)


def find(store: Store, name: str, model: str, quant: str, method: str) -> Calibration | None:
    """The calibration called `name`; None if it is the default and this set-up has none."""
    files = available(store)
    if name == DEFAULT:
        path = files.get(default_name(model, quant, method))
        return read(path) if path else None
    if name not in files:
        message = f"There is no calibration {name!r}. `irm-edge models list` shows the names."
        raise SetupError("bad_calibration", message)
    calibration = read(files[name])
    made_for = calibration.setup
    if (made_for.model, made_for.quant, made_for.method) != (model, quant, method):
        raise SetupError(
            "bad_calibration",
            f"The calibration {name} was made for {made_for}, not {model} ({quant}, {method}).",
        )
    return calibration


def require_match(calibration: Calibration, name: str, setup: Setup) -> None:
    if calibration.setup != setup:
        raise SetupError(
            "bad_calibration",
            f"The calibration {name} was made with other weights, frame or cleaning for "
            f"{setup}. Make it again with `irm-edge calibrate`.",
        )


def save(calibration: Calibration, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as stream:
        stream.write(calibration.to_bytes())
