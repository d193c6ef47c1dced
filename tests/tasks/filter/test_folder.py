"""Filtering a folder of shards into a folder."""

import gzip
import json

import pandas
import pytest
from pyarrow import parquet

import nextword
from helpers import random_sentences
from nextword import NextwordError
from nextword.tasks.filter.record_filter import RecordFilter

TEXTS = random_sentences(1, 700, 300)[600:630] * 3
READERS = {
    "a.jsonl.gz": lambda path: pandas.DataFrame(
        map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    ),
    "b.csv": pandas.read_csv,
    "more/c": pandas.read_parquet,
}


@pytest.fixture
def shards(tmp_path):
    (folder := tmp_path / "in" / "more").mkdir(parents=True)
    frame = pandas.DataFrame({"id": range(len(TEXTS)), "text": TEXTS})
    frame[:30].to_json(folder.parent / "a.jsonl.gz", orient="records", lines=True)
    frame[30:60].to_csv(folder.parent / "b.csv", index=False)
    frame[60:].to_parquet(folder / "c", index=False, compression="zstd")
    frame[:0].to_parquet(folder / "empty.parquet")
    return folder.parent


def read(folder):
    assert list(pandas.read_parquet(folder / "more/empty.parquet")) == list(
        READERS["more/c"](folder / "more/c")
    )
    return pandas.concat([reader(folder / name) for name, reader in READERS.items()])


@pytest.mark.parametrize("options", [{"percentile": 45}, {"max_perplexity": 30}], ids=str)
def test_each_shard_keeps_its_format_and_columns(model, shards, tmp_path, options):
    report = nextword.filter_corpus(
        model, shards, f"{tmp_path}/out/", field="text", annotate=True, **options
    )
    expected, found = nextword.filter_corpus(model, lines=TEXTS, **options), read(tmp_path / "out")
    assert found["id"].tolist() == expected.positions.tolist()
    assert found["perplexity"].tolist() == pytest.approx(expected.annotations["perplexity"], 1e-5)
    assert (
        parquet.read_metadata(tmp_path / "out/more/c").row_group(0).column(0).compression == "ZSTD"
    )
    assert (report.records, report.kept) == (90, expected.kept)


def test_buckets_get_a_folder_each(model, shards, call, tmp_path):
    model.save(tmp_path / "model.nw")
    (line,) = call("filter model.nw in --field text --buckets 30 60 -o out/ --json")
    expected = nextword.filter_corpus(model, lines=TEXTS, buckets=(30, 60))
    assert json.loads(line)["borders"] == expected.borders
    assert json.loads(line)["records"] == json.loads(line)["kept"] == 90
    for name, size in {"head": 27, "middle": 27, "tail": 36}.items():
        ids = read(tmp_path / "out" / name)["id"].tolist()
        assert expected.annotations["bucket"][ids].tolist() == [name] * size


@pytest.mark.parametrize("options", [{"percentile": 45}, {"max_perplexity": 30}], ids=str)
def test_a_second_run_does_only_what_is_missing(model, shards, tmp_path, options, monkeypatch):
    def run():
        return nextword.filter_corpus(model, shards, out, field="text", **options)

    (out := tmp_path / "out").mkdir()
    report, whole, scored, values_of = run(), read(out), [], RecordFilter.values_of
    monkeypatch.setattr(
        RecordFilter, "values_of", lambda *given: scored.append(1) or values_of(*given)
    )
    (out / "b.csv").unlink()
    untouched = (out / "a.jsonl.gz").stat().st_ino
    assert run() == report
    assert read(out).equals(whole)
    assert ((out / "a.jsonl.gz").stat().st_ino, len(scored)) == (
        untouched,
        "max_perplexity" in options,
    )
    (shards / "b.csv").write_text("id,text\n999,w0 w1\n")
    assert run().records == 61
    assert not set(read(out)["id"]) & set(range(30, 60))


def test_nothing_is_overwritten_or_mixed(model, sentences, shards, write, tmp_path):
    def run(output, model=model, percentile=50):
        nextword.filter_corpus(model, shards, f"{output}/", field="text", percentile=percentile)

    own = write("mine/b.csv", "mine")
    with pytest.raises(NextwordError, match="exists already"):
        run(own.parent)
    assert own.read_text() == "mine"
    for folder in (shards, shards / "kept", tmp_path):
        with pytest.raises(NextwordError, match="overlaps the input"):
            run(folder)
    run(tmp_path / "out")
    write("in/new.csv", "text\nw0\n"), write("out/new.csv", "mine")
    with pytest.raises(NextwordError, match="exists already"):
        run(tmp_path / "out")
    with pytest.raises(NextwordError, match="differed in --percentile"):
        run(tmp_path / "out", percentile=51)
    with pytest.raises(NextwordError, match="differed in the model"):
        run(
            tmp_path / "out",
            nextword.train_ngram(
                lines=sentences, order=4, tokenizer="whitespace", smoothing="katz"
            ),
        )
