"""One file that carries models and calibrations to a machine with no network.

It is a zip. `bundle.json` gives the format version, the models' records and every member's hash.
"""

import hashlib
import json
import re
import shutil
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from irm_edge.errors import SetupError, check_format
from irm_edge.files import megabytes, replacing, sha256
from irm_edge.models import calibrations, self_test
from irm_edge.models.manifest import Manifest
from irm_edge.models.registry import DATA
from irm_edge.models.store import Store
from irm_edge.results import VERSION, Listener
from irm_edge.scorer import Runtime

FORMAT = 1
_INDEX = "bundle.json"
_MEMBER = re.compile(r"(?:weights|calibrations|licences)/[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_LARGEST_SMALL_FILE = 256 * 2**20
_MALFORMED = (
    zipfile.BadZipFile, zlib.error, EOFError, ValueError, LookupError, TypeError, AttributeError,
    NotImplementedError, RuntimeError,
)  # fmt: skip


def export(store: Store, manifests: Sequence[Manifest], target: Path) -> list[str]:
    """Write the pairs, with their calibrations and licences. Returns the calibrations' names."""
    files: dict[str, Path] = {}
    for manifest in manifests:
        store.verify(manifest, thorough=True)
        files |= {f"weights/{path.name}": path for path in store.paths(manifest).values()}
        if (licence := DATA / "licences" / f"{manifest.licence}.txt").is_file():
            files[f"licences/{licence.name}"] = licence
    pairs = {(manifest.name, manifest.quant) for manifest in manifests}
    carried = []
    for name, path in calibrations.available(store).items():
        setup = calibrations.read(path).setup
        if (setup.model, setup.quant) in pairs:
            files[f"calibrations/{path.name}"] = path
            carried.append(name)
    index = {
        "format": FORMAT,
        "version": VERSION,
        "models": [manifest.to_dict() for manifest in manifests],
        "files": {name: sha256(path) for name, path in files.items()},
    }
    with (
        replacing(target) as stream,
        zipfile.ZipFile(stream, "w", strict_timestamps=False) as archive,
    ):
        archive.writestr(_INDEX, json.dumps(index, indent=1))
        for name, path in files.items():
            archive.write(path, name)
    return carried


def import_(
    store: Store, source: Path, runtime: Runtime, listener: Listener
) -> tuple[list[Manifest], list[str]]:
    """Verify the whole bundle, then move it into the store. Returns its pairs and calibrations."""
    with source.open("rb") as stream:
        try:
            archive = zipfile.ZipFile(stream)
            hashes, manifests = _read_index(archive)
        except (*_MALFORMED, OSError) as error:
            raise _refused(source, error) from error
        with archive, store.workshop(listener) as scratch:
            try:
                _unpack(archive, hashes, scratch)
            except _MALFORMED as error:
                raise _refused(source, error) from error
            new = {
                path: calibrations.path_in(store, path.stem)
                for path in scratch.glob("calibrations/*")
            }
            for path in new:
                calibrations.read(path)
            staged = [
                _stage(manifest, scratch, number) for number, manifest in enumerate(manifests)
            ]
            for manifest, files in zip(manifests, staged, strict=True):
                self_test.repeat(manifest, files, runtime)

            for manifest, files in zip(manifests, staged, strict=True):
                store.commit(manifest, files)
            for path, target in new.items():
                _keep_replaced(target, path, listener)
                _move(path, target)
            for path in list(scratch.glob("licences/*")):
                _move(path, store.home / "licences" / path.name)
    return manifests, sorted(path.stem for path in new)


def _read_index(archive: zipfile.ZipFile) -> tuple[dict[str, str], list[Manifest]]:
    for member in archive.infolist():
        if not member.filename.startswith("weights/") and member.file_size > _LARGEST_SMALL_FILE:
            raise ValueError(f"{member.filename} is too large")
    index: Any = json.loads(archive.read(_INDEX))
    check_format(index["format"], FORMAT, "This bundle")
    hashes: dict[str, str] = index["files"]
    if sorted(archive.namelist()) != sorted([_INDEX, *hashes]):
        raise ValueError("its files aren't the ones that it lists")
    if unsafe := [name for name in hashes if not _MEMBER.fullmatch(name)]:
        raise ValueError(f"the path {unsafe[0]!r} isn't allowed")
    manifests = [Manifest.from_dict(record) for record in index["models"]]
    for manifest in manifests:
        if any(hashes.get(f"weights/{f.name}") != f.sha256 for f in manifest.files.values()):
            raise ValueError(f"the weights of {manifest.name} are missing")
    return hashes, manifests


def _unpack(archive: zipfile.ZipFile, hashes: dict[str, str], scratch: Path) -> None:
    size = sum(member.file_size for member in archive.infolist())
    if size > shutil.disk_usage(scratch).free:
        raise SetupError(
            "io_error", f"The bundle needs {megabytes(size)} free in {scratch.parent}."
        )
    for name, expected in hashes.items():
        path = scratch / name
        path.parent.mkdir(exist_ok=True)
        digest = hashlib.sha256()
        with archive.open(name) as packed, path.open("wb") as unpacked:
            while data := packed.read(2**20):
                digest.update(data)
                unpacked.write(data)
        if digest.hexdigest() != expected:
            raise ValueError(f"{name} has the wrong hash")


def _stage(manifest: Manifest, scratch: Path, number: int) -> dict[str, Path]:
    """Give a pair its own name for each file, since two pairs can share one."""
    staged = {}
    for half, file in manifest.files.items():
        staged[half] = scratch / f"{number}-{half}"
        try:
            staged[half].hardlink_to(scratch / "weights" / file.name)
        except OSError:  # as on a FAT memory stick
            shutil.copyfile(scratch / "weights" / file.name, staged[half])
    return staged


def _keep_replaced(target: Path, new: Path, listener: Listener) -> None:
    """A user's calibration can't be rebuilt without its texts, so it is never just overwritten."""
    is_own = target.exists() and not target.stem.startswith(calibrations.DEFAULT)
    if is_own and (digest := sha256(target)) != sha256(new):
        kept = shutil.copyfile(target, target.with_stem(f"{target.stem[:50]}-{digest[:8]}"))
        listener.say(f"The earlier calibration {target.stem} is now called {kept.stem}.")


def _move(path: Path, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    path.replace(target)


def _refused(source: Path, error: Exception) -> SetupError:
    return SetupError(
        "bad_bundle",
        f"{source} is damaged, cut short or not a bundle ({error}). Nothing was changed.",
    )
