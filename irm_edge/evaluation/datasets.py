"""Labelled texts, from record files or a DetectRL folder."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irm_edge.errors import InputError, SetupError
from irm_edge.evaluation import detectrl
from irm_edge.readers import limits, sources
from irm_edge.readers.records import Fields, lookup
from irm_edge.readers.worker import Parser
from irm_edge.results import Id, Span

_LABELS = {"human": "human", "0": "human", "mixed": "mixed"}
_LABELS |= dict.fromkeys(("llm", "ai", "machine", "1"), "llm")


@dataclass(frozen=True)
class Example:
    id: Id
    text: str
    label: str  # human, llm or mixed
    domain: str | None = None
    generator: str | None = None
    task: str | None = None  # its DetectRL file
    llm_spans: tuple[Span, ...] = ()


def load(
    paths: Sequence[Path],
    fields: Fields,
    label_field: str,
    limit: int | None,
    length_limit: int | None,
) -> list[Example]:
    """The first `limit` texts of each label in each file; `length_limit` in DetectRL's lengths."""
    examples: list[Example] = []
    for path in paths:
        tasks = detectrl.find_files(path)
        for task, file in tasks.items():
            most = length_limit if length_limit and task.startswith(detectrl.LENGTH) else limit
            examples += _first(_benchmark_file(task, file), most)
        if not tasks:
            examples += _first(_records(path, fields, label_field), limit)
    return examples


def _first(examples: Iterable[Example], limit: int | None) -> Iterator[Example]:
    seen: Counter[str] = Counter()
    for example in examples:
        seen[example.label] += 1
        if limit is None or seen[example.label] <= limit:
            yield example


def _records(path: Path, fields: Fields, label_field: str) -> Iterator[Example]:
    for item in sources.expand([path], fields):
        try:
            if not item.record:
                raise _not_a_record(item)
            text = item.read(Parser()).text
            limits.check_text_size(text)
            domain, generator = (_name(lookup(item.record, key)) for key in ("domain", "generator"))
            label = _label(lookup(item.record, label_field), label_field)
            spans = _spans(lookup(item.record, "llm_spans"), len(text))
        except InputError as error:  # Leaving a text out would change the figures unseen.
            raise SetupError(error.code, f"{item.id}: {error}") from error
        yield Example(item.id, text, label, domain, generator, None, spans)


def _not_a_record(item: sources.Item) -> InputError:
    with Parser() as parser:
        item.read(parser)  # This raises the more exact error, if there is one.
    return InputError("bad_record", "eval needs JSON Lines, CSV or a DetectRL folder.")


def _benchmark_file(task: str, path: Path) -> Iterator[Example]:
    domain = task.partition("multi_domains_")[2] or None
    try:
        for number, record in enumerate(json.loads(path.read_bytes())):
            label, generator = _label(record["label"], "label"), _name(record.get("llm_type"))
            yield Example(number, record["text"] + "", label, domain, generator, task)
    except (ValueError, LookupError, TypeError, InputError) as error:
        raise SetupError("bad_record", f"{path} isn't a DetectRL file ({error}).") from error


def _label(value: object, field: str) -> str:
    if label := _LABELS.get(str(value).strip().lower()):
        return label
    raise InputError("bad_record", f"Its {field!r} is {value!r}, not human, llm or mixed.")


def _name(value: object) -> str | None:
    return None if value is None else str(value).strip() or None


def _spans(value: Any, length: int) -> tuple[Span, ...]:
    try:
        pairs = json.loads(value or "[]") if isinstance(value, str) else value or []
        return tuple((max(0, int(start)), min(length, int(end))) for start, end in pairs)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError("bad_record", "Its llm_spans aren't pairs of offsets.") from error
