"""How large an input may be. docs/inputs.md states the same numbers."""

import zipfile

from irm_edge.errors import InputError

MIB = 2**20
FILE_BYTES = 200 * MIB
CHARACTERS = 5_000_000
WORDS = 500_000
UNPACKED_BYTES = 4096 * MIB
UNPACKED_RATIO = 100  # Real documents shrink less than this; bombs by about 1,000.
ALWAYS_UNPACKED_BYTES = 32 * MIB
ARCHIVE_MEMBERS = 20_000
ARCHIVE_DEPTH = 3
PARSER_SECONDS = 60
PARSER_BYTES = 2048 * MIB


def too_large(what: str) -> InputError:
    return InputError("too_large", f"{what}. Split it into smaller parts.")


def check_file_size(size: int) -> None:
    if size > FILE_BYTES:
        raise too_large(f"The file is over the limit of {FILE_BYTES // MIB} MiB")


def check_text_size(text: str) -> None:
    if len(text) > CHARACTERS:
        raise too_large(f"The text is over the limit of {CHARACTERS:,} characters")
    if len(text.split(maxsplit=WORDS)) > WORDS:
        raise too_large(f"The text is over the limit of {WORDS:,} words")


class UnpackingBudget:
    """What one zip file may unpack to, with the zips inside it."""

    def __init__(self, packed_size: int) -> None:
        self._bytes = min(UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, packed_size * UNPACKED_RATIO))
        self._members = ARCHIVE_MEMBERS

    def spend(self, archive: zipfile.ZipFile) -> None:
        """Stated sizes can be trusted: zipfile stops reading a deflated member at its own."""
        members = archive.infolist()
        if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
            raise InputError(
                "unsupported_format", "The zip uses an unusual compression. Unpack it first."
            )
        self._bytes -= sum(member.file_size for member in members)
        self._members -= len(members)
        if self._bytes < 0:
            raise InputError(
                "too_large",
                f"It unpacks to over {UNPACKED_RATIO} times its size, or over "
                f"{UNPACKED_BYTES // MIB:,} MiB. If you trust it, unpack it yourself.",
            )
        if self._members < 0:
            raise too_large(f"The zip holds over {ARCHIVE_MEMBERS:,} files")
