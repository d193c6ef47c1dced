"""Measure what a German-to-English translator keeps: sentences, names, numbers and terms."""

import argparse
import random
import re
from pathlib import Path

import sacrebleu

import nextword

NAMES = (
    "Anna Marta Nguyen Schmidt Kowalski Fatima Giovanni Hiroshi Olga Mehmet Sabine Jürgen Priya "
    "Lukas Ingrid Okafor Hoffmann Elena Tobias Chiara Dmitri Yusuf Greta Björn Amelie Rodriguez "
    "Katharina Sven Mia Weber"
)
WITH_NAME = [
    "{} spielt Gitarre.",
    "Ein Mann spricht mit {}.",
    "{} und ein Hund laufen am Strand.",
    "Eine Frau besucht {} im Park.",
    "Ein Junge gibt {} einen Ball.",
    "{} sitzt auf einer Bank.",
    "Das ist {}.",
]
WITH_NUMBER = [
    "Ein Spieler mit der Nummer {} wirft den Ball.",
    "{} Menschen stehen auf der Straße.",
    "Das Hemd kostet {} Euro.",
    "Eine Frau wartet auf den Bus {}.",
    "Ein Mann ist {} Jahre alt.",
]
OTHERS = (
    "https://example.org/a?id=17 www.example.org/x_y a.b+c@example.org 😀 👨‍👩‍👧 🇩🇪 北京 Москва"
)
WITH_OTHER = [
    "Ein Mann liest {} auf seinem Computer.",
    "Eine Frau hält ein Schild mit {}.",
    "{} steht auf der Wand.",
    "Ein Hund läuft {}",
]
GLOSSARY = {
    "Hund": "hound",
    "Mann": "gentleman",
    "Straße": "thoroughfare",
    "Fahrrad": "pushbike",
    "Strand": "seaside",
    "kleines Mädchen": "young lady",
    "Gebäude": "structure",
    "spielt": "performs",
}


def kept(model: nextword.Translator, cases: list[tuple[str, str]], **options: object) -> str:
    """The share of (source, span) cases whose translation has the span."""
    found = model.translate([source for source, _ in cases], **options)
    count = sum(span in text for text, (_, span) in zip(found, cases, strict=True))
    return f"{count / len(cases):.1%} of {len(cases):,}"


def filled(templates: list[str], spans: list[str]) -> list[tuple[str, str]]:
    return [(template.format(span), span) for template in templates for span in spans]


def in_threes(lines: list[str]) -> list[str]:
    return [" ".join(lines[start : start + 3]) for start in range(0, len(lines), 3)]


def bleu(translations: list[str], references: list[str]) -> float:
    return sacrebleu.corpus_bleu(translations, [references], lowercase=True).score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "german", "english"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    model = nextword.load(arguments.model, nextword.Translator)
    german, english = (
        path.read_text("utf-8").splitlines() for path in (arguments.german, arguments.english)
    )
    separately, references = in_threes(model.translate(german)), in_threes(english)
    loss = bleu(separately, references) - bleu(model.translate(in_threes(german)), references)
    rng = random.Random(0)
    numbers = [str(rng.randrange(10, 10 ** rng.randint(2, 5))) for _ in range(50)]
    terms = [
        (source, target)
        for source in german
        for term, target in GLOSSARY.items()
        if re.search(rf"\b{term}\b", source)
    ]
    print("| Work | Result |\n|---|--:|")
    print(f"| BLEU lost with three sentences on each line | {loss:.1f} |")
    print(f"| Names kept | {kept(model, filled(WITH_NAME, NAMES.split()))} |")
    print(f"| Numbers kept | {kept(model, filled(WITH_NUMBER, numbers))} |")
    others = filled(WITH_OTHER, OTHERS.split())
    print(f"| Addresses, emoji and other scripts kept | {kept(model, others)} |")
    print(f"| Glossary terms used | {kept(model, terms, glossary=GLOSSARY)} |")


if __name__ == "__main__":
    main()
