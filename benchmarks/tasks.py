"""Measure the tasks on public data. Compare filtering with kenlm, and spelling with symspellpy."""

import argparse
import csv
import re
import tempfile
import time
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
ERROR = re.compile(r"<ERR targ=([^>]*)> (.*?) </ERR>")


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


def spelling_lines(data: Path) -> list[list[tuple[str, str]]]:
    """Return each line as (written, intended) pairs. A split or joined word is a single pair."""
    lines = []
    for line in (data / "spelling/holbrook-tagged.dat").read_text("utf-8").splitlines():
        parts = ERROR.split(line)
        lines.append([(word, word) for word in parts[0].split()])
        for meant, written, rest in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            lines[-1] += [(written, meant), *((word, word) for word in rest.split())]
    return lines


def marked(lines: list[list[tuple[str, str]]], correct) -> str:
    """Summarise the accuracy of `correct`, which must keep the spaces of each line."""
    tally = Counter()
    texts = correct([" ".join(written for written, _ in line) for line in lines])
    for line, text in zip(lines, texts, strict=True):
        words = iter(text.split())
        for written, meant in line:
            given = " ".join(next(words) for _ in written.split())
            if written != meant:
                tally["errors"] += 1
                tally["fixed"] += given.lower() == meant.lower()
            elif re.search("[A-Za-z]", written):
                tally["right"] += 1
                tally["spoiled"] += given != written
    spoiled = tally["spoiled"] / tally["right"]
    return f"fixes {tally['fixed']} of {tally['errors']}, changes {spoiled:.2%} of right words"


def symspell(counts: Counter):
    from symspellpy import SymSpell, Verbosity

    speller = SymSpell()
    for word, count in counts.items():
        speller.create_dictionary_entry(word, count)

    def best(word: re.Match) -> str:
        found = speller.lookup(word[0].lower(), Verbosity.TOP)
        return found[0].term if found and found[0].distance else word[0]

    return lambda lines: [re.sub(r"[A-Za-z]+(?:'[A-Za-z]+)*", best, line) for line in lines]


def spelling(data: Path, model: Path) -> None:
    lines = spelling_lines(data)
    counts = Counter((data / "wiki/en-train.txt").read_text("utf-8").split())
    makers = {
        "nextword": lambda: nextword.Corrector(nextword.load(model)).correct,
        "symspellpy": lambda: symspell(counts),
    }
    for name, make in makers.items():
        started, correct = time.perf_counter(), make()
        loaded, third = time.perf_counter(), len(lines) // 3
        print(f"{name}, first third: {marked(lines[:third], correct)}")
        print(f"{name}, the rest: {marked(lines[third:], correct)}")
        print(
            f"{name}: {loaded - started:.2f} s to start, then {time.perf_counter() - loaded:.2f} s"
        )


def main() -> None:
    parts = {part.__name__: part for part in (filtering, classifying, spelling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("model", type=Path, help="a lower-case model of wiki/en-train.txt")
    parser.add_argument("parts", nargs="+", choices=parts)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.data, arguments.model)


if __name__ == "__main__":
    main()
