"""Expand paths into documents: folders, zips and record files, lazily and in a stable order."""

import io
import os
import re
import stat
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePath
from typing import IO

from irm_edge.errors import InputError
from irm_edge.readers import formats, limits, plain, records
from irm_edge.readers.records import Fields, Record
from irm_edge.readers.worker import Parser
from irm_edge.results import Document, Id

STDIN = "-"
_CLUTTER = re.compile(r"\..*|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini", re.IGNORECASE | re.DOTALL)
# How irm-edge's own JSON Lines, CSV, HTML and text output begin.
_OWN_OUTPUT = re.compile(
    rb'\{"schema": \d+, "id": |\{"format": ?\d+, ?"setup":'
    rb"|(?:\xef\xbb\xbf)?id,verdict,reason,score,"
    rb"|<!doctype html>\s*<!-- irm-edge report -->|irm-edge results\n\n"
)


@dataclass(frozen=True)
class Item:
    """One document, not yet read."""

    id: Id
    load: Callable[[Parser], Document]  # Raises InputError.
    record: Record = field(default_factory=dict)

    def read(self, parser: Parser) -> Document:
        return replace(self.load(parser), id=self.id)


def file_item(path: Path, id: Id) -> Item:
    """One ordinary file as one document."""

    def read() -> bytes:
        with _explained():
            if path.is_dir() or path.suffix.lower() in (".zip", *records.SUFFIXES):
                message = (
                    "It holds several documents. Check it as a batch, or send them one by one."
                )
                raise InputError("unsupported_format", message)
            _require_regular(path)
        return _read_file(path)

    return _document(id, path.name, read)


def is_own_output(path: Path) -> bool:
    with path.open("rb") as stream:
        return bool(_OWN_OUTPUT.match(stream.read(100)))


def expand(
    paths: Iterable[str | os.PathLike[str]],
    fields: Fields | None = None,
    skip: Callable[[Path], bool] = lambda _: False,
) -> Iterator[Item]:
    """Every document under `paths`. What can't be opened becomes an item that fails to load."""
    walker = _Walker(fields or Fields(), skip)
    for path in paths:
        if path == STDIN:
            yield from walker.guarded(STDIN, walker.standard_input())
        else:
            name = os.fspath(path)
            yield from walker.guarded(name, walker.path(name))


class _Walker:
    def __init__(self, fields: Fields, skip: Callable[[Path], bool]) -> None:
        self._fields = fields
        self._skip = skip
        self._open_folders: set[Path] = set()

    def guarded(self, name: str, items: Iterator[Item]) -> Iterator[Item]:
        try:
            with _explained():
                yield from items
        except InputError as error:
            yield _failed(_id(name), error)

    def standard_input(self) -> Iterator[Item]:
        data = _read_stream(sys.stdin.buffer) if sys.stdin else b""
        if self._fields.text or self._fields.id:
            kind = "jsonl" if re.match(rb"\W*\{", data) else "csv"
            yield from self._records(STDIN, kind, data)
        else:
            yield _document(STDIN, "", lambda: data)

    def path(self, name: str) -> Iterator[Item]:
        path = Path(name)
        if not name:
            raise FileNotFoundError
        if path.is_dir():
            formats.refuse_by_name(path.name if path.suffix.lower() == ".pages" else "")
            yield from self._folder(name)
        elif self._skip(path):
            return
        elif path.suffix.lower() == ".zip":
            _require_regular(path)
            with path.open("rb") as stream:
                yield from self._archive(
                    name, stream, limits.UnpackingBudget(path.stat().st_size), 1
                )
        else:
            yield from self._file(name, partial(_read_file, path))

    def _folder(self, name: str) -> Iterator[Item]:
        real = Path(name).resolve()
        if real in self._open_folders:  # A link back to a folder above.
            return
        is_top = not self._open_folders
        self._open_folders.add(real)
        empty = True
        try:
            for entry in sorted(os.listdir(name), key=_natural):
                if not _CLUTTER.fullmatch(entry):
                    child = entry if name == "." else os.path.join(name, entry)
                    for item in self.guarded(child, self._entry(child)):
                        empty = False
                        yield item
        finally:
            self._open_folders.remove(real)
        if empty and is_top:
            raise InputError("empty", "There is nothing to check in the folder.")

    def _entry(self, name: str) -> Iterator[Item]:
        path = Path(name)
        if not path.is_dir():
            _require_regular(path)
            if is_own_output(path):
                return
        yield from self.path(name)

    def _archive(
        self, name: str, stream: IO[bytes], budget: limits.UnpackingBudget, depth: int
    ) -> Iterator[Item]:
        if depth > limits.ARCHIVE_DEPTH:
            message = f"Zips are nested over {limits.ARCHIVE_DEPTH} deep. Unpack them first."
            raise InputError("too_large", message)
        with _unzipping(), zipfile.ZipFile(stream) as archive:
            budget.spend(archive)
            members = [
                member
                for member in sorted(archive.infolist(), key=lambda m: _natural(_member_name(m)))
                if not member.filename.endswith("/") and not _is_clutter(member.filename)
            ]
            if not members:
                raise InputError("empty", "There is nothing to check in the zip.")
            for member in members:
                inner = f"{name}/{_member_name(member)}"
                yield from self.guarded(inner, self._member(inner, archive, member, budget, depth))

    def _member(
        self,
        name: str,
        archive: zipfile.ZipFile,
        member: zipfile.ZipInfo,
        budget: limits.UnpackingBudget,
        depth: int,
    ) -> Iterator[Item]:
        if member.flag_bits & 1:
            raise InputError("locked", "The zip has a password. Unpack it first.")
        limits.check_file_size(member.file_size)
        with _unzipping(), archive.open(member) as stream:
            data = stream.read(member.file_size)
        if name.lower().endswith(".zip"):
            yield from self._archive(name, io.BytesIO(data), budget, depth + 1)
        elif not _OWN_OUTPUT.match(data):
            yield from self._file(name, lambda: data)

    def _file(self, name: str, read: Callable[[], bytes]) -> Iterator[Item]:
        if kind := records.SUFFIXES.get(PurePath(name).suffix.lower()):
            yield from self._records(name, kind, read())
        else:
            yield _document(_id(name), name, read)

    def _records(self, name: str, kind: str, data: bytes) -> Iterator[Item]:
        text = plain.decode(data) if data else ""
        empty = True
        is_csv = kind == "csv" and text.strip()
        for number, record in (
            records.read_csv(text, self._fields) if is_csv else records.read_jsonl(text)
        ):
            empty = False
            yield self._record(f"{_id(name)}:{number}", record)
        if empty:
            raise InputError("empty", "The file has no records.")

    def _record(self, id: Id, record: Record | InputError) -> Item:
        if isinstance(record, InputError):
            return _failed(id, record)
        try:
            own_id = self._fields.id_of(record)
            id = id if own_id is None else own_id
            text = self._fields.text_of(record)
        except InputError as error:
            return _failed(id, error)
        return Item(id, lambda _: Document(text), record)


def _document(id: Id, name: str, read: Callable[[], bytes]) -> Item:
    return Item(id, lambda parser: parser.read(name, read()))


def _failed(id: Id, error: InputError) -> Item:
    def fail(_: Parser) -> Document:
        raise error

    return Item(id, fail)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError("not_found", "There is no such file or folder.") from error
    except OSError as error:
        raise InputError("unreadable", f"It can't be read: {error.strerror or error}.") from error
    except ValueError as error:  # a NUL or a lone surrogate in a path
        raise InputError("not_found", "That can't be the name of a file.") from error


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise InputError("damaged_file", "The zip is damaged. Download it again.") from error


def _read_file(path: Path) -> bytes:
    with _explained():
        limits.check_file_size(path.stat().st_size)
        with path.open("rb") as stream:
            return _read_stream(stream)


def _read_stream(stream: IO[bytes]) -> bytes:
    parts: list[bytes] = []
    while part := stream.read(limits.MIB):
        parts.append(part)
        limits.check_file_size(len(parts) * limits.MIB - limits.MIB + len(part))
    return b"".join(parts)


def _require_regular(path: Path) -> None:
    """Opening a pipe or a device could wait for ever."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise InputError("unreadable", "It isn't an ordinary file.")


def _is_clutter(member_name: str) -> bool:
    return any(_CLUTTER.fullmatch(part) for part in PurePath(member_name).parts if part != "..")


def _member_name(member: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so."""
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _id(name: str) -> str:
    """A path as valid Unicode, whatever the locale."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _natural(name: str) -> tuple[list[str | int], str]:
    """Sorts essay2 before essay10, the same on every system."""
    parts = re.split("([0-9]{1,18})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
