"""Tell a file's format, and hand it to its reader."""

import io
import zipfile
from collections.abc import Callable
from importlib import import_module
from pathlib import PurePath

from irm_edge.errors import InputError
from irm_edge.readers import limits
from irm_edge.results import Document

_READERS = {
    "text": "plain",
    "markdown": "markup",
    "html": "markup",
    "docx": "word",
    "odt": "opendocument",
    "rtf": "rtf",
    "pdf": "pdf",
}
_BY_SUFFIX = {".md": "markdown", ".markdown": "markdown"}
_BY_SUFFIX |= dict.fromkeys((".html", ".htm", ".xhtml"), "html")
_BY_SUFFIX |= {f".{name}": name for name in ("docx", "odt", "pdf")}

_PICTURE = "This is a picture. Ask for the typed original."
_ADVICE = {
    ".doc": "This is an old Word file. Open it and save it as .docx.",
    ".pages": "This is a Pages file. In Pages, choose File > Export To > Word.",
    ".gdoc": "This is only a link to Google Docs. Open it and choose File > Download > Word.",
    **dict.fromkeys((".jpg", ".jpeg", ".png", ".heic", ".gif", ".tif", ".tiff", ".webp"), _PICTURE),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "This is a spreadsheet. Save it as CSV."),
    **dict.fromkeys((".pptx", ".ppt", ".odp", ".key"), "These are slides. Copy the prose out."),
    **dict.fromkeys((".7z", ".rar", ".tar", ".gz", ".tgz"), "Unpack this archive first."),
}
_OLD_OFFICE = bytes.fromhex("d0cf11e0a1b11ae1")


def refuse_by_name(name: str) -> None:
    if advice := _ADVICE.get(PurePath(name).suffix.lower()):
        raise InputError("unsupported_format", advice)


def identify(name: str, data: bytes) -> str:
    """A file's format. Contents come first, since people rename files to get them accepted."""
    if not data:
        raise InputError("empty", "The file is empty.")
    if data.lstrip()[:5] == b"%PDF-":
        return "pdf"
    if data.startswith(b"{\\rtf"):
        return "rtf"
    if data.startswith(_OLD_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise InputError("locked", "It has a password. Save a copy without one.")
        refuse_by_name(name)
        raise InputError("unsupported_format", _ADVICE[".doc"])
    if data.startswith(b"PK\x03\x04") and b"word/document" in data:
        return "docx"
    refuse_by_name(name)
    if data.startswith(b"PK\x03\x04") and b"opendocument.text" in data[:100]:
        return "odt"
    return _BY_SUFFIX.get(PurePath(name).suffix.lower(), "text")


def parse(kind: str, data: bytes) -> Document:
    if kind in ("docx", "odt"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            limits.UnpackingBudget(len(data)).spend(archive)
    module = import_module(f"irm_edge.readers.{_READERS[kind]}")
    reader: Callable[[bytes], Document] = getattr(module, f"read_{kind}")
    document = reader(data)
    limits.check_text_size(document.text)
    return document
