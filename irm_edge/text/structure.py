"""Find the parts of a text that aren't its writer's prose, from the text alone."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from irm_edge.results import Span

_FLAGS = re.MULTILINE | re.IGNORECASE
_MARKS = r"[ \t#*_]*+"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"

_LINE = re.compile(r"^[ \t]*+\S.*", re.MULTILINE)
_YAML = re.compile(r"\A\s*+---[ \t]*\n[\w-]+:.*\n(?:.*\n){0,100}?(?:---|\.\.\.)[ \t]*$", _FLAGS)
_LABEL = re.compile(
    rf"{_MARKS}(?:title|(?:student |full )?name|author|by|student(?: id| number)?|date|class|course"
    rf"|module|period|teacher|instructor|professor|tutor|assignment|word count){_MARKS}:",
    _FLAGS,
)
_DATE = re.compile(
    rf"{_MARKS}(?:{_DAY} {_MONTH},? \d{{4}}|{_MONTH} {_DAY},? \d{{4}}|\d+[-/.]\d+[-/.]\d+){_MARKS}",
    _FLAGS,
)
_FENCE = re.compile(
    r"^[ \t]*+(?P<fence>`{3,}+|~{3,}+)[ \t]*+(?P<language>[\w+#-]*+)[ \t]*$", _FLAGS
)
_PROSE_FENCES = ("text", "txt", "markdown", "md", "plaintext")
_BLOCKS = re.compile(
    r"""(?:(?<=\n\n)|(?<=[:.]\n)|\A)(?:[ \t]*+>.*\n?)++  # quotation, not a wrapped "greater than"
      | ^[ \t]*+\|.*\|[ \t]*$ | ^[ \t]*+\+[-=+:]{3,}+[ \t]*$  # ruled table
      | (?:^[ \t]*+(?:[^\t\n]{1,40}+\t++){2,}+[^\t\n]{0,60}+$\n?){2,}+  # tabbed table
      | <!--(?:(?!<!--)[\s\S])*?-->
      | (?:(?<=\n\n)|\A)[ \t]*+(?:page\ )?\d{1,3}(?:\ of\ \d+)?[ \t]*+(?=\n\n|\n?\Z)  # page number
      | ^\[\^\w{1,20}\]:.*(?:\n[ \t]+\S.*)*+  # footnote
    """,
    _FLAGS | re.VERBOSE,
)
_PARAGRAPH = re.compile(r"(?:^[ \t]*+\S.*\n?)++", re.MULTILINE)
_INDENT = re.compile(r"(?: {2}|\t)[ \t]*+(?![-+*] |\d+[.)] )")
_COLUMN_RULE = re.compile(r"^ *+-{3,}+(?: ++-{3,}+)++ *$", re.MULTILINE)
_REFERENCES = re.compile(
    rf"^{_MARKS}(?:\d+\.? +)?(?:references?(?: list| cited)?|bibliography"
    rf"|works? (?:cited|consulted)|literature cited|sources(?: cited)?){_MARKS}:?{_MARKS}$",
    _FLAGS,
)
_CITATION = re.compile(r"\b(?:1[5-9]|20)\d\d[a-z]?\b|https?://|www\.|\bn\.d\.|\bdoi\b")
_NAME_OR_NUMBER = re.compile(r"(?<!\S)[^\w\s]{0,3}(?:[A-Z\d]|https?:|www\.)")
_LONGEST_TITLE = 35  # words


def non_prose(text: str) -> Iterator[Span]:
    """Front matter, code, block quotations, tables, comments and reference lists."""
    yield from _front_matter(text)
    yield from _fenced_code(text)
    yield from (block.span() for block in _BLOCKS.finditer(text))
    yield from _laid_out_blocks(text)
    yield from _reference_lists(text)


def _front_matter(text: str) -> Iterator[Span]:
    start = 0
    if header := _YAML.match(text):
        start = header.end()
        yield header.span()
    opening = islice(_LINE.finditer(text, start), 8)
    in_name_block = True
    for line in takewhile(lambda line: len(line[0].split()) <= 25, opening):
        in_name_block = in_name_block and len(line[0].split()) <= 8
        if _LABEL.match(line[0]):
            yield line.span()
        elif in_name_block and _DATE.fullmatch(line[0]):
            yield start, line.end()  # Name, teacher, course, date.


def _fenced_code(text: str) -> Iterator[Span]:
    fences = _FENCE.finditer(text)
    for opening in fences:
        closing = next((f for f in fences if f["fence"].startswith(opening["fence"])), None)
        if closing is None:
            return
        holds_most = closing.end() - opening.start() > 0.8 * len(text)
        # A text copied from a chat can bring its fence with it.
        if opening["language"].lower() in _PROSE_FENCES or (holds_most and not opening["language"]):
            yield from (opening.span(), closing.span())
        else:
            yield opening.start(), closing.end()


def _laid_out_blocks(text: str) -> Iterator[Span]:
    """Tables drawn with dashes, and quotations or code set off by indentation."""
    blocks = list(_PARAGRAPH.finditer(text))
    body_is_flush = sum(len(b[0]) for b in blocks if _INDENT.match(b[0])) <= len(text) / 2
    introduced = False
    for block in blocks:
        lines = block[0].splitlines()
        indented = body_is_flush and all(map(_INDENT.match, lines))
        if _COLUMN_RULE.search(block[0]) or (indented and (introduced or len(lines) > 1)):
            yield block.span()
        introduced = block[0].rstrip().endswith(":")


def _reference_lists(text: str) -> Iterator[Span]:
    end = 0
    for heading in _REFERENCES.finditer(text):
        # A wrapped line can be the single word "sources"; a heading has a capital.
        is_heading = heading.start() >= end and not heading[0].islower()
        if is_heading and _CITATION.search(text, heading.end(), heading.end() + 400):
            end = _end_of_entries(text, heading.end())
            if _CITATION.search(text, heading.end(), end):
                yield heading.start(), end


def _end_of_entries(text: str, start: int) -> int:
    """Entries are dense with names, numbers and links. The list ends where prose resumes."""
    end, plain_words = start, 0
    for line in _LINE.finditer(text, start):
        words = line[0].split()
        if len(_NAME_OR_NUMBER.findall(line[0])) >= len(words) / 4 and len(words) < 100:
            end, plain_words = line.end(), 0
        elif (plain_words := plain_words + len(words)) > _LONGEST_TITLE:
            return end
    return len(text) if plain_words < 10 else end
