"""Measure smoothing and pruning. Compare quantising with KenLM, and trigrams with nltk.lm."""

import argparse
import json
import tempfile
import typing
from pathlib import Path

import nextword
from benchmarks.harness import NEXTWORD, Table, fresh, run, run_python
from benchmarks.ngram import query_perplexity, training
from nextword.ngram.options import Smoothing

# nltk's Kneser-Ney takes too long for each token, so this uses its faster Witten-Bell model.
NLTK = """
import sys, time
from nltk.lm import WittenBellInterpolated
from nltk.lm.preprocessing import pad_both_ends, padded_everygram_pipeline
from nltk.util import trigrams
started = time.perf_counter()
train, test = ([line.split() for line in open(path)] for path in sys.argv[1:])
model = WittenBellInterpolated(3)
model.fit(*padded_everygram_pipeline(3, train))
grams = [gram for line in test for gram in list(trigrams(pad_both_ends(line, 3)))[:-1]]
print(model.perplexity(grams), time.perf_counter() - started)
"""
OURS = """
import sys, time, nextword
nextword.train_ngram(lines=["a"]).evaluate(lines=["a"])
started = time.perf_counter()
model = nextword.train_ngram(sys.argv[1], order=3, smoothing="witten-bell", tokenizer="whitespace")
print(model.evaluate(sys.argv[2]).perplexity, time.perf_counter() - started)
"""


def perplexity(model: Path, test: Path) -> float:
    return json.loads(run(*NEXTWORD, "eval", model, test, "--json").output)["perplexity"]


def smoothings(train: Path, test: Path, work: Path) -> None:
    table, model = Table("Kneser-Ney"), work / "model.nw"
    for _ in range(2):
        seconds = {}
        for name in typing.get_args(Smoothing):
            seconds[name] = run(*training(train, "--smoothing", name, "-o", fresh(model))).seconds
            table.add(name, seconds[name], seconds["kneser-ney"])
    table.print()


def pruning(train: Path, test: Path, work: Path) -> None:
    table, whole, by_count = Table("Count pruning"), work / "whole.nw", work / "counts.nw"
    run(*training(train, "-o", fresh(whole)))
    for thresholds in ("0 0 1", "0 1", "0 3"):
        run(*training(train, "-o", fresh(by_count), "--prune", *thresholds.split()))
        size, pruned = sum(nextword.load(by_count).info()["ngrams"]), fresh(work / "pruned.nw")
        seconds = run(*NEXTWORD, "prune", whole, "--size", size, "-o", pruned).seconds
        table.add(f"Pruning to {size:,} n-grams", seconds, None)
        figures = perplexity(pruned, test), perplexity(by_count, test)
        table.add(f"Perplexity, against --prune {thresholds}", *figures, "")
    table.print()


def quantising(train: Path, test: Path, work: Path) -> None:
    table = Table("KenLM")
    whole, small, arpa, trie = (fresh(work / name) for name in ("a.nw", "b.nw", "c.arpa", "d.trie"))
    run(*training(train, "-o", whole))
    run(*NEXTWORD, "convert", whole, arpa)
    run(*NEXTWORD, "convert", whole, small, "--quantize", 8)
    run("build_binary", "-T", work, "-a", 22, "-q", 8, "-b", 8, "trie", arpa, trie)
    table.add("File", small.stat().st_size / 1e6, trie.stat().st_size / 1e6, "MB")
    for _ in range(2):
        ours = run(*NEXTWORD, "eval", small, test)
        theirs = run("query", "-v", "summary", trie, stdin=test)
        table.add("`eval`", ours.seconds, theirs.seconds)
    exact = perplexity(whole, test)
    figures = perplexity(small, test), query_perplexity(theirs)
    table.add("Perplexity, change", *(100 * (each / exact - 1) for each in figures), "%")
    table.print()


def nltk(train: Path, test: Path, work: Path) -> None:
    table = Table("nltk.lm")
    ours, theirs = (run_python(code, train, test) for code in (OURS, NLTK))
    table.add("Training and evaluating", ours.seconds, theirs.seconds)
    figures = [list(map(float, each.output.split())) for each in (ours, theirs)]
    table.add("Perplexity", figures[0][0], figures[1][0], "")
    table.add("The calls alone", figures[0][1], figures[1][1])
    table.print()


def main() -> None:
    parts = {part.__name__: part for part in (smoothings, pruning, quantising, nltk)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.parts:
            parts[name](arguments.train, arguments.test, Path(folder))


if __name__ == "__main__":
    main()
