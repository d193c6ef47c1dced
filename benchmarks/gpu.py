"""Check a GPU against the CPU, and time it against plain PyTorch on the same card.

    python -m benchmarks.gpu [train.txt valid.txt test.txt] [--device cuda]

The checks need no data. With the Penn Treebank's files, it also measures the time to reach the
baseline's perplexity. It exits with an error if any check fails.
"""

import argparse
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import nextword
from benchmarks.harness import Table
from benchmarks.neural import time_to_baseline

Check = tuple[str, float, float]
"""A check has a name, the measured difference, and the largest allowed difference."""

WORDS = [f"w{rank}" for rank in range(3000)]  # There are enough to use the sampled softmax.


def sentences(seed: int, count: int, words: int) -> list[str]:
    """Return runs of consecutive words, so that there is something to learn."""
    rng = random.Random(seed)
    starts = (rng.randrange(words - 9) for _ in range(count))
    return [" ".join(WORDS[start : start + rng.randint(3, 9)]) for start in starts]


def language_models(device: str) -> Iterator[Check]:
    lines, unseen = sentences(0, 20_000, len(WORDS)), sentences(1, 300, len(WORDS))
    kinds = {cell: (nextword.train_rnn, {"cell": cell}) for cell in ("lstm", "gru", "vanilla")}
    for name, (train, options) in (kinds | {"window": (nextword.train_window, {})}).items():
        model, reference = (
            train(lines=lines, epochs=3, hidden=128, device=own, **options)
            for own in (device, "cpu")
        )
        ours, theirs = (each.evaluate(lines=unseen).cross_entropy for each in (model, reference))
        yield f"{name}: loss after training", abs(ours / theirs - 1), 0.05
        scores, text = model.log_probs(unseen), model.generate("w1 w2", temperature=0)
        model.use_device("cpu")
        yield f"{name}: a line's score", np.abs(scores - model.log_probs(unseen)).max(), 0.01
        yield f"{name}: greedy text", text != model.generate("w1 w2", temperature=0), 0


def translation(device: str) -> Iterator[Check]:
    pairs = [(line, " ".join(line.upper().split()[::-1])) for line in sentences(0, 4300, 200)]
    options = {"epochs": 5, "hidden": 128, "tokenizer": "whitespace", "device": device}
    model = nextword.train_seq2seq(lines=pairs[300:], **options)
    sources, targets = map(np.array, zip(*pairs[:300], strict=True))
    outputs = np.array(model.translate(sources.tolist()))
    yield "seq2seq: share of wrong outputs", np.mean(outputs != targets), 0.1
    model.use_device("cpu")
    yield (
        "seq2seq: outputs that differ",
        np.mean(outputs != model.translate(sources.tolist())),
        0.01,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="training, validation and test text")
    parser.add_argument("--device", default="cuda")
    given, failures = parser.parse_args(), 0
    for check in (language_models, translation):
        for name, difference, allowed in check(given.device):
            failures += (has_failed := not difference <= allowed)
            print(f"{'FAILED' if has_failed else 'ok':6} {name}: {difference:.2g}", flush=True)
    if given.files:
        table = Table("Plain PyTorch")
        with tempfile.TemporaryDirectory() as folder:
            time_to_baseline(table, *given.files, Path(folder, "model.nw"), given.device)
        table.print()
    sys.exit(f"{failures} checks failed." if failures else 0)


if __name__ == "__main__":
    main()
