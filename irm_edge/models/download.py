"""Fetch files from Hugging Face."""

import logging
import os
from pathlib import Path
from typing import Any

from irm_edge.errors import SetupError
from irm_edge.files import sha256
from irm_edge.models.registry import Source
from irm_edge.results import Listener


def fetch(source: Source, downloads: Path, listener: Listener) -> Path:
    """Download a source's files into a folder under `downloads`, and check their hashes."""
    # The library reads these when it is imported, and is slow to import.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import httpx2
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)
    endpoint = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
    folder = downloads / source.repo.replace("/", "--")
    for name, expected in source.files.items():
        path = folder / name
        if expected and path.is_file() and sha256(path) == expected:
            continue
        path.unlink(missing_ok=True)
        try:
            # With no network this fails at once, where the download would retry for half a minute.
            url = hf_hub_url(source.repo, name, revision=source.revision, endpoint=endpoint)
            get_hf_file_metadata(url, token=False)
            hf_hub_download(
                source.repo,
                name,
                revision=source.revision,
                local_dir=folder,
                endpoint=endpoint,
                token=False,
                tqdm_class=_progress_class(f"{source.repo}/{name}", listener),
            )
        except (OSError, ValueError, RuntimeError, httpx2.HTTPError) as error:
            if isinstance(error, OSError) and error.errno:
                raise  # The disk, which another source wouldn't mend.
            raise SetupError(
                "download_failed", f"{source.repo} couldn't be downloaded ({_cause(error)})."
            ) from error
        if expected and sha256(path) != expected:
            path.unlink()
            raise SetupError("download_failed", f"{source.repo}/{name} has the wrong hash.")
    return folder


def _cause(error: BaseException) -> str:
    # A refusal and a missing network arrive as the same exception, with the real one behind it.
    cause = error.__cause__ or error
    if response := getattr(cause, "response", None):
        return f"the server answered {response.status_code}"
    return f"no connection: {str(cause).partition(chr(10))[0] or type(cause).__name__}"


def _progress_class(label: str, listener: Listener) -> Any:
    from tqdm import tqdm

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(
                total=options.get("total"), initial=options.get("initial", 0), disable=True
            )

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            listener.advance(label, int(self.n), self.total)

    return Progress
