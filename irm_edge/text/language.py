"""Tell which languages a text is in."""

from collections import Counter
from collections.abc import Collection

from irm_edge.text.words import split_words

_PIECE_WORDS = 40
_MOST_FOREIGN = 0.25  # Up to this share may be quotations in another language.
# Common in English, and no common word of its neighbours.
_ENGLISH = frozenset(
    "the and that with for this are were be been have has had not it its they their them you "
    "your she his from which would could should what when there but or by can if because "
    "about to of people who how than these those our".split()
)
_PLAINLY_ENGLISH = 3  # different ones of those words in a piece


def main_language(text: str) -> str:
    """The ISO 639 code of the language that most of `text` is in."""
    pieces = _pieces(text)
    doubtful = [piece for piece in pieces if not _plainly_english(piece)]
    if len(doubtful) < len(pieces) / 2:
        return "en"
    return Counter(map(_identify, doubtful)).most_common(1)[0][0]


def is_written_in(text: str, languages: Collection[str]) -> bool:
    pieces = _pieces(text)
    allowed = len(pieces) * _MOST_FOREIGN
    if "en" in languages:
        pieces = [piece for piece in pieces if not _plainly_english(piece)]
    return len(pieces) <= allowed or sum(_identify(p) not in languages for p in pieces) <= allowed


def _pieces(text: str) -> list[list[str]]:
    words = split_words(text)
    count = max(1, len(words) // _PIECE_WORDS)
    return [words[len(words) * i // count : len(words) * (i + 1) // count] for i in range(count)]


def _plainly_english(words: list[str]) -> bool:
    return len(_ENGLISH.intersection(map(str.lower, words))) >= _PLAINLY_ENGLISH


def _identify(words: list[str]) -> str:
    import py3langid  # A second and 100 MiB, which English essays don't need to spend.

    return str(py3langid.classify(" ".join(words).lower())[0])
