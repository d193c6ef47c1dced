import json

import pytest

import nextword
from helpers import random_sentences


@pytest.fixture(autouse=True)
def corpus(write, sentences):
    write("text.txt", "\n".join(sentences[:500]))
    write("valid.txt", "\n".join(sentences[500:]))


def test_train_prune_quantise_and_mix(call):
    def size(line):
        return sum(json.loads(call(line + " --json")[0])["ngrams"])

    whole = size("train ngram text.txt -o a.nw --order 3")
    assert size("train ngram text.txt --prune 0 1 -o b.nw --order 3 --smoothing katz") < whole
    assert size("prune a.nw -o c.arpa --size 900") <= 900
    assert size("prune c.arpa -o d.nw --threshold 1e-3") < 900
    call("convert a.nw q.nw --quantize 8")
    assert nextword.load("q.nw").info()["quantized_bits"] == 8

    (mixed,) = map(json.loads, call("mix q.nw b.nw c.arpa --valid valid.txt -o m.nw --json"))
    assert (mixed["kind"], sum(mixed["weights"])) == ("mixture", pytest.approx(1))
    assert any(line.startswith("overlap") for line in call("info m.nw"))
    call("mix a.nw b.nw --weights 0.8 0.2 -o m.nw")
    call("mix m.nw -o m.arpa")
    assert sum(nextword.load("m.arpa").info()["ngrams"]) == whole


def test_zeros_and_scores_are_named_as_such(call, write):
    write("new.txt", "w0 novel\n")
    call("train ngram text.txt -o none.nw --smoothing none")
    result = json.loads(call("eval none.nw new.txt --json")[0], parse_constant=pytest.fail)
    assert (result["perplexity"], result["zero_probabilities"]) == (None, 1)
    call("train ngram text.txt -o stupid.nw --smoothing stupid-backoff")
    for line in ("predict {} w0", "score {} valid.txt", "score {} valid.txt --per-token"):
        printed = "".join(call(line.format("stupid.nw") + " --json"))
        assert "score" in printed
        assert "prob" not in printed


def test_count(call, write):
    write("few.txt", "a b\na b a\n")
    assert call("count few.txt --order 2 --top 2") == ["<s> a\t2", "a b\t2"]
    assert {"ngram": ["a"], "count": 3} in map(json.loads, call("count few.txt --json"))
    assert "a b a </s>\t1" in call("count few.txt")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train ngram text.txt -o x.arpa --smoothing additive", "cannot be written as ARPA"),
        ("prune a.nw -o x.nw", "either --threshold"),
        ("prune a.nw -o a.nw --size 900", "also an input"),
        ("mix a.nw a.nw -o x.nw --weights 1.2 -0.2", "not -0.2"),
        ("mix a.nw -o x.nw --valid valid.txt", "two models"),
        ("convert a.nw x.arpa --quantize 8", "Write .nw or .klm"),
    ],
)
def test_mistakes_are_refused(call, caplog, tmp_path, line, message):
    call("train ngram text.txt -o a.nw")
    call(line, status=1)
    assert message in caplog.text
    assert not list(tmp_path.glob("x.*"))


def test_one_thread_also_holds_for_opening_a_model(call, write, monkeypatch):
    write("text.txt", "\n".join(random_sentences(1, 3000, 500)))
    for line in ("ngram -o m.nw", "ngram -o m.arpa", "vectors --epochs 1 -o m.vec"):
        call(f"train {line} --tokenizer whitespace text.txt")
    monkeypatch.setattr("nextword.storage.files.BLOCK_BYTES", 1 << 14)
    monkeypatch.setattr("nextword.core.parallel.ThreadPoolExecutor", None)
    for line in ("eval m.arpa text.txt", "score m.arpa text.txt", "convert m.vec new.bin"):
        call(f"{line} --threads 1")
    with pytest.raises(TypeError):
        call("info m.arpa --threads 2")
