import json
import random

import pytest

import nextword
from nextword import NextwordError

ROWS = [("a", -1.0, "w9 w9 w9"), ("b", -2.0, "w0"), ("a", -1.5, "w0 w1"), ("b", -90.0, "")]


def noisy_lists(sentences, seed):
    """Each sentence among corrupted copies, with scores that know little."""
    rng, lists = random.Random(seed), {}
    for key, sentence in enumerate(sentences):
        copies = [
            [rng.choice([w, w, f"w{rng.randrange(300)}"]) for w in sentence.split()]
            for _ in range(4)
        ]
        lists[key] = [(" ".join(copy), rng.gauss(0, 1)) for copy in copies] + [
            (sentence, rng.gauss(0.5, 1))
        ]
    return lists, dict(enumerate(sentences))


def test_fitted_weights_help_and_can_be_given_again(model, sentences):
    lists, references = noisy_lists(sentences[:200], 0)
    result = nextword.rescore(model, lists, references, dev=noisy_lists(sentences[200:400], 1))
    assert result.wer.best == 0 <= result.wer.after < result.wer.before / 4
    assert nextword.rescore(model, lists, references, **vars(result.weights)).wer == result.wer
    assert nextword.rescore(model, lists, references, weight=0).wer.after == result.wer.before


def test_error_rates_by_hand(model, caplog):
    lists = {"x": [("W1 w2 w3", 0), ("w1 w3", -99)], "y": [("你好吗", 0)], "z": [("w0", 0)]}
    result = nextword.rescore(model, lists, {"x": "w1 w3", "y": "你 们好", "q": "w0"}, weight=0)
    assert vars(result.wer) == {"before": 60, "after": 60, "best": 40, "words": 5}
    assert result.without_reference == ["z"]
    assert "1 references have no list, and are not counted: q" in caplog.text


def test_an_unknown_word_pays_for_its_length(sentences, caplog):
    capped = nextword.train_ngram(lines=sentences, order=2, max_vocab=10)
    assert nextword.rescore(capped, {"a": [("zq xv qq", 0), ("w5 w6", 0)]}, weight=1).best == {
        "a": "w5 w6"
    }
    assert "Most of these words are unknown" in caplog.text


@pytest.mark.parametrize(
    ("name", "head", "spell"),
    [
        ("ranked.tsv", "", "{}\t1\t{}\t{}".format),
        ("plain.tsv", "", "{}\t{}\t{}".format),
        ("named.tsv", "ID\tText\tScore\n", "{0}\t{2}\t{1}".format),
        ("moses.txt", "", "{0} ||| {2} ||| lm: 1 ||| {1}".format),
        ("sheet.csv", "Lists;;\nid;score;text\n", "{};{};{}".format),
        (
            "lines.jsonl",
            "",
            lambda *row: json.dumps(dict(zip(("id", "score", "text"), row, strict=True))),
        ),
    ],
)
def test_every_layout(model, write, name, head, spell):
    path = write(name, head + "\n".join(spell(*row) for row in ROWS) + "\n\n")
    assert nextword.rescore(model, path, weight=1).best == {"a": "w0 w1", "b": "w0"}


@pytest.mark.parametrize(
    ("lists", "references", "message"),
    [
        ("a\t1\t-1\tw0\nb w1\n", "a w0", "line 2: the score is ''"),
        ("a\t1\t-1\tw0\na\t2\tnan\tw1\n", "a w0", "line 2: the score"),
        ("a\t1\t-1\t-2\tw0\n", "a w0", "line 1: expected"),
        ("".join(f"a\t{n}\tw0\n" for n in range(20)), "a w0", "as costs do"),
        (
            '{"id": 1, "score": 0, "text": ""}\n{"id": 1, "score": 0}',
            "1 w0",
            "line 2: there is no field 'text'",
        ),
        ("\n", "a w0", "no hypotheses"),
        ("a\t-1\tw0\n", "w0 w1", "No list has a reference"),
        ("a\t-1\tw0\n", "a w0\na w1", "line 2: the id 'a' is there twice"),
    ],
)
def test_bad_files_are_refused(model, write, lists, references, message):
    with pytest.raises(NextwordError, match=message):
        nextword.rescore(model, write("lists.tsv", lists), write("refs.txt", references), weight=1)


def test_librispeech(data):
    model = nextword.train_ngram(
        data / "wiki/en-train.txt", order=3, tokenizer="whitespace", lowercase=True
    )
    dev, test = (
        [data / f"asr/{part}_other.{kind}" for kind in ("nbest.tsv", "ref.txt")]
        for part in ("dev", "test")
    )
    wer = nextword.rescore(model, *test, dev=dev).wer
    assert round(wer.before, 2) == 17.04
    assert wer.after < 16.5


def test_fitted_weights_are_never_worse_than_none(model, sentences):
    for seed in range(30):
        rng = random.Random(seed)
        lists = {
            str(key): [
                (text, -rank * rng.random()) for rank, text in enumerate(rng.sample(sentences, 4))
            ]
            for key in range(6)
        }
        references = {key: rng.choice(listed[:2])[0] for key, listed in lists.items()}
        rates = nextword.rescore(model, lists, dev=(lists, references)).dev_wer
        assert rates.after <= rates.before
