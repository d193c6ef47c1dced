"""Measure `filter`: how it ranks prose and junk, and its speed against CCNet's loop."""

import argparse
import json
import random
import string
import tempfile
from pathlib import Path

import nextword
from benchmarks.harness import NEXTWORD, Table, fresh, run, run_python
from nextword.records.sentences import sentences_in

# These are the steps of CCNet's scoring, one document at a time.
CCNET_LOOP = """
import json, re, sys, unicodedata, kenlm, sentencepiece
from_marks = {"–": "-", "—": " - ", "’": "'", "“": '"', "”": '"', "…": "..."}
digits, controls = re.compile(r"\\d"), re.compile("[\\0-\\x1f\\x7f-\\x9f]")
model, pieces = kenlm.Model(sys.argv[1]), sentencepiece.SentencePieceProcessor(sys.argv[2])
with open(sys.argv[3], encoding="utf-8") as lines, open(sys.argv[4], "w") as output:
    for record in map(json.loads, lines):
        text = unicodedata.normalize("NFD", record["text"].strip().lower())
        text = digits.sub("0", "".join([c for c in text if unicodedata.category(c) != "Mn"]))
        text = controls.sub("", "".join(from_marks.get(c, c) for c in text))
        text = " ".join(pieces.encode_as_pieces(text))
        record["perplexity"] = round(10 ** (-model.score(text) / (len(text.split()) + 1)), 1)
        print(json.dumps(record), file=output)
"""


def shuffled(text: str, rng: random.Random) -> str:
    return " ".join(rng.sample(text.split(), len(text.split())))


def repeated(text: str, rng: random.Random) -> str:
    words, size = text.split(), rng.randint(2, 6)
    start = rng.randrange(max(1, len(words) - size))
    return " ".join(words[start : start + size] * max(3, len(words) // size))


def gibberish(text: str, rng: random.Random) -> str:
    return " ".join("".join(rng.choices(string.ascii_lowercase, k=len(w))) for w in text.split())


def with_rare_names(text: str, rng: random.Random) -> str:
    """Insert a made-up name for every ten words, and at least two."""
    words = text.split()
    for _ in range(max(2, len(words) // 10)):
        syllables = (
            rng.choice("bdfghklmnprstvz") + rng.choice("aeiou") for _ in range(rng.randint(3, 6))
        )
        words.insert(rng.randrange(len(words)), "".join(syllables).title())
    return " ".join(words)


JUNK = {each.__name__: each for each in (shuffled, repeated, gibberish)}


def sentences_of(paragraphs: list[str]) -> list[str]:
    return [each for text in paragraphs for each in sentences_in(text) if len(each.split()) > 5]


def mixed_share(model: nextword.LanguageModel, prose: list[str], junk: list[str]) -> float:
    """The share of prose in the better half. The junk comes first, so that it wins any tie."""
    result = nextword.filter_corpus(model, lines=junk + prose, percentile=50)
    return float((result.positions >= len(junk)).mean())


def ranking(model: nextword.LanguageModel, paragraphs: list[str]) -> None:
    rng = random.Random(1)
    texts = rng.sample(sentences_of(paragraphs), 4000)
    prose, others = texts[::2], texts[1::2]
    mixes = {name: (prose, [spoil(each, rng) for each in others]) for name, spoil in JUNK.items()}
    mixes["rare names"] = [with_rare_names(each, rng) for each in prose], mixes["shuffled"][1]
    print({name: f"{mixed_share(model, *mix):.1%}" for name, mix in mixes.items()}, flush=True)


def speed(binary: Path, pieces: Path, paragraphs: list[str]) -> None:
    table = Table("CCNet's loop")
    with tempfile.TemporaryDirectory() as folder:
        documents, output = Path(folder, "documents.jsonl"), Path(folder, "scored.jsonl")
        texts = ("\n".join(paragraphs[at : at + 8]) for at in range(0, len(paragraphs), 8))
        documents.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        flags = ["--tokenizer", pieces, "--normalize", "ccnet", "--field", "text", "--annotate"]
        for _ in range(2):
            ours = run(*NEXTWORD, "filter", binary, documents, *flags, "-o", fresh(output))
            theirs = run_python(CCNET_LOOP, binary, pieces, documents, fresh(output))
            table.add("Scoring documents", ours.seconds, theirs.seconds)
    table.print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="raw paragraphs")
    parser.add_argument("model", type=Path, help="a model of raw text")
    parser.add_argument("binary", type=Path, help="a probing file of CCNet's recipe")
    parser.add_argument("pieces", type=Path, help="its SentencePiece model")
    given = parser.parse_args()
    paragraphs = given.text.read_text("utf-8").split("\n")
    ranking(nextword.load(given.model), paragraphs[:20_000])
    ranking(
        nextword.load(given.binary, tokenizer=given.pieces, normalize="ccnet"), paragraphs[:20_000]
    )
    speed(given.binary, given.pieces, paragraphs)


if __name__ == "__main__":
    main()
