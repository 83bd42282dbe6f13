import random
import re
import textwrap
import unicodedata

import pytest
from conftest import ESSAY

from irm_edge.text.clean import clean, phrases
from irm_edge.text.mapped import Mapped
from irm_edge.text.sentences import split_sentences

TEXT = ESSAY.read_text() + '\nZoë\'s café - a well-known one - said "finally..." in 1990-1995.\n'
BODY = "The first paragraph is prose.\n\n{}\n\nSo is the last."


def wrapped(text, width):
    return "\n".join(textwrap.fill(line, width) for line in text.splitlines())


SAVED_AS = {
    "crlf": lambda t: t.replace("\n", "\r\n"),
    "cr": lambda t: t.replace("\n", "\r"),
    "bom": lambda t: "\ufeff" + t,
    "wrapped": lambda t: wrapped(t, 72),
    "wrapped narrowly": lambda t: wrapped(t, 23),
    "one line": lambda t: " ".join(t.split()),
    "indented": lambda t: t.replace("\n\n", "\n\n\t"),
    "double spaces": lambda t: t.replace(". ", ".  "),
    "lost breaks": lambda t: t.replace(".\n\n", "."),
    "no-break spaces": lambda t: t.replace(" ", "\xa0"),
    "curly": lambda t: re.sub('"(.*?)"', r"“\1”", t).replace("'", "’").replace("...", "…"),
    "dashes": lambda t: t.replace(" - ", "—").replace("0-1", "0–1"),
    "decomposed": lambda t: unicodedata.normalize("NFD", t),
    "ligatures": lambda t: t.replace("fi", "ﬁ"),
    "soft hyphens": lambda t: t.replace("library", "li\xadbrary"),
    "markdown": lambda t: "# " + t.replace("vital", "**vital**").replace("phone", "[phone](a.b)"),
    "underscores": lambda t: t.replace("quiet room", "_quiet room_").replace("\n\nCr", "\n\n- Cr"),
    "title line": lambda t: "Title: On Libraries\n\n" + t,
    "zero width": lambda t: t.replace("e", "e\u200b"),
    "look-alikes": lambda t: t.translate(str.maketrans("aeoc", "аеос")),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_saving_does_not_change_the_prose(how):
    assert clean(SAVED_AS[how](TEXT)).prose.text == clean(TEXT).prose.text


def test_only_disguises_are_counted():
    disguised = clean("The c\u200bat sаt on the mаt.")
    assert (disguised.zero_width, disguised.look_alikes) == (1, 2)
    innocent = "\ufeffAn α particle, the word а также, and 👩\u200d🔬 are all in this text."
    assert (clean(innocent).zero_width, clean(innocent).look_alikes) == (0, 0)
    assert clean("Он сказал, что сор у реки.").prose.text == "Он сказал, что сор у реки."


@pytest.mark.parametrize(
    "part",
    [
        "```python\nx = 1\n\ny = 2\n```",
        "> Someone else's\n> words.",
        "| a | b |\n|---|---|\n| 1 | 2 |",
        "Year\tTown\tVisits\n2019\tLeeds\t12",
        "  Year   Town\n  ------ ------\n  2019   Leeds",
        "    A quotation set off\n    by its indent.",
        "<!-- a note\nto self -->",
        "Page 2 of 3",
    ],
)
def test_non_prose_is_left_out(part):
    cleaned = clean(BODY.format(part))
    assert cleaned.prose.text == "The first paragraph is prose. So is the last."
    assert cleaned.words_excluded > 0


@pytest.mark.parametrize(
    "text",
    [
        "---\ntitle: Mine\n---\nMy prose.",
        "Name: Ann Lee\nClass: 9B\n\nMy prose.",
        "Ann Lee\nMr Roy\nEnglish 9\n4 March 2025\n\nMy prose.",
        "My prose.\n\nWorks Cited\n\nRoy, A. Books. Leeds, 2019.\nLee, B. More. York, 2020.",
        "```text\nMy prose.\n```",
    ],
)
def test_front_and_back_matter_is_left_out(text):
    assert clean(text).prose.text == "My prose."


def test_a_heading_cannot_hide_an_essay():
    assert clean("References\n\nIn 2019 " + TEXT).words > 500


def test_a_reference_list_ends_where_prose_resumes():
    cited = TEXT.replace(".\n\n", " (Roy, 2004).\n\n")
    for body in (cited, wrapped(cited, 72)):
        cleaned = clean(f"Sources\n\nRoy, A. (2004). Books. Leeds: Press.\n\n{body}")
        assert 7 <= cleaned.words_excluded < 20


@pytest.mark.parametrize("layout", ["Ann\n\nMine\n\n\t{}", "```\n{}\n```"])
def test_a_whole_essay_is_not_a_quotation_or_code(layout):
    assert clean(layout.format(TEXT.replace("\n\n", "\n\t"))).words_excluded == 0


def test_assignment_wording_is_ignored_in_any_layout():
    task = (
        "Should towns keep their libraries? Give reasons for your view, and answer one objection."
    )
    cleaned = clean(wrapped(task.upper(), 30) + "\nTowns keep their word.", ignore=phrases(task))
    assert (cleaned.prose.text, cleaned.words_excluded) == ("Towns keep their word.", 14)


@pytest.mark.parametrize("seed", range(60))
def test_offsets_lead_back_to_each_word(seed):
    chance = random.Random(seed)
    noise = [
        " ",
        "\r\n",
        "\n\n",
        "**",
        "\u200b",
        "ﬁ",
        "…",
        "😀",
        "\ud800",
        "\0",
        "é",
        "—",
        "> ",
        "|",
    ]
    text = "".join(f" w{n}x {''.join(chance.choices(noise, k=3))}" for n in range(80))
    prose = clean(text).prose
    assert len(prose.origin) == len(prose.text)
    assert list(prose.origin) == sorted(prose.origin)
    words = list(re.finditer(r"w\d+x", prose.text))
    assert words
    for word in words:
        assert text[slice(*prose.source_span(*word.span()))] == word[0]
    assert prose.text == " ".join(prose.text.encode().decode().split())


def test_an_edit_that_grows_stays_within_its_source():
    assert Mapped.of("a…b").replace([(1, 2, "...")]).origin.tolist() == [0, 1, 1, 1, 2]


@pytest.mark.parametrize("text", [TEXT * 9, "word " * 9000, "x" * 45_000, "Hé 😀. " * 50])
def test_sentences_cover_the_prose(text):
    prose = clean(text).prose.text
    pieces = [prose[start:end] for start, end in split_sentences(prose)]
    assert "".join(pieces).replace(" ", "") == prose.replace(" ", "")
    assert max(map(len, pieces)) <= 600
