import random

import numpy as np
import pytest

import nextword
from benchmarks.crawl import JUNK, mixed_share, sentences_of, with_rare_names

GOOD = [
    "The city is the capital of the province and lies on the river, about forty miles away.",
    "Thiruvananthapuram (Malayalam: തിരുവനന്തപുരം) is the capital of the Indian state of Kerala.",
    "The vaccine was developed by BioNTech and approved in 2020 to prevent COVID-19.",
]  # fmt: skip
BAD = ["of the and buy cheap river is casino the best click free lies here about now", ". " * 10]


def qualities(model, lines):
    return nextword.filter_corpus(model, lines=lines, by="quality", annotate=True).annotations[
        "quality"
    ]


@pytest.mark.parametrize("tokenizer", ["words", "subword", "chars"])
def test_prose_ranks_above_junk(data, tokenizer):
    paragraphs = (data / "wiki/en-test.raw.txt").read_text("utf-8").split("\n")
    order = 9 if tokenizer == "chars" else 4
    model = nextword.train_ngram(lines=paragraphs[:12_000], order=order, tokenizer=tokenizer)
    prose, rng = sentences_of(paragraphs[-1000:])[:600], random.Random(0)
    for name, spoil in JUNK.items():
        assert mixed_share(model, prose[::2], [spoil(each, rng) for each in prose[1::2]]) > 0.85, (
            name
        )
    named = [with_rare_names(each, rng) for each in prose[::2]]
    assert mixed_share(model, named, [JUNK["shuffled"](each, rng) for each in prose[1::2]]) > 0.8
    if tokenizer == "words":
        assert nextword.filter_corpus(model, lines=GOOD + BAD, percentile=60).texts == GOOD


def test_quality_follows_its_definition(model, sentences):
    words = max(sentences, key=lambda line: len(set(line.split()))).split()
    for tokens in (words, words * 3, ["zq", "xv", "qq"], []):
        runs = [tuple(tokens[max(0, at - 2) : at + 1]) for at in range(len(tokens))]
        repeated = sum(run in runs[:at] for at, run in enumerate(runs)) / (len(tokens) + 1)
        gain = (model.log_prob(tokens) - model.log_prob(tokens[::-1])) / (len(tokens) + 1)
        expected = gain * (1 - repeated) - 8 * repeated**2
        assert qualities(model, [" ".join(tokens)])[0] == pytest.approx(expected, abs=1e-9)


def test_a_record_has_the_same_quality_in_any_company(model, sentences):
    alone = [qualities(model, [line])[0] for line in sentences[:30]]
    np.testing.assert_array_equal(qualities(model, sentences[:30] * 2), alone * 2)
