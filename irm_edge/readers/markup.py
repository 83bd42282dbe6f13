"""Markdown and HTML."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from irm_edge.readers.blocks import Block, Run, assemble, is_invisible, is_monospace, points
from irm_edge.readers.plain import decode, read_text
from irm_edge.results import Document

_MARKDOWN_ASIDES = ("blockquote_open", "table_open", "code_block")
_CODE_SIGN = re.compile(r"[{}=<>_\\]|\w\(")

_UNSEEN = {"head", "script", "style", "template", "noscript", "del", "svg", "math", "select"}
_ASIDES = {"blockquote", "nav", "footer", "aside", "figure", "button"}
_BLOCKS = _ASIDES | {"p", "pre", "div", "li", "td", "th", "dt", "dd", "section", "article", "table"}
_HEADINGS = {f"h{level}" for level in range(1, 7)}
_ASIDE_CLASS = re.compile(
    r"(?<!\S)(?:references|footnotes?|footnote-ref|author|date|MsoQuote)(?!\S)|sdfootnote"
)
_CSS_RULE = re.compile(r"(?:^|(?<=\}))([^{}]*+)\{([^{}]*+)\}")
_WHITE = re.compile(r"white|#fff|rgb\(255, ?255, ?255\)|transparent")


def read_markdown(data: bytes) -> Document:
    """The source is the text as read; cleaning deals with fences and marks within a line."""
    from markdown_it import MarkdownIt

    document = read_text(data)
    text = document.text
    starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", text)), len(text)]
    excluded = []
    for token in MarkdownIt("commonmark").enable("table").disable("inline").parse(text):
        if token.map and token.type in _MARKDOWN_ASIDES:
            # To Markdown a paragraph that starts with a tab is code, but not to its writer.
            is_prose = len(token.content.split()) > 12 and not _CODE_SIGN.search(token.content)
            if not is_prose:
                excluded.append((starts[token.map[0]], starts[token.map[1]]))
    return replace(document, excluded=tuple(excluded))


@dataclass(frozen=True)
class _Look:
    """What an element inherits."""

    aside: bool = False
    hidden: bool = False
    shaded: bool = False
    monospace: bool = False
    keeps_lines: bool = False
    colour: str | None = None
    size: float | None = None
    indent: float | None = 0
    in_table: bool = False

    def block(self) -> Block:
        return Block([], self.aside, self.indent, self.in_table)


def read_html(data: bytes) -> Document:
    import lxml.html

    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    root = lxml.html.document_fromstring(b"<html>" + decode(data).encode(), parser)
    return assemble(_HtmlWalker(root).blocks)


class _HtmlWalker:
    def __init__(self, root: Any) -> None:
        self._rules: dict[str, str] = {}
        for sheet in root.iter("style"):
            css = re.sub(r"/\*.*?\*/|<!--|-->", "", sheet.text or "", flags=re.DOTALL)
            for selectors, body in _CSS_RULE.findall(css):
                for selector in map(str.strip, selectors.split(",")):
                    self._rules[selector] = f"{self._rules.get(selector, '')};{body}"
        self.blocks = [Block()]
        self._walk(root, _Look())

    def _walk(self, element: Any, outer: _Look) -> None:
        tag = element.tag
        if not isinstance(tag, str) or tag in _UNSEEN:
            return
        look = self._look(element, outer)
        is_block = tag in _BLOCKS or tag in _HEADINGS
        if tag == "a" and look.aside and not outer.aside:  # a footnote's mark
            return
        if is_block:
            self.blocks.append(look.block())
        if tag == "br":
            self.blocks[-1].runs.append(Run("\n"))
        self._add(element.text, look)
        for child in element:
            self._walk(child, look)
            self._add(child.tail, look)
        if is_block:
            self.blocks.append(outer.block())

    def _add(self, text: str | None, look: _Look) -> None:
        runs = self.blocks[-1].runs
        text = re.sub(r"[ \t\r]+" if look.keeps_lines else r"[ \t\r\n]+", " ", text or "")
        if not runs or runs[-1].text.endswith("\n"):
            text = text.lstrip(" ")
        if text:
            hidden = look.hidden or is_invisible(look.size, look.colour, shaded=look.shaded)
            runs.append(Run(text, hidden, look.monospace))

    def _look(self, element: Any, outer: _Look) -> _Look:
        css = dict(self._declarations(element))
        tag = element.tag
        colour = css.get("color") or element.get("color") or outer.colour
        background = css.get("background-color") or css.get("background") or element.get("bgcolor")
        size = points(css.get("font-size"))
        indent = None
        if outer.indent is not None and tag != "li" and tag not in _HEADINGS:
            margin = (points(css.get("margin-left")) or 0) if tag == "p" else 0
            indent = outer.indent + margin + min(0, points(css.get("text-indent")) or 0)
        names = f"{element.get('id', '')} {element.get('class', '')}"
        return _Look(
            aside=outer.aside or tag in _ASIDES or bool(_ASIDE_CLASS.search(names))
            or element.get("title") in ("header", "footer"),
            hidden=outer.hidden or "hidden" in element.attrib or css.get("display") == "none"
            or css.get("visibility") == "hidden" or points(css.get("opacity")) == 0,
            shaded=outer.shaded or bool(background and not _WHITE.match(background)),
            monospace=outer.monospace or tag in ("code", "pre")
            or is_monospace(css.get("font-family") or element.get("face")),
            keeps_lines=outer.keeps_lines or tag == "pre",
            colour="ffffff" if colour and _WHITE.fullmatch(colour) else colour,
            size=outer.size if size is None else size,
            indent=indent,
            in_table=outer.in_table or tag == "table",
        )  # fmt: skip

    def _declarations(self, element: Any) -> Iterator[tuple[str, str]]:
        """An element's CSS, from its own attribute and from the simplest selectors."""
        classes = [f".{name}" for name in element.get("class", "").split()]
        selectors = [
            element.tag,
            *classes,
            *(element.tag + c for c in classes),
            f"#{element.get('id')}",
        ]
        css = ";".join([*(self._rules.get(s, "") for s in selectors), element.get("style", "")])
        for declaration in filter(None, css.lower().split(";")):
            name, _, value = declaration.partition(":")
            yield name.strip(), value.removesuffix("!important").strip()
