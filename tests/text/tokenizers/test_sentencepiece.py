"""Existing SentencePiece models, and the normalisation of CCNet and datatrove."""

import json
import random
import re
import unicodedata

import pytest
import sentencepiece

import nextword
from nextword import NextwordError
from nextword.compat import kenlm
from nextword.text.tokenizers.crawl_text import normalized

MARKS = dict(
    zip(
        "，、。„”“«»」「《》´’∶：？！（）；–━►～〈〉【】％",
        """,,.""" + '"' * 9 + "''::?!();---~<>[]%",
        strict=True,
    )
)
MARKS |= {"—": " - ", "．": ". ", "…": "..."}
DOCUMENTS = [
    " Café №１ cost 1,200.50\nin 2024 — “W0” w1\r\n\tw2… ",
    "ΟΔΟΣ\nΣΟΦΟΣ İ ٣٤ 한국어 学生，w3。\x7f\x85 1\n2",
    "w0 w1 w2 w0\nw1 zebra",
    "",
]


def by_recipe(text, tool):
    """The published steps, one character at a time."""

    def without_accents(text):
        return "".join(
            c for c in unicodedata.normalize("NFD", text) if unicodedata.category(c) != "Mn"
        )

    if tool == "ccnet":
        text = re.sub(r"\d", "0", without_accents(text.strip().lower()))
    else:
        text = without_accents(re.sub(r"\d+([.,،٫⎖⎗⎘]\d+)?", "0", text.lower())).strip()
    return re.sub("[\0-\x1f\x7f-\x9f]", "", "".join(MARKS.get(c, c) for c in text))


@pytest.fixture(scope="module")
def pieces(sentences, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("pieces") / "sp"
    lines = [re.sub(r"\d", lambda digit: "aeioustnrl"[int(digit[0])], line) for line in sentences]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*lines, "w0 00, 0.0"]),
        model_prefix=prefix,
        vocab_size=60,
        minloglevel=2,
        character_coverage=1.0,
    )
    return prefix.with_suffix(".model")


@pytest.mark.parametrize("tool", ["ccnet", "datatrove"])
def test_normalising_follows_the_recipe(tool):
    rng, alphabet = (
        random.Random(0),
        [*set("".join(DOCUMENTS)) - set("\r\n"), *MARKS, *"\u0301\xa0٫\v1. "],
    )
    lines = ["".join(rng.choices(sorted(alphabet), k=rng.randrange(12))) for _ in range(3000)]
    assert normalized("\n".join(lines), tool).split("\n") == [
        by_recipe(line, tool) for line in lines
    ]


@pytest.mark.parametrize("tool", ["ccnet", "datatrove"])
def test_a_documents_perplexity_is_the_published_one(tool, pieces, sentences, call, write):
    processor = sentencepiece.SentencePieceProcessor(str(pieces))

    def encoded(text):
        return " ".join(processor.encode_as_pieces(by_recipe(text, tool)))

    write("pieces.txt", "\n".join(map(encoded, [*sentences, DOCUMENTS[1]])))
    write("in.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in DOCUMENTS))
    call("train ngram pieces.txt -o lm.klm")
    expected = [
        pytest.approx(kenlm.Model("lm.klm").perplexity(encoded(text)), 1e-5) for text in DOCUMENTS
    ]
    flags = f"--tokenizer {pieces} --normalize {tool}"
    call(f"convert lm.klm lm.nw {flags}")
    for command in (
        f"score lm.klm {flags} --json",
        f"filter lm.nw {flags} --annotate",
        "filter lm.nw --annotate",
    ):
        records = map(json.loads, call(f"{command} in.jsonl --field text"))
        assert [each["perplexity"] for each in records] == expected
    model = nextword.load("lm.nw")
    assert list(map(model.log_prob, DOCUMENTS)) == pytest.approx(model.log_probs(DOCUMENTS))


def test_training_keeps_the_pieces(pieces, tmp_path):
    lines = ["wa we wi", "we wi wo"] * 9
    nextword.train_ngram(lines=lines, tokenizer=pieces).save(tmp_path / "model.nw")
    model, processor = (
        nextword.load(tmp_path / "model.nw"),
        sentencepiece.SentencePieceProcessor(str(pieces)),
    )
    assert model.tokenizer.tokenize("wa  wow 学") == processor.encode_as_pieces("wa  wow 学")
    assert len(model.vocabulary) == len(processor)
    assert model.generate("wa", temperature=0).startswith("wa we wi")
    with pytest.raises(NextwordError, match="has its own tokenizer"):
        nextword.load(tmp_path / "model.nw", tokenizer=pieces, normalize="ccnet")


def test_mistakes_are_refused(pieces):
    for options, message in [
        ({"tokenizer": "wrods"}, "one of words.*or a file"),
        ({"tokenizer": "absent.model"}, "Cannot read absent.model"),
        ({"tokenizer": pieces.with_suffix(".vocab")}, "not a SentencePiece model"),
        ({"normalize": "ccnet"}, "Name that too"),
    ]:
        with pytest.raises(NextwordError, match=message):
            nextword.train_ngram(lines=["a"], **options)
