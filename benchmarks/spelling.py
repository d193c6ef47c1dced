"""Measure how much `correct` mends, how much it harms, and its speed against symspellpy.

Each genre has a part for tuning and a separate part for reporting, except the Federalist Papers,
which are only for reporting. Slips are made at random, one in each sentence.
"""

import argparse
import csv
import random
import re
import string
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from pydoc_data.topics import topics

import sentencex

import nextword
from benchmarks.harness import NEXTWORD, Table, run

SENTENCES = 1000
ERROR = re.compile(r"<ERR targ=([^>]*)> (.*?) </ERR>")
WORD = r'(?<![^\s"“(])[A-Za-z]{%d,}(?=[,.;:!?)"”]*(?:\s|$))'
KEYBOARD = "qwertyuiop", "asdfghjkl", "zxcvbnm"
CONFUSIONS = (
    "than then, their there, to too, of off, were where, its it's, your you're, lose loose, "
    "affect effect, accept except, whether weather, quite quiet, from form, know now, whose who's"
)
CONFUSED = dict(pair.split()[::step] for pair in CONFUSIONS.split(", ") for step in (1, -1))
Correct = Callable[[list[str]], list[str]]


def genres(data: Path, tuning: bool, count: int = SENTENCES) -> dict[str, list[str]]:
    """Return a random sample of each genre's sentences, in their original order."""

    def lines(name: str) -> list[str]:
        return (data / name).read_text("utf-8").splitlines()

    with (data / "wiki/en-test.raw.txt").open(encoding="utf-8") as file:
        wiki = list(islice(file, 0, 40_000, 10) if tuning else islice(file, 60_000, None, 20))
    talks = lines(f"dialogue/xdailydialog.{'dev' if tuning else 'test'}.en.txt")
    turns = [turn for talk in talks for turn in talk.split("\t")[0].split("__eou__")]
    manual = [part for text in topics.values() for part in text.split("\n\n") if part[:1].isalpha()]
    manual = list(dict.fromkeys(manual))
    paragraphs = {
        "Wikipedia": wiki,
        "Captions": lines(f"multi30k/{'val' if tuning else 'test_2016_flickr'}.en"),
        "Dialogue": [re.sub(r" ([,.?!;:])| (’) ", r"\1\2", turn) for turn in turns],
        "Python's manual": manual[: len(manual) // 2] if tuning else manual[len(manual) // 2 :],
    }
    if not tuning:
        with (data / "federalist/federalist.csv").open(encoding="utf-8", newline="") as file:
            paragraphs["Federalist"] = [row["text"] for row in csv.DictReader(file)]
    return {name: sample(texts, count) for name, texts in paragraphs.items()}


def sample(paragraphs: list[str], count: int) -> list[str]:
    texts = (" ".join(text.split()) for text in paragraphs)
    sentences = dict.fromkeys(s.strip() for text in texts for s in sentencex.segment("en", text))
    prose = [s for s in sentences if 5 <= len(s.split()) <= 40 and s[0].isupper()]
    chosen = random.Random(0).sample(range(len(prose)), min(count, len(prose)))
    return [prose[index] for index in sorted(chosen)]


def mistyped(word: str, rng: random.Random) -> str:
    """Omit, add, double, swap or replace a letter, anywhere in the word."""
    at = rng.randrange(len(word))
    before, letter, after = word[:at], word[at].lower(), word[at + 1 :]
    row = next(row for row in KEYBOARD if letter in row)
    neighbour = rng.choice([key for key in row if abs(row.index(key) - row.index(letter)) == 1])
    other = rng.choice(string.ascii_lowercase)
    endings = [after, other + letter + after, 2 * letter + after, after[:1] + letter + after[1:]]
    slip = (before + rng.choice([*endings, neighbour + after, other + after])).lower()
    slip = slip.upper() if word.isupper() else slip.capitalize() if word[0].isupper() else slip
    return slip if slip.lower() != word.lower() else mistyped(word, rng)


def split(word: str, rng: random.Random) -> str:
    at = rng.randrange(1, len(word))
    return f"{word[:at]} {word[at:]}"


SLIPS = {
    "One slip": (WORD % 4, mistyped),
    "One run-on": (rf"{WORD % 1} (?=[A-Za-z])(?={WORD % 1})", lambda word, rng: word.rstrip()),
    "One split word": (WORD % 5, split),
    "One confused word": (rf"(?<!\S)(?:{'|'.join(CONFUSED)})(?= )", lambda word, _: CONFUSED[word]),
}


def with_slips(sentences: list[str], kind: str, seed: int = 0) -> list[tuple[str, str]]:
    """Return (written, meant) pairs."""
    (pattern, spoil), rng, pairs = SLIPS[kind], random.Random(seed), []
    for sentence in sentences:
        if words := list(re.finditer(pattern, sentence)):
            word = rng.choice(words)
            written = sentence[: word.start()] + spoil(word[0], rng) + sentence[word.end() :]
            pairs.append((written, sentence))
    return pairs


def share_right(correct: Correct, pairs: list[tuple[str, str]]) -> float:
    written, meant = zip(*pairs, strict=True)
    return sum(map(str.__eq__, correct(list(written)), meant)) / len(pairs)


def accuracy(arguments: argparse.Namespace) -> None:
    def corrector(model: Path) -> Correct:
        correct = nextword.Corrector(model).correct
        if arguments.alone:
            return lambda lines: [correct([line])[0] for line in lines]
        return correct

    large, small = corrector(arguments.model), corrector(arguments.small)
    print(f"| Text | Clean, changed | With the small model | {' | '.join(SLIPS)} |")
    print("|---" + "|--:" * (2 + len(SLIPS)) + "|")
    rows = []
    for name, sentences in genres(arguments.data, arguments.tuning).items():
        clean = list(zip(sentences, sentences, strict=True))
        rows.append([1 - share_right(correct, clean) for correct in (large, small)])
        rows[-1] += [share_right(large, with_slips(sentences, kind)) for kind in SLIPS]
        print_row(name, rows[-1])
    print_row("Mean", [sum(column) / len(rows) for column in zip(*rows, strict=True)])


def print_row(name: str, shares: list[float]) -> None:
    print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def holbrook_lines(data: Path) -> list[list[tuple[str, str]]]:
    """Return each line as (written, meant) pairs. A split or joined word is a single pair."""
    lines = []
    for line in (data / "spelling/holbrook-tagged.dat").read_text("utf-8").splitlines():
        parts = ERROR.split(line)
        lines.append([(word, word) for word in parts[0].split()])
        for meant, written, rest in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            lines[-1] += [(written, meant), *((word, word) for word in rest.split())]
    return lines


def as_written(lines: list[list[tuple[str, str]]]) -> list[str]:
    return [" ".join(written for written, _ in line) for line in lines]


def marked(lines: list[list[tuple[str, str]]], corrector: nextword.Corrector) -> str:
    """Count the errors mended. A change across two pairs counts against both."""
    tally = Counter()
    for line, changes in zip(lines, corrector.changes(as_written(lines)), strict=True):
        start = 0
        for written, meant in line:
            given, stop = written, start + len(written)
            for change in reversed(changes):
                if change.start < stop and change.stop > start:
                    kept = given[: max(change.start - start, 0)], given[change.stop - start :]
                    given = change.meant.join(kept)
            start = stop + 1
            if written != meant:
                tally["errors"] += 1
                tally["fixed"] += given.lower() == meant.lower()
            elif re.search("[A-Za-z]", written):
                tally["right"] += 1
                tally["spoiled"] += given != written
    spoiled = tally["spoiled"] / tally["right"]
    return f"fixes {tally['fixed']} of {tally['errors']}, changes {spoiled:.2%} of right words"


def holbrook(arguments: argparse.Namespace) -> None:
    lines = holbrook_lines(arguments.data)
    third = len(lines) // 3
    part = lines[:third] if arguments.tuning else lines[third:]
    print("Holbrook:", marked(part, nextword.Corrector(arguments.model)))


def seconds_of(function: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def speed(arguments: argparse.Namespace) -> None:
    from symspellpy import SymSpell

    speller, corrector = SymSpell(), nextword.Corrector(arguments.model)
    counts = Counter((arguments.data / "wiki/en-train.txt").read_text("utf-8").split())
    for word, count in counts.items():
        speller.create_dictionary_entry(word, count)
    sentences = genres(arguments.data, arguments.tuning)["Wikipedia"]
    texts = {
        "Holbrook's corpus": as_written(holbrook_lines(arguments.data)),
        "Wikipedia with slips": [written for written, _ in with_slips(sentences, "One slip")],
    }
    corrector.correct(["Laod the kernels."])
    table = Table("symspellpy")
    for name, lines in [*texts.items()] * 2:
        theirs = seconds_of(list, (speller.lookup_compound(line, 2) for line in lines))
        table.add(name, seconds_of(corrector.correct, lines), theirs)
        alone = seconds_of(list, (corrector.correct([line]) for line in lines))
        table.add(f"{name}, one call for each line", alone, theirs)
    table.print()


def start(arguments: argparse.Namespace) -> None:
    table = Table("")
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "line.txt")
        text.write_text("Teh students opened their books.\n")
        for _ in range(5):
            ours = run(*NEXTWORD, "correct", arguments.model, text)
            table.add("The command, on one line", ours.seconds, None)
    table.print()


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, holbrook, speed, start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("model", type=Path, help="a 5-gram model of wiki/en-train.raw.txt")
    parser.add_argument("small", type=Path, help="a model of zh-en/train.en")
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--tuning", action="store_true", help="use the texts for tuning")
    parser.add_argument("--alone", action="store_true", help="give each sentence on its own")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
