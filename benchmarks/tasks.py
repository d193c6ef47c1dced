"""Measure the tasks on public data. Compare filtering with kenlm."""

import argparse
import csv
import re
import tempfile
from collections import Counter
from pathlib import Path

import nextword
from benchmarks.harness import NEXTWORD, Table, fresh, run, run_python

KENLM_FILTER = """
import sys, kenlm
model = kenlm.Model(sys.argv[1])
with open(sys.argv[2], encoding="utf-8") as lines, open(sys.argv[3], "w", encoding="utf-8") as kept:
    kept.writelines(line for line in lines if model.perplexity(line) <= 500)
"""


def filtering(data: Path, model: Path) -> None:
    table, test = Table("kenlm"), data / "wiki/en-test.txt"
    with tempfile.TemporaryDirectory() as folder:
        arpa, probing, kept = (Path(folder, name) for name in ("a.arpa", "a.probing", "kept.txt"))
        run(*NEXTWORD, "convert", model, arpa)
        run("build_binary", arpa, probing)
        for _ in range(3):
            ours = run(*NEXTWORD, "filter", model, test, "--max-perplexity", 500, "-o", fresh(kept))
            theirs = run_python(KENLM_FILTER, probing, test, fresh(kept))
            table.add("Filtering", ours.seconds, theirs.seconds)
    table.print()


def sentiment_pairs(path: Path) -> list[tuple[str, str]]:
    trees = [tree for tree in path.read_text("utf-8").splitlines() if tree[1] != "2"]
    sentences = (" ".join(re.findall(r"\(\d ([^()]+)\)", tree)) for tree in trees)
    return list(zip(sentences, ("good" if tree[1] > "2" else "bad" for tree in trees), strict=True))


def federalist_papers(data: Path) -> tuple[list[tuple[str, str]], list[str]]:
    """Return the papers that have one known author, and the disputed papers."""
    with (data / "federalist/federalist.csv").open(encoding="utf-8", newline="") as file:
        papers = [(row["text"], row["author"]) for row in csv.DictReader(file)]
    known = [paper for paper in papers if " " not in paper[1]]
    return known, [text for text, author in papers if " OR " in author]


def classifying(data: Path, model: Path) -> None:
    sentiment = nextword.train_classifier(lines=sentiment_pairs(data / "sst/train.txt"))
    for part in ("dev", "test"):
        pairs = sentiment_pairs(data / f"sst/{part}.txt")
        print(f"SST {part}: {nextword.evaluate_classifier(sentiment, lines=pairs).accuracy:.1%}")
    known, disputed = federalist_papers(data)
    verdicts = nextword.train_classifier(lines=known).classify(disputed)
    print("Disputed papers:", Counter(verdict.label for verdict in verdicts), flush=True)
    right = sum(
        nextword.train_classifier(lines=known[:at] + known[at + 1 :]).classify([text])[0].label
        == author
        for at, (text, author) in enumerate(known)
    )
    print(f"Leaving one out: {right} of {len(known)}")


def main() -> None:
    parts = {part.__name__: part for part in (filtering, classifying)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("model", type=Path, help="a lower-case model of wiki/en-train.txt")
    parser.add_argument("parts", nargs="+", choices=parts)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.data, arguments.model)


if __name__ == "__main__":
    main()
