"""Bytes to text."""

import charset_normalizer

from irm_edge.errors import InputError
from irm_edge.readers import limits
from irm_edge.results import Document

_CONTROLS = [chr(code) for code in (*range(9), *range(14, 27), *range(28, 32))]


def decode(data: bytes) -> str:
    encodings = ["utf_8", "utf_16", "utf_32", "cp1252"]
    # With nothing to sample, the first encoding that fits wins. The library's guess from samples
    # misreads valid UTF-8 that has hidden or look-alike characters.
    best = charset_normalizer.from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=encodings,
        preemptive_behaviour=False,
    ).best()
    text = str(best or "")
    if best is None or sum(map(text.count, _CONTROLS)) > 4 + len(text) / 20:
        raise InputError(
            "binary", "This isn't text in UTF-8, UTF-16 or Windows-1252, nor a known document type."
        )
    return text


def read_text(data: bytes) -> Document:
    if len(data) > 4 * limits.CHARACTERS:
        raise limits.too_large(f"The text is over the limit of {limits.CHARACTERS:,} characters")
    text = decode(data)
    if not text or text.isspace():
        raise InputError("empty", "The file is empty.")
    return Document(text)
