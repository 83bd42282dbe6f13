"""Lines about the store for `models list` and `doctor`, each with whether all is well."""

from collections.abc import Iterator

from irm_edge.errors import SetupError
from irm_edge.files import megabytes
from irm_edge.models import calibrations, registry
from irm_edge.models.store import Store
from irm_edge.reports.wording import one_line


def model_lines(store: Store, *, every: bool) -> Iterator[tuple[str, bool]]:
    """Stored pairs and, with `every`, those that could be pulled."""
    known = registry.load().pairs
    calibrated = calibrations.available(store)
    for name in dict.fromkeys([*known, *(name for name, _ in store.contents())]):
        for _, quant in store.contents(name) or [(name, "")] * every:
            try:
                state = "not downloaded"
                if quant:
                    manifest = store.require(name, quant)
                    store.verify(manifest)
                    state = f"{quant}, {megabytes(manifest.size)}"
                pair, quant = store.resolve(name, quant or None)
            except SetupError as error:
                yield one_line(f"{name:14} {error}"), False
                continue
            has_default = calibrations.default_name(name, quant, pair.default_method) in calibrated
            about = f"{pair.about}, {'calibrated' if has_default else 'uncalibrated'}"
            yield one_line(f"{name:14} {state:16} {about}. Licence: {pair.licence}"), True


def calibration_lines(store: Store) -> Iterator[tuple[str, bool]]:
    for name, path in calibrations.available(store).items():
        try:
            calibration = calibrations.read(path)
        except SetupError as error:
            yield one_line(error), False
            continue
        shown = calibrations.DEFAULT if name.startswith(calibrations.DEFAULT) else name
        texts = f"{len(calibration.lengths):,} texts in {', '.join(calibration.languages)}"
        yield one_line(f"{shown:14} {calibration.setup}, {texts}"), True
