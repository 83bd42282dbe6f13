"""Remove the Markdown marks that pasted text carries, and keep the words."""

import re
from collections.abc import Iterator

from irm_edge.results import Span
from irm_edge.text.mapped import Mapped

# Lengths are bounded so that unclosed marks can't make matching quadratic.
_INSIDE = r"(?:[^\n]|\n(?![ \t]*\n)){0,1500}?"
_IMAGE = re.compile(r"!\[[^\[\]]{0,500}\]\([^()]{0,1000}\)")
_WRAPPERS = [
    re.compile(
        r"\[(?P<words>[^\[\]]{1,500})\]"
        r"\([^\s()]{1,1000}(?:\([^\s()]{0,99}\)[^\s()]{0,99})?(?: \"[^\"]{0,200}\")?\)"
    ),
    re.compile(r"<(?P<words>(?:https?://|mailto:)[^\s<>]{1,1000})>"),
    re.compile(
        rf"(?<![\w\\])(?P<mark>_{{1,3}})(?P<words>[^\s_]{_INSIDE})(?<=[^\s_])(?P=mark)(?!\w)"
    ),
]
_MARKS = re.compile(
    r"""^[ \t]*(?:[-=_*][ \t]*){3,}$        # rules and heading underlines
      | ^[ \t]*\#{1,6}(?=[ \t]) | (?<=[ \t])\#+[ \t]*$
      | \\?[*`]+ | ~~
      | \\(?=[][!"\#$%&'()+,./:;<=>?@^_{|}~-]|$)  # escapes and hard breaks
      | \[\^\w{1,20}\]:?                    # footnote marks
      | </?(?:b|i|u|em|strong|sup|sub|br)[ ]?/?>""",
    re.MULTILINE | re.VERBOSE,
)
_LIST_MARK = re.compile(r"[ \t]*(?:[-+\u2013]|\(?\d{1,2}[.)])[ \t]+")
_LINE = re.compile(r"^.*$", re.MULTILINE)


def strip_marks(mapped: Mapped) -> Mapped:
    mapped = mapped.sub(_IMAGE, "")
    for pattern in _WRAPPERS:
        mapped = mapped.cut(
            span
            for match in pattern.finditer(mapped.text)
            for span in ((match.start(), match.start("words")), (match.end("words"), match.end()))
        )
    mapped = mapped.sub(_MARKS, "")
    return mapped.cut(_list_marks(mapped.text))


def _list_marks(text: str) -> Iterator[Span]:
    """Bullets and numbers, but not a dash or a figure that a hard wrap put first on its line."""
    may_start, in_list = True, False
    for line in _LINE.finditer(text):
        if (may_start or in_list) and (mark := _LIST_MARK.match(text, line.start())):
            in_list = True
            yield mark.span()
        content = line[0].rstrip()
        in_list = in_list and bool(content)
        may_start = not content or content[-1] in ".:!?"
