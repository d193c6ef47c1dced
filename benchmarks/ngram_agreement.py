"""Compare our probabilities with lmplz's, and our scores with those of the kenlm module."""

import argparse
import math
import tempfile
from pathlib import Path

import kenlm
import numpy as np

import nextword
from benchmarks.harness import run
from nextword.ngram.trie.columns import BACKOFF, CHILD, PROB, WORD
from nextword.ngram.trie.packed import UNITS_PER_LOG10


def largest_difference(ours, theirs) -> float:
    """Return the largest log10 difference in any probability or backoff. The n-grams must match."""
    assert ours.trie.sizes == theirs.trie.sizes
    assert list(ours.vocabulary) == list(theirs.vocabulary)
    largest = 0
    for level, size in enumerate(ours.trie.sizes):
        for field in (WORD, CHILD, PROB, BACKOFF):
            mine, other = (model.trie.read(level, field, 0, size) for model in (ours, theirs))
            difference = np.abs(mine - other).max()
            assert field in (PROB, BACKOFF) or difference == 0
            largest = max(largest, difference)
    return largest / UNITS_PER_LOG10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--orders", type=int, nargs="+", default=[2, 3, 4, 5, 6])
    parser.add_argument("--prune", type=int, nargs="+", default=[0])
    arguments = parser.parse_args()
    lines = arguments.test.read_text("utf-8").splitlines()
    print("| Order | Largest difference | Perplexity | KenLM's | Largest difference in a line |")
    print("|--:|--:|--:|--:|--:|")
    for order in arguments.orders:
        with tempfile.TemporaryDirectory() as folder:
            theirs, exported = Path(folder, "kenlm.arpa"), Path(folder, "nextword.arpa")
            flags = ["-o", order, "--prune", *arguments.prune, "-S", "4G", "-T", folder]
            run("lmplz", *flags, "--arpa", theirs, stdin=arguments.train)
            options = {"order": order, "prune": arguments.prune, "tokenizer": "whitespace"}
            model = nextword.train_ngram(arguments.train, **options)
            model.save(exported)
            difference = largest_difference(model, nextword.load(theirs))
            result = model.evaluate(lines=lines)
            total = sum(map(kenlm.Model(str(theirs)).score, lines))
            scores = np.array(list(map(kenlm.Model(str(exported)).score, lines)))
            in_a_line = np.abs(scores - model.log_probs(lines) / math.log(10)).max()
        print(
            f"| {order} | {difference:.1e} | {result.perplexity:.4f} "
            f"| {10 ** (-total / result.tokens):.4f} | {in_a_line:.1e} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
