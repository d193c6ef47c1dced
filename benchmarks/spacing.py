"""Measure how many held-out sentences survive being cut into words and joined again."""

import argparse
import random
import re
from pathlib import Path

import sentencex

import nextword

PARAGRAPHS = 20_000
# Headings, list items and leftover markup mostly lack the punctuation that ends a sentence.
CLOSED = {"en": re.compile(r"[.!?][\"'”’)]*$"), "zh": re.compile("[。！？][”」』）]*$")}


def sentences_of(paragraphs: list[str], language: str) -> list[str]:
    cut = (each.strip() for text in paragraphs for each in sentencex.segment(language, text))
    return list(filter(None, cut))


def surviving(tokenizer, sentences: list[str]) -> tuple[float, float]:
    """The share that comes back exactly, and with any kind of space or apostrophe taken as one."""
    pairs = [(text, "".join(tokenizer.render(tokenizer.tokenize(text)))) for text in sentences]
    exact = sum(text == back for text, back in pairs)
    alike = sum(_plain(text) == _plain(back) for text, back in pairs)
    return exact / len(pairs), alike / len(pairs)


def _plain(text: str) -> str:
    return " ".join(text.replace("’", "'").split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wiki", type=Path, help="The folder of the Wikipedia data.")
    folder = parser.parse_args().wiki
    english, held_out, chinese = (
        (folder / f"{name}.raw.txt").read_text("utf-8").split("\n")
        for name in ("en-train", "en-test", "zh")
    )
    cut = len(chinese) * 9 // 10
    splits = {"en": (english, held_out), "zh": (chinese[:cut], chinese[cut:])}
    print("| Language | Sentences | Exact | Up to the kind of space or apostrophe |")
    print("|---|--:|--:|--:|")
    for language, (train, test) in splits.items():
        tokenizer = nextword.train_ngram(lines=train, order=1).tokenizer
        chosen = random.Random(0).sample(test, min(len(test), PARAGRAPHS))
        pieces = sentences_of(chosen, language)
        closed = [each for each in pieces if CLOSED[language].search(each)]
        for name, sentences in {"all": pieces, "with closing punctuation": closed}.items():
            exact, alike = surviving(tokenizer, sentences)
            print(f"| {language}, {name} | {len(sentences):,} | {exact:.1%} | {alike:.1%} |")


if __name__ == "__main__":
    main()
