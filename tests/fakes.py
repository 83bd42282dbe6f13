"""A fake engine and texts for it. Run as a script, this is the command line with the fakes in."""

import random
from pathlib import Path

import numpy as np

from irm_edge import engine
from irm_edge.errors import SetupError
from irm_edge.models import registry

COMMON = "the and that with for this are were have not they their from which would when".split()
FAKE = registry.Pair("fake", "For tests", "Apache-2.0", (0,), "<frame>")


class FakeEngine:
    """A token is a byte. A model's file says `fake SEED LIKING [VOCABULARY]`.

    Logits depend on the last two tokens and on the seed, and LIKING is added to that of "z".
    """

    opened = 0
    gpu_error = 0.0

    def __init__(self, path, options):
        words = Path(path).read_bytes().split()
        if words[:1] != [b"fake"]:
            raise SetupError("model_damaged", f"{path} can't be loaded as a model.")
        self.names = words[3:]
        self.table = np.random.default_rng(int(words[1])).normal(0, 0.2, (257, 256))
        self.table[:, ord("z")] += float(words[2])
        self.table[:, ord("e")] += self.gpu_error * bool(options.gpu_layers) * int(words[1])
        self.options = options
        self.read = []
        FakeEngine.opened += 1

    def tokenize(self, text, *, special=False):
        assert self.options.tokenizer
        return list(text)

    def piece(self, token):
        return bytes([token])

    def vocabulary(self):
        return self.names

    def identity(self):
        return engine.Identity("a table", "q8_0")

    def first_token(self):
        return 0

    def logits(self, tokens, position):
        assert position <= len(self.read), "a gap in the cache"
        assert len(tokens) <= self.options.rows
        self.read[position:] = tokens
        assert len(self.read) <= self.options.context
        read = np.array([0, *self.read])
        return self.table[(read[1:] + 31 * read[:-1])[position:] % 257].astype(np.float32)

    def close(self):
        FakeEngine.opened -= 1


def install(set_attribute=setattr, pair=FAKE, gpus=()):
    set_attribute(engine, "open_engine", FakeEngine)
    set_attribute(engine, "backend", lambda: engine.Backend("fake", "fake", list(gpus), None))
    set_attribute(registry, "load", lambda: registry.Registry(pair.name, {pair.name: pair}))


def human(seed, words=150, letters="abcdefghilmnoprstu"):
    """Sentences of English function words and nonsense."""
    chance = random.Random(seed)

    def word():
        made_up = "".join(chance.choices(letters, k=chance.randint(3, 7)))
        return chance.choice(COMMON) if chance.random() < 0.5 else made_up

    sentences = (" ".join(word() for _ in range(10)) for _ in range(words // 10))
    return " ".join(f"{sentence.capitalize()}." for sentence in sentences)


def llm(seed, words=150):
    """The same, with the letter that the fake instruct model likes."""
    return human(seed, words, "aeiolnrzzz")


if __name__ == "__main__":
    from irm_edge.cli import main

    install()
    main()
