"""Kept records leave in the format that they came in, with all their columns."""

import pandas
import pytest

import nextword

FRAME = pandas.DataFrame({"n": [1, 2, 3, 4], "text": ["w0 w1", 'junk, "x"\nzzz', "w1 w0", "qqq"]})
FORMATS = {
    "csv": (lambda path: FRAME.to_csv(path, index=False), pandas.read_csv),
    "json": (lambda path: FRAME.to_json(path, orient="records", indent=1), pandas.read_json),
    "parquet": (lambda path: FRAME.to_parquet(path, row_group_size=3), pandas.read_parquet),
}


@pytest.mark.parametrize("suffix", FORMATS)
def test_tables(model, suffix, tmp_path, monkeypatch):
    monkeypatch.setattr("nextword.tasks.filter.writing._ROW_GROUP_BYTES", 40)
    (save, read), source, output = (
        FORMATS[suffix],
        tmp_path / f"in.{suffix}",
        tmp_path / f"out.{suffix}",
    )
    save(source)
    nextword.filter_corpus(
        model, [source, source], output, field="text", percentile=50, by="perplexity", annotate=True
    )
    kept = read(output)
    assert kept[["n", "text"]].to_numpy().tolist() == [[1, "w0 w1"], [3, "w1 w0"]] * 2
    assert kept["perplexity"][0] == pytest.approx(model.evaluate(lines=["w0 w1"]).perplexity, 1e-5)
    nextword.filter_corpus(model, source, output, field="text", percentile=0)
    assert read(output).empty


def test_parquet_to_json_lines(model, tmp_path):
    FRAME.to_parquet(tmp_path / "in.parquet")
    nextword.filter_corpus(
        model, tmp_path / "in.parquet", tmp_path / "a.jsonl", field="text", max_perplexity=100
    )
    assert (
        tmp_path / "a.jsonl"
    ).read_text() == '{"n": 1, "text": "w0 w1"}\n{"n": 3, "text": "w1 w0"}\n'


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("old.jsonl", {"field": "txt", "skip_errors": True}, "too many to skip"),
        ("old.parquet", {"field": "text"}, r"cannot be \.parquet"),
        ("old.csv", {"field": "text"}, r"cannot be \.csv"),
    ],
)
def test_a_mistake_leaves_the_old_output(model, write, output, options, message):
    source, old = write("in.jsonl", '{"text": "w0"}\n' * 3), write(output, "old")
    with pytest.raises(nextword.NextwordError, match=message):
        nextword.filter_corpus(model, source, old, annotate=True, **options)
    assert old.read_text() == "old"


def test_different_tables_cannot_share_an_output(model, write, tmp_path):
    sources = [write("a.csv", "n,text\n1,w0\n"), write("b.csv", "text,n\nw0,1\n")]
    with pytest.raises(nextword.NextwordError, match="different formats or columns"):
        nextword.filter_corpus(model, sources, tmp_path / "out.csv", field="text", annotate=True)
