"""Compare with two research programs that beat KenLM and gensim: tongrams and pWord2Vec.

It needs tongrams_estimation's `estimate` and `score`, and `pWord2Vec`, on the path.
"""

import argparse
import os
import tempfile
from pathlib import Path

import nextword
from benchmarks.harness import NEXTWORD, Table, fresh, run
from benchmarks.ngram import training

VECTOR_SETTINGS = {"window": 5, "negative": 5, "min-count": 5, "sample": 1e-3}


def compact_ngrams(table: Table, train: Path, test: Path, work: Path) -> None:
    whole, ours, theirs = (fresh(work / name) for name in ("whole.nw", "ours.nw", "theirs.bin"))
    trained = run(*training(train, "-o", whole))
    converted = run(*NEXTWORD, "convert", whole, ours, "--quantize", 8)
    estimated = run("estimate", train, 5, "--ram", 4, "--tmp", work / "scratch", "--out", theirs)
    table.add("Text to 8-bit 5-grams", trained.seconds + converted.seconds, estimated.seconds)
    table.add("Their file", *(path.stat().st_size / 1e6 for path in (ours, theirs)), "MB")
    scored = run(*NEXTWORD, "eval", ours, test), run("score", theirs, test)
    table.add("`eval`, against `score`", *(each.seconds for each in scored))


def skipgram(table: Table, train: Path, analogies: Path, work: Path) -> None:
    ours, theirs = (fresh(work / name) for name in ("ours.bin", "theirs.bin"))
    flags = [f"--{name}={value}" for name, value in VECTOR_SETTINGS.items()]
    mine = run(
        *NEXTWORD,
        "train",
        "vectors",
        train,
        "--tokenizer=whitespace",
        "--epochs=3",
        *flags,
        "-o",
        ours,
    )
    settings = VECTOR_SETTINGS | {"train": train, "output": theirs, "size": 100, "iter": 3}
    settings |= {"binary": 1, "threads": len(os.sched_getaffinity(0))}
    other = run("pWord2Vec", *(each for name in settings for each in (f"-{name}", settings[name])))
    table.add("Skip-gram", mine.seconds, other.seconds)
    results = (
        nextword.load(path).evaluate(analogies, restrict_vocab=30_000) for path in (ours, theirs)
    )
    table.add("Analogies", *(each.accuracy for each in results), "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "test", "analogies"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    given, ngrams, vectors = parser.parse_args(), Table("tongrams"), Table("pWord2Vec")
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(given.rounds):
            compact_ngrams(ngrams, given.train, given.test, Path(folder))
            skipgram(vectors, given.train, given.analogies, Path(folder))
    ngrams.print()
    vectors.print()


if __name__ == "__main__":
    main()
