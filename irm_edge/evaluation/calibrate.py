"""Make a calibration from known human writing. The shipped ones are made here too."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from irm_edge.errors import InputError, SetupError
from irm_edge.models.loading import RewardModel
from irm_edge.readers import limits
from irm_edge.readers.sources import Item
from irm_edge.readers.worker import Parser
from irm_edge.results import Id
from irm_edge.scoring import windows
from irm_edge.scoring.calibration import Calibration
from irm_edge.scoring.judge import Judge
from irm_edge.scoring.rewards import Floats
from irm_edge.text import language, prose
from irm_edge.text.clean import clean
from irm_edge.text.words import Phrases, word_runs

FEWEST_TEXTS = 19  # enough for a rate of 5%
_SAME = 0.6  # A text with this share of its wording in one earlier text is another draft of it.
_SUSPECT_RATE = 0.005
_OUTLIER = 4  # robust standard deviations
_KEPT_CHARACTERS = 16  # for each token to be scored, which is ample


@dataclass(frozen=True)
class Sample:
    id: Id
    prose: str
    language: str


def select(
    items: Iterable[Item], max_tokens: int, ignore: Phrases | None
) -> tuple[list[Sample], list[tuple[Id, str]]]:
    """The texts that `check` would judge, in the commonest language; and the others, with why."""
    samples: list[Sample] = []
    dropped: list[tuple[Id, str]] = []
    first_seen: dict[int, int] = {}
    with Parser() as parser:
        for item in items:
            try:
                document = item.read(parser)
                limits.check_text_size(document.text)
            except InputError as error:
                dropped.append((item.id, error.message))
                continue
            cleaned = clean(document.text, document.excluded, ignore)
            text = cleaned.prose.text[: max_tokens * _KEPT_CHARACTERS]
            runs = set(map(hash, word_runs(text, 5)))
            shared = Counter(first_seen[run] for run in runs if run in first_seen).most_common(1)
            if reason := prose.objection(cleaned):
                dropped.append((item.id, f"It is {reason.replace('_', ' ')}."))
            elif shared and shared[0][1] >= _SAME * len(runs):
                dropped.append((item.id, f"It duplicates {samples[shared[0][0]].id}."))
            else:
                first_seen |= dict.fromkeys(runs - first_seen.keys(), len(samples))
                samples.append(Sample(item.id, text, language.main_language(text)))

    # The rate is one figure for all the texts, so it would say little about a rarer language.
    main = max(counts := Counter(s.language for s in samples), key=counts.__getitem__, default="")
    dropped += [
        (s.id, f"It is in {s.language}, not {main}.") for s in samples if s.language != main
    ]
    return [sample for sample in samples if sample.language == main], dropped


def require_enough(samples: Sequence[Sample]) -> None:
    if len(samples) < FEWEST_TEXTS:
        raise SetupError(
            "bad_calibration",
            f"Only {len(samples)} texts can be used. A rate of 5% needs {FEWEST_TEXTS} and one of "
            "1% needs 99; several times as many give a steadier threshold.",
        )


def score(model: RewardModel, samples: Iterable[Sample], max_tokens: int) -> list[Floats]:
    openings = (model.tokenize(sample.prose).ids[:max_tokens] for sample in samples)
    return [np.concatenate([model.rewards(w) for w in windows.split(ids)]) for ids in openings]


def suspects(
    samples: Sequence[Sample], rewards: Sequence[Floats], known: Calibration | None
) -> Iterator[tuple[Id, float]]:
    """Texts that look LLM-written to a `known` calibration or, without one, stand far out."""
    scores = np.array([values.mean() for values in rewards])
    if known and samples[0].language in known.languages and known.supports(_SUSPECT_RATE):
        judge = Judge(known)
        high = [judge.judge(values, _SUSPECT_RATE).p_value <= _SUSPECT_RATE for values in rewards]
    else:
        spread = 1.4826 * np.median(abs(scores - np.median(scores)))
        high = (scores > np.median(scores) + _OUTLIER * spread).tolist()
    for sample, value, is_high in zip(samples, scores.tolist(), high, strict=True):
        if is_high:
            yield sample.id, value
