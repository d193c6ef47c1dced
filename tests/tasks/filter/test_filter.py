import gzip
import io
import json
import math

import numpy as np
import pytest

import nextword
from helpers import random_sentences
from nextword import NextwordError

LINES = random_sentences(1, 900, 300)[600:]


def kept(model, corpus, **options):
    stream = io.BytesIO()
    return nextword.filter_corpus(model, corpus, stream, **options), stream.getvalue()


def perplexities(model, lines):
    return np.exp(-model.log_probs(lines) / [len(line.split()) + 1 for line in lines])


@pytest.mark.parametrize("threads", [1, 3])
def test_kept_lines_are_untouched_and_in_order(model, write, threads, monkeypatch):
    monkeypatch.setattr("nextword.storage.files.BLOCK_BYTES", 200)
    raw = [line + [" \r\n", "\n", "\t\r"][at % 3] for at, line in enumerate(LINES)]
    path = write("in.txt.gz", gzip.compress("".join(raw).encode()))
    report, text = kept(model, path, max_perplexity=40, threads=threads)
    wanted = [line for line, own in zip(raw, perplexities(model, LINES), strict=True) if own <= 40]
    assert text == "".join(wanted).encode()
    assert (report.records, report.kept) == (300, len(wanted))
    assert 30 < len(wanted) < 270


def test_other_encodings_and_unended_files_stay_as_they_are(model, write):
    paths = [write(name, "w0 é".encode("cp1252")) for name in ("a.txt", "b.txt")]
    assert kept(model, paths, percentile=100, encoding="cp1252")[1] == b"w0 \xe9\nw0 \xe9"


@pytest.mark.parametrize("percentile", [0, 10, 55, 100])
def test_a_percentile_is_exact_despite_ties(model, write, percentile, monkeypatch):
    monkeypatch.setattr("nextword.storage.files.BLOCK_BYTES", 200)
    lines = LINES[:20] * 5
    best = np.argsort(perplexities(model, lines), kind="stable")[:percentile]
    _, text = kept(
        model, write("in.txt", "\n\n".join(lines) + "\n"), percentile=percentile, by="perplexity"
    )
    assert text.decode().splitlines() == [lines[at] for at in sorted(best)]


def test_gibberish_is_not_preferred(sentences, write, caplog):
    capped = nextword.train_ngram(lines=sentences, order=2, max_vocab=10)
    assert capped.log_prob("zq xv") > capped.log_prob("w5 w6")
    text = f"{'zq xv qq ' * 30}\n{sentences[0]}\n"
    assert kept(capped, write("in.txt", text), percentile=50)[1].decode() == sentences[0] + "\n"
    assert "Most of these words are unknown" in caplog.text


def test_gibberish_is_not_taken_for_the_domain(model, sentences, write):
    domain = nextword.train_ngram(lines=sentences[:60], order=3, max_vocab=30)
    assert domain.log_prob("zq xv qq") > model.log_prob("zq xv qq")
    assert kept(domain, write("in.txt", "zq xv qq\n"), against=model)[1] == b""


def test_json_records(model, write, tmp_path):
    good = '{"id":1,  "text": "w0 w1\\nw2"} '
    path = write(
        "in.jsonl", "\n".join([good, "", '{"text": [3]}', "{", '{"text": "zz", "perplexity": 1}\n'])
    )
    output = write("out.jsonl", "before")
    with pytest.raises(NextwordError, match=r"line 3: .*--skip-errors"):
        nextword.filter_corpus(model, path, output, field="text", annotate=True)
    assert output.read_text() == "before"
    report, text = kept(model, path, field="text", skip_errors=True, percentile=50)
    assert (report.records, report.skipped, text) == (2, 2, f"{good}\n".encode())
    nextword.filter_corpus(model, path, output, field="text", skip_errors=True, annotate=True)
    first, second = map(json.loads, output.read_text().splitlines())
    assert first["perplexity"] == pytest.approx(math.exp(-model.log_prob("w0 w1\nw2") / 5), 1e-5)
    assert second["perplexity_"] == pytest.approx(perplexities(model, ["zz"])[0], 1e-5)


def test_texts_in_memory_are_chosen_as_in_a_file(model, write):
    texts = [*LINES[:50], "", "w0 w1\nw2 w0"]
    path = write("in.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in texts))
    for options in ({"percentile": 40}, {"min_quality": 0.5}, {"buckets": (30, 60)}):
        report, written = kept(model, path, field="text", annotate=True, **options)
        records = list(map(json.loads, written.splitlines()))
        result = nextword.filter_corpus(model, lines=iter(texts), **options)
        assert (
            result.texts
            == [each["text"] for each in records]
            == [texts[at] for at in result.positions]
        )
        assert (result.kept, result.threshold) == (report.kept, report.threshold)
        assert 0 < result.kept < len(texts)
        assert result.annotations.keys() == records[0].keys() - {"text"}
        for name, values in result.annotations.items():
            assert [each[name] for each in records] == pytest.approx(values.tolist(), abs=1e-3)
    with pytest.raises(NextwordError, match="alone"):
        nextword.filter_corpus(model, output="kept.txt", lines=texts, percentile=5)


def test_buckets_divide_every_record(model, write):
    _, text = kept(
        model, write("in.txt", "\n".join(LINES[:10] * 10)), buckets=(25, 65), by="perplexity"
    )
    buckets, lines = zip(*(line.split("\t") for line in text.decode().splitlines()), strict=True)
    assert list(lines) == LINES[:10] * 10
    order = np.argsort(perplexities(model, lines), kind="stable")
    assert [buckets[at] for at in order] == ["head"] * 25 + ["middle"] * 40 + ["tail"] * 35


def test_the_difference_picks_out_the_domain(data, write):
    def lines(name, count):
        return (data / name).read_text("utf-8").splitlines(keepends=True)[:count]

    domain, general = (
        nextword.train_ngram(lines=lines(name, 42_000), order=3, tokenizer="whitespace")
        for name in ("ptb/train.txt", "wiki/en-train.txt")
    )
    wanted = lines("ptb/test.txt", 1000)
    path = write("mix.txt", "".join(lines("wiki/en-test.txt", 4000) + wanted))
    found = kept(domain, path, against=general, percentile=20)[1].decode().splitlines(True)
    assert sum(line in wanted for line in found) > 850


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to do"),
        ({"percentile": 5, "max_perplexity": 9}, "only one"),
        ({"max_difference": 0}, "--against"),
        ({"max_perplexity": 9, "by": "quality"}, "Leave out --by"),
        ({"buckets": [60, 30]}, "lower percentile first"),
        ({"annotate": True}, "JSON Lines"),
    ],
)
def test_mistakes_are_refused(model, write, options, message):
    with pytest.raises(NextwordError, match=message):
        kept(model, write("in.jsonl", '{"text": "w0"}\n'), **options)
