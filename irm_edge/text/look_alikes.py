"""Letters from other alphabets that pass for Latin ones."""

import re

from irm_edge.text.mapped import Mapped

_TWINS = {
    "a": "аɑα", "b": "Ьᖯ", "c": "сϲᴄ", "d": "ԁ", "e": "еҽ", "g": "ɡց", "h": "һհ", "i": "іιӏ",
    "j": "јϳ", "k": "κ", "n": "ո", "o": "оοօᴏ", "p": "рρ", "q": "ԛ", "r": "ⲅ", "s": "ѕꜱ",
    "u": "սυ", "v": "ѵνᴠ", "w": "ԝѡᴡ", "x": "х", "y": "уү", "z": "ᴢ",
    "A": "АΑ", "B": "ВΒ", "C": "СϹ", "E": "ЕΕ", "H": "НΗ", "I": "ІΙӀ", "J": "Ј", "K": "КΚ",
    "M": "МΜ", "N": "Ν", "O": "ОΟ", "P": "РΡ", "Q": "Ԛ", "S": "Ѕ", "T": "ТΤ", "W": "Ԝ",
    "X": "ХΧ", "Y": "УΥҮ", "Z": "Ζ",
}  # fmt: skip
_TO_LATIN = {ord(twin): latin for latin, twins in _TWINS.items() for twin in twins}
_ANY_TWIN = re.compile(f"[{''.join(_TWINS.values())}]")
_WORD = re.compile(r"[^\W\d_]+")
_LAST_LATIN = "\u024f"
_MATHS = set("αικρυν")


def restore_latin(mapped: Mapped) -> tuple[Mapped, int]:
    """Undo look-alike letters in a Latin-script text, and count the words that had them."""
    if not _ANY_TWIN.search(mapped.text):
        return mapped, 0
    words = list(_WORD.finditer(mapped.text))
    foreign = [max(word[0].translate(_TO_LATIN)) > _LAST_LATIN for word in words]
    if sum(foreign) > len(words) / 2:
        return mapped, 0
    edits = []
    for index, word in enumerate(words):
        twins = _ANY_TWIN.findall(word[0])
        if not twins or foreign[index]:
            continue
        is_symbol = len(word[0]) <= 3 and _MATHS.issuperset(twins)  # "α", "hν", "κB"
        in_quotation = len(twins) == len(word[0]) and any(foreign[max(index - 1, 0) : index + 2])
        if not is_symbol and not in_quotation:
            edits.append((*word.span(), word[0].translate(_TO_LATIN)))
    return mapped.replace(edits), len(edits)
