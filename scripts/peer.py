"""The same `centred` score by other routes, for benchmark.py. It doesn't import irm_edge.

python scripts/peer.py float32|bfloat16|logits_all BASE INSTRUCT THREADS TEXT...

BASE and INSTRUCT are model names or folders for transformers, and GGUF files for `logits_all`.
"""

import sys
from pathlib import Path

PREFIX = [0]
FRAME = [1, 4093, 198, 19161, 253, 1694, 30, 2, 198, 1, 520, 9531, 198]
WINDOW, SKIPPED = 256, 4


def with_transformers(kind, paths, threads):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    tokenizer = AutoTokenizer.from_pretrained(paths[0])
    models = [AutoModelForCausalLM.from_pretrained(p, dtype=getattr(torch, kind)) for p in paths]

    def rewards(window):
        base, instruct = (
            model(torch.tensor([lead + window[:-1]]), use_cache=False, logits_to_keep=len(window))
            .logits[0]
            .float()
            for model, lead in zip(models, (PREFIX, FRAME), strict=True)
        )
        difference = instruct.sub_(base)
        expected = base.softmax(1).mul_(difference).sum(1)
        return (difference[range(len(window)), window] - expected).tolist()

    return lambda text: tokenizer.encode(text, add_special_tokens=False), rewards


def with_llama(_, paths, threads):
    import numpy as np
    from llama_cpp import Llama

    options = {"n_ctx": 512, "n_threads": threads, "n_threads_batch": threads, "verbose": False}
    models = [Llama(path, logits_all=True, **options) for path in paths]

    def logits(model, lead, window):
        model.reset()
        model.eval(lead + window[:-1])
        return model.scores[len(lead) - 1 : model.n_tokens]

    def rewards(window):
        base, instruct = logits(models[0], PREFIX, window), logits(models[1], FRAME, window)
        difference = instruct - base
        weights = np.exp(base - base.max(axis=1, keepdims=True))
        expected = np.vecdot(weights, difference) / weights.sum(axis=1)
        return (difference[range(len(window)), window] - expected).tolist()

    return lambda text: models[0].tokenize(text.encode(), add_bos=False), rewards


def main():
    kind, base, instruct, threads, *files = sys.argv[1:]
    load = with_llama if kind == "logits_all" else with_transformers
    tokenize, rewards = load(kind, (base, instruct), int(threads))
    for file in files:
        tokens = tokenize(" ".join(Path(file).read_text(encoding="utf-8").split()))
        windows = (tokens[start : start + WINDOW] for start in range(0, len(tokens), WINDOW))
        values = [value for window in windows for value in rewards(window)[SKIPPED:]]
        print(f'{{"score": {sum(values) / len(values):.4f}}}')


if __name__ == "__main__":
    main()
