"""Run a text through several models in step, and reduce their logits to a few numbers a token."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from irm_edge import engine
from irm_edge.engine import Engine, EngineOptions
from irm_edge.errors import SetupError
from irm_edge.scoring.rewards import Floats, Ints
from irm_edge.scoring.windows import WINDOW
from irm_edge.text.sentences import cut_at_spaces

# Takes some tokens and each pass's logits for them; returns a number or a row for each token.
Reducer = Callable[..., Floats]
Lead = str | tuple[int, ...]

_CPU_ROWS = 64  # Logits are the largest buffers, and more rows are no faster.
_REDUCED_ROWS = 2  # These stay in the processor's cache between NumPy calls.
_TOKENIZED_CHARACTERS = 4000  # The tokenizer's memory grows with its input.
_LONGEST_LEAD = 256


@dataclass(frozen=True)
class Pass:
    """A model, and what it reads before each window: token ids, or text with control tokens."""

    path: Path
    lead: Lead


@dataclass(frozen=True)
class Runtime:
    threads: int = 1
    gpu_layers: int = 0
    low_memory: bool = False


@dataclass(frozen=True)
class Tokens:
    ids: Ints
    starts: Ints  # the character that each token starts in


class _Reader:
    """One pass, loaded on demand, with its lead kept in the model's cache."""

    def __init__(self, spec: Pass, options: EngineOptions, *, tokenizer: bool) -> None:
        tokenizer = tokenizer or isinstance(spec.lead, str)
        self._spec = spec
        room = _LONGEST_LEAD if isinstance(spec.lead, str) else len(spec.lead) - 1
        self._options = replace(options, context=WINDOW + room, tokenizer=tokenizer)
        self._lead: list[int] = []
        self.engine: Engine | None = None

    def load(self) -> Engine:
        if self.engine is None:
            self.engine = model = engine.open_engine(self._spec.path, self._options)
            lead = self._spec.lead
            ids = model.tokenize(lead.encode(), special=True) if isinstance(lead, str) else lead
            if not 0 < len(ids) <= _LONGEST_LEAD:
                message = f"A prefix or frame must have 1 to {_LONGEST_LEAD} tokens."
                raise SetupError("bad_option", message)
            self._lead = list(ids)
            for start in range(0, len(ids) - 1, self._options.rows):
                model.logits(self._lead[:-1][start : start + self._options.rows], start)
        return self.engine

    def logits(self, window: Ints, rows: slice) -> Floats:
        """The logits that predict `window[rows]`. The rows before them must have been read."""
        model = self.load()
        inputs = [self._lead[-1], *window[:-1].tolist()]
        return model.logits(inputs[rows], len(self._lead) - 1 + rows.start)

    def close(self) -> None:
        if self.engine is not None:
            self.engine.close()
            self.engine = None


class Scorer:
    """Loaded models that share a vocabulary. Not for use from two threads at once."""

    def __init__(self, passes: Sequence[Pass], runtime: Runtime) -> None:
        self._low_memory = runtime.low_memory
        self._rows = WINDOW if runtime.gpu_layers else _CPU_ROWS
        # Models side by side never wait for each other's threads, which beats taking turns.
        self._workers = 1 if runtime.low_memory or runtime.gpu_layers or runtime.threads % 2 else 2
        threads = runtime.threads // self._workers
        options = EngineOptions(threads, runtime.gpu_layers, self._rows)
        # The last reader tokenizes for all of them.
        self._readers = [_Reader(spec, options, tokenizer=spec is passes[-1]) for spec in passes]
        self._pool = ThreadPoolExecutor(self._workers, thread_name_prefix="irm-edge")
        self._piece_lengths: dict[int, int] = {}
        with ExitStack() as undo:
            undo.callback(self.close)
            if self._low_memory:
                self._readers[-1].load()
            else:
                list(self._pool.map(_Reader.load, self._readers))
            undo.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)  # A model can't be freed in mid-call.
        for reader in self._readers:
            reader.close()

    def tokenize(self, text: str) -> Tokens:
        """Tokens of cleaned prose. Strings such as `<|im_end|>` stay text."""
        if self._low_memory:
            for reader in self._readers[:-1]:
                reader.close()
        model = self._readers[-1].load()
        ids, starts = [], []
        for start, end in cut_at_spaces(text, 0, len(text), _TOKENIZED_CHARACTERS):
            data = text[start:end].encode()
            tokens = model.tokenize(data)
            for token in set(tokens) - self._piece_lengths.keys():
                self._piece_lengths[token] = len(model.piece(token))
            byte_starts = np.cumsum([0, *(self._piece_lengths[token] for token in tokens)])[:-1]
            first_bytes = np.flatnonzero(np.frombuffer(data, np.uint8) & 0xC0 != 0x80)
            ids.append(np.array(tokens, np.int32))
            starts.append(start + first_bytes.searchsorted(byte_starts, "right") - 1)
        return Tokens(np.concatenate(ids), np.concatenate(starts).astype(np.int32))

    def measure(self, window: Ints, reducer: Reducer) -> Floats:
        """What `reducer` makes of each token of one window."""
        chunks = [slice(start, start + self._rows) for start in range(0, len(window), self._rows)]
        read = self._read_in_turn if self._low_memory else self._read_together
        parts: list[Floats] = []
        for rows, logits in zip(chunks, read(window, chunks), strict=True):
            shares = [np.array_split(array, self._workers) for array in (window[rows], *logits)]
            for share in self._pool.map(partial(_reduce, reducer), *shares):
                parts += share
        values = np.concatenate(parts)
        if not np.isfinite(values).all():
            raise SetupError(
                "model_damaged", "The models gave no finite score. Run `irm-edge models verify`."
            )
        return values

    def _read_together(self, window: Ints, chunks: list[slice]) -> Iterator[list[Floats]]:
        for rows in chunks:
            yield list(
                self._pool.map(partial(_Reader.logits, window=window, rows=rows), self._readers)
            )

    def _read_in_turn(self, window: Ints, chunks: list[slice]) -> Iterator[list[Floats]]:
        """Hold one model at a time, and one window of the others' logits."""
        *earlier, last = sorted(self._readers, key=lambda reader: reader.engine is None)
        held = {reader: _whole_window(reader, window, chunks) for reader in earlier}
        for rows in chunks:
            yield [r.logits(window, rows) if r is last else held[r][rows] for r in self._readers]


def _whole_window(reader: _Reader, window: Ints, chunks: list[slice]) -> Floats:
    """A window's logits from a reader, which is then closed."""
    first = reader.logits(window, chunks[0])
    # Always full size: the system takes back one large array, where small ones would linger.
    whole = np.empty((WINDOW, first.shape[1]), np.float32)[: len(window)]
    whole[chunks[0]] = first
    for rows in chunks[1:]:
        whole[rows] = reader.logits(window, rows)
    reader.close()
    return whole


def _reduce(reducer: Reducer, *arrays: Ints | Floats) -> list[Floats]:
    with np.errstate(all="ignore"):  # The caller reports values that aren't finite.
        return [
            reducer(*(array[start : start + _REDUCED_ROWS] for array in arrays))
            for start in range(0, len(arrays[0]), _REDUCED_ROWS)
        ]
