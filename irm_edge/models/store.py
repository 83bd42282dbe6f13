"""The folder that holds models and users' calibrations.

A pair exists once its manifest does. Weights are named by their hash and the manifest is replaced
last, so a reader sees the old pair or the new one whenever a writer stops.
"""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import platformdirs

from irm_edge.errors import SetupError
from irm_edge.files import replacing, sha256
from irm_edge.models import registry
from irm_edge.models.manifest import Manifest, StoredFile, check_name
from irm_edge.models.registry import Pair
from irm_edge.results import Listener

_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Store:
    home: Path

    @classmethod
    def locate(cls, home: str | os.PathLike[str] | None = None) -> "Store":
        home = home or os.environ.get("IRM_EDGE_HOME")
        if not home and getattr(sys, "frozen", False):
            built_in = Path(sys.executable).resolve().with_name("store")
            home = built_in if built_in.is_dir() else None
        return cls(Path(home or platformdirs.user_data_dir("irm-edge", False)).expanduser())

    def folder(self, name: str, quant: str) -> Path:
        return self.home / "models" / check_name(name) / check_name(quant)

    def paths(self, manifest: Manifest) -> dict[str, Path]:
        folder = self.folder(manifest.name, manifest.quant)
        return {half: folder / file.name for half, file in manifest.files.items()}

    def contents(self, name: str | None = None) -> list[tuple[str, str]]:
        """The name and weight type of each stored pair, or of those called `name`."""
        found = sorted(path.parts[-3:-1] for path in self.home.glob(f"models/*/*/{_MANIFEST}"))
        return [(stored, quant) for stored, quant in found if name in (None, stored)]

    def manifest(self, name: str, quant: str) -> Manifest | None:
        try:
            data = (self.folder(name, quant) / _MANIFEST).read_bytes()
            return Manifest.from_dict(json.loads(data))
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError) as error:
            raise _damaged(name, quant, "its record can't be read") from error

    def require(self, name: str, quant: str) -> Manifest:
        if manifest := self.manifest(name, quant):
            return manifest
        raise SetupError(
            "model_missing",
            f"{name} ({quant}) isn't in {self.home}. Run `irm-edge models pull {name} --quant "
            f"{quant}`, or with no network, `irm-edge models import BUNDLE`.",
        )

    def resolve(self, name: str | None, quant: str | None) -> tuple[Pair, str]:
        """The pair and weight type that the options mean, whether or not they are stored."""
        known = registry.load()
        name = (name or known.default).lower()
        if name in known.pairs:
            return known.pairs[name], quant or registry.QUANTS[0]
        for _, stored_quant in self.contents(name):
            if quant in (None, stored_quant) and (added := self.manifest(name, stored_quant)):
                return added.pair, stored_quant
        wanted = f"{name!r} at {quant}" if quant else repr(name)
        raise SetupError(
            "unknown_model", f"There is no model {wanted}. `irm-edge models list` shows the names."
        )

    def verify(self, manifest: Manifest, *, thorough: bool = False) -> None:
        """Check the weights against their hashes; unless `thorough`, only if they look changed."""
        files = {}
        for half, path in self.paths(manifest).items():
            recorded = manifest.files[half]
            if not path.is_file():
                raise _damaged(manifest.name, manifest.quant, f"the {half} file is missing")
            files[half] = _describe(path, recorded.sha256)
            if (thorough or files[half] != recorded) and sha256(path) != recorded.sha256:
                raise _damaged(manifest.name, manifest.quant, f"the {half} file has changed")
        if files != manifest.files:
            from filelock import FileLock

            # A store that is read-only, or busy, is just hashed again next time.
            with suppress(OSError), FileLock(self.home / "lock", timeout=0):
                if self.manifest(manifest.name, manifest.quant) == manifest:
                    self._write(replace(manifest, files=files))

    @contextmanager
    def workshop(self, listener: Listener) -> Iterator[Path]:
        """Take the store's lock, and give a scratch folder on the same disk."""
        from filelock import FileLock, Timeout

        self.home.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.home / "lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            listener.say("Waiting for another irm-edge that is changing the store.")
            lock.acquire()
        scratch = self.home / "scratch"
        try:
            shutil.rmtree(scratch, ignore_errors=True)  # Left by a process that was killed.
            scratch.mkdir()
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            lock.release()

    @property
    def downloads(self) -> Path:
        """Where whole files wait for a pull that was interrupted."""
        return self.home / "downloads"

    def commit(self, manifest: Manifest, staged: dict[str, Path]) -> Manifest:
        """Move checked files in from the workshop."""
        folder = self.folder(manifest.name, manifest.quant)
        folder.mkdir(parents=True, exist_ok=True)
        paths = self.paths(manifest)
        for half, path in paths.items():
            with staged[half].open("rb+") as stream:
                os.fsync(stream.fileno())
            staged[half].replace(path)
        files = {half: _describe(paths[half], file.sha256) for half, file in manifest.files.items()}
        manifest = replace(manifest, files=files)
        self._write(manifest)
        for stale in set(folder.glob("*.gguf")) - set(paths.values()):
            with suppress(OSError):  # Windows keeps a file that is in use.
                stale.unlink()
        return manifest

    def remove(self, name: str, quant: str) -> None:
        folder = self.folder(name, quant)
        (folder / _MANIFEST).unlink()
        shutil.rmtree(folder)
        with suppress(OSError):  # Another weight type is still there.
            folder.parent.rmdir()

    def _write(self, manifest: Manifest) -> None:
        with replacing(self.folder(manifest.name, manifest.quant) / _MANIFEST) as stream:
            stream.write(manifest.to_bytes())


def describe(path: Path) -> StoredFile:
    return _describe(path, sha256(path))


def _describe(path: Path, digest: str) -> StoredFile:
    status = path.stat()
    return StoredFile(digest, status.st_size, status.st_mtime_ns)


def _damaged(name: str, quant: str, cause: str) -> SetupError:
    return SetupError(
        "model_damaged",
        f"The stored model {name} ({quant}) is damaged: {cause}. "
        f"Run `irm-edge models pull {name} --quant {quant}`, or import or add it again.",
    )
