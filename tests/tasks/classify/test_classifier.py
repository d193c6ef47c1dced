import json
import pickle
from collections import Counter

import pytest

import nextword
from benchmarks.tasks import federalist_papers, sentiment_pairs
from helpers import random_sentences
from nextword import NextwordError

TEXTS = {
    "de": ["der Hund läuft", "die Katze schläft", "der Mann, der liest", "ein Kind", "die Frau"],
    "en": ["the dog runs", "the cat sleeps", "the man, who reads", "a child", "the woman"],
}
PAIRS = [(text, label) for label, texts in TEXTS.items() for text in texts]


@pytest.fixture(scope="module")
def classifier():
    return nextword.train_classifier(lines=PAIRS)


def test_a_verdict(classifier, tmp_path):
    (verdict, blank) = classifier.classify(["The novel\nthe Frau", ""])
    assert (verdict.label, verdict.evidence[0][0]) == ("en", "the")
    assert "novel" not in dict(verdict.evidence)
    assert sum(verdict.probabilities.values()) == pytest.approx(1)
    assert (blank.evidence, blank.probability) == ([], pytest.approx(0.5))
    classifier.save(tmp_path / "model.nw")
    for copy in (nextword.load(tmp_path / "model.nw"), pickle.loads(pickle.dumps(classifier))):
        assert copy.classify(["The novel the Frau"]) == [verdict]


def test_every_layout_gives_the_same_classifier(classifier, write, tmp_path):
    for at, (text, label) in enumerate(PAIRS):
        write(f"documents/{label}/{at}.txt", text)
    for label, texts in TEXTS.items():
        write(f"lines/{label}.txt", "\n\n".join(texts))
    rows = "".join(f'{label};"{text.replace(" ", chr(10), 1)}";\r\n;;\r\n' for text, label in PAIRS)
    write("sheet.csv", "\ufeffMy data;;\r\nLabel;TEXT;Notes\r\n" + rows)
    write(
        "lines.jsonl",
        "".join(json.dumps({"label": label, "text": text}) + "\n" for text, label in PAIRS),
    )
    others = [
        nextword.train_classifier(tmp_path / name)
        for name in ("documents", "lines", "sheet.csv", "lines.jsonl")
    ]
    for other in [*others, nextword.train_classifier(lines=TEXTS)]:
        assert other.classify(["der dog"]) == classifier.classify(["der dog"])


def test_more_text_does_not_win():
    """Both labels write alike, so each should get about half."""
    sentences = random_sentences(7, 6000, 2000)
    texts = [" ".join(sentences[start : start + 5]) for start in range(0, 6000, 5)]
    model = nextword.train_classifier(lines={"much": texts[:900], "little": texts[900:1000]})
    shares = [verdict.probabilities["much"] for verdict in model.classify(texts[1000:])]
    assert sum(shares) / len(shares) == pytest.approx(0.5, abs=0.05)


def test_unknown_words_favour_no_label():
    model = nextword.train_classifier(
        lines={"de": TEXTS["de"], "en": [*TEXTS["en"], "<unk> " * 50]}
    )
    assert model.classify(["ganz unbekannte neue Wörter, der Hund"])[0].label == "de"


def test_one_text_for_each_label_and_characters():
    one_each = {label: [" ".join(texts)] for label, texts in TEXTS.items()}
    model = nextword.train_classifier(lines=one_each, tokenizer="chars")
    assert [each.label for each in model.classify(["Katzen schlafen", "other women"])] == [
        "de",
        "en",
    ]


def test_any_language_models_will_do():
    models = {
        label: nextword.train_ngram(lines=texts, smoothing="none") for label, texts in TEXTS.items()
    }
    assert nextword.Classifier(models).classify(["die dog die"])[0].label == "de"


def test_authorship_and_sentiment(data):
    known, disputed = federalist_papers(data)
    verdicts = nextword.train_classifier(lines=known).classify(disputed)
    assert Counter(verdict.label for verdict in verdicts)["MADISON"] >= 9
    train, test = (sentiment_pairs(data / f"sst/{part}.txt") for part in ("train", "test"))
    assert (
        nextword.evaluate_classifier(nextword.train_classifier(lines=train), lines=test).accuracy
        > 0.8
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\na,x\nb,x\n", "this data has 1"),
        ("text,label\na,x\nb,\n", "line 3: the label is missing"),
        ("text,label\n" + "a,x\n" * 9 + "b,y\n", "label 'y' has only"),
        ("text,label\na,good\nb,GOOD\n", "look like one"),
        ("review,stars\na,1\n", "'review', 'stars'"),
    ],
)
def test_mistakes_are_refused(write, content, message):
    with pytest.raises(NextwordError, match=message):
        nextword.train_classifier(write("data.csv", content))


def test_a_label_without_a_token_is_named():
    with pytest.raises(NextwordError, match="'marks' have too few words"):
        nextword.train_classifier(lines={**TEXTS, "marks": ["\xad"] * 5})
