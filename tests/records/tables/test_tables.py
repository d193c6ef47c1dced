"""The same records give the same texts in every format, through every way of reading them."""

import csv
import gzip
import json
import random
import subprocess
import sys

import numpy as np
import pandas
import polars
import pyarrow
import pyarrow.dataset
import pytest
from pyarrow import parquet

import nextword
from helpers import same_arrays
from nextword import NextwordError
from nextword.records.options import PairOptions, ReadOptions
from nextword.records.pairs import read_pairs
from nextword.records.source import Source, record_batches

TEXTS = ['She said "no", twice.', "一、二; 三", "", "the red fox"]
COLUMNS = {"id": [1, 2, 3, 4], "Text": [text or None for text in TEXTS]}
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]


@pytest.fixture(autouse=True, params=[7, 1 << 19], ids=["tiny blocks", "usual blocks"])
def block_size(request, monkeypatch):
    monkeypatch.setattr("nextword.storage.files.BLOCK_BYTES", request.param)


def texts(path=None, lines=None, **options):
    return [
        t for batch in record_batches(Source(path, lines, ReadOptions(**options))) for t in batch
    ]


def pairs(*paths, lines=None, **options):
    found = read_pairs(*[*paths, None, None][:2], lines, PairOptions(**options))
    return list(zip(found.sources, found.targets, strict=True))


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "indexed.csv": lambda frame, path: frame.to_csv(path, sep=";", encoding="utf-8-sig"),
    "a.tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "quoted.txt": lambda frame, path: frame.to_csv(path, sep="\t", quoting=csv.QUOTE_NONNUMERIC),
    "a.jsonl.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "a.json": lambda frame, path: frame.to_json(path, orient="records"),
    "indented": lambda frame, path: frame.to_json(path, orient="records", indent=2),
    "a.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=3),
    "part-0": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_field_and_columns_agree_in_every_format(name, tmp_path):
    WRITERS[name](pandas.DataFrame(COLUMNS), path := tmp_path / name)
    assert texts(path, field="text") == TEXTS
    assert texts(path, field="ID") == list("1234")
    assert pairs(path, columns=("text", "id")) == list(zip(TEXTS, "1234", strict=True))
    with pytest.raises(NextwordError, match=r"'txt'.*'id', 'Text'"):
        texts(path, field="txt")
    if not name.endswith(".txt"):
        with pytest.raises(NextwordError, match=r"--field.*'id', 'Text'"):
            texts(path)


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"a.tsv", "quoted.txt"}))
def test_random_texts_survive(name, tmp_path):
    rng = random.Random(0)
    wanted = [
        "x" + "".join(rng.choices('ab ,;\t"\n[]{}\\é字', k=rng.randrange(12))) + "y"
        for _ in range(80)
    ]
    WRITERS[name](pandas.DataFrame({"n": range(80), "text": wanted}), tmp_path / name)
    assert texts(tmp_path / name, field="text") == wanted


class Dataset:
    """The part of Hugging Face's interface that is used. Its items are dictionaries."""

    def __init__(self, columns):
        self.column_names, self.features, self._columns = (
            list(columns),
            dict.fromkeys(columns),
            columns,
        )

    def select_columns(self, names):
        return Dataset({name: self._columns[name] for name in names})

    def with_format(self, name):
        return self

    def iter(self, batch_size):
        yield self._columns


FRAMES = {
    "pandas": pandas.DataFrame,
    "nullable pandas": lambda columns: pandas.DataFrame(columns).convert_dtypes(),
    "polars": polars.DataFrame,
    "lazy polars": polars.LazyFrame,
    "arrow": pyarrow.table,
    "arrow batch": pyarrow.record_batch,
    "arrow data set": lambda columns: pyarrow.dataset.dataset(pyarrow.table(columns)),
    "dataset": Dataset,
    "dictionaries": lambda columns: pandas.DataFrame(columns).to_dict("records"),
}


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_frames(make, model):
    frame = make(COLUMNS)
    assert same_arrays(
        nextword.train_ngram(lines=frame, field="text"), nextword.train_ngram(lines=TEXTS)
    )
    np.testing.assert_array_equal(model.log_probs(frame, field="text"), model.log_probs(TEXTS))
    assert (
        nextword.compare([model], lines=frame, field="text")[0].tokens
        == model.evaluate(lines=TEXTS).tokens
    )
    assert pairs(lines=frame, columns=("id", "text")) == list(zip("1234", TEXTS, strict=True))
    for call in (lambda: nextword.train_ngram(lines=frame), lambda: model.log_probs(frame)):
        with pytest.raises(NextwordError, match=r"--field.*'id', 'Text'"):
            call()
    labelled = make({"label": [0, 1] * 10, "text": ["dull film", "fine film"] * 10})
    assert [each.label for each in nextword.train_classifier(lines=labelled).classify(labelled)][
        :2
    ] == ["0", "1"]


def test_one_column_of_a_frame_needs_no_field():
    for lines in (
        pandas.DataFrame(["a", "b"]),
        pandas.Series(["a", "b"]),
        pyarrow.chunked_array([["a"], ["b"]]),
    ):
        assert texts(lines=lines) == ["a", "b"]
    with pytest.raises(NextwordError, match=r"data\['train'\]"):
        texts(lines={"train": ["a"], "test": ["b"]})


def test_keys_at_any_depth(write, tmp_path):
    records = [{"a": {"b.c": {"d": [{"e": text}]}}} for text in TEXTS]
    parquet.write_table(pyarrow.Table.from_pylist(records), tmp_path / "a.parquet")
    for path in (
        write("a.jsonl", json_lines(records)),
        write("a.json", json.dumps(records)),
        tmp_path / "a.parquet",
    ):
        assert texts(path, field="a.b.c.d.0.e") == TEXTS
    nested = pyarrow.Table.from_pylist([{"translation": {"de": "Ja", "en": "Yes"}}])
    assert pairs(lines=nested) == [("Ja", "Yes")]


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        (
            "a.csv",
            'text\n"she said ""no"", twice"\nthe fox\n',
            {},
            ['she said "no", twice', "the fox"],
        ),
        ("a.csv", "the fox\nthe hen\n", {}, ["the fox", "the hen"]),
        ("a.csv", "text\nthe hen\n", {"header": False}, ["text", "the hen"]),
        ("a.csv", "id,2020\n1,the fox\n", {"field": "2020"}, ["the fox"]),
        ("a.csv", "1,2\n7,the fox\n", {"field": "2", "header": True}, ["the fox"]),
        ("a.csv", "a;b,c\n", {"field": "2", "delimiter": ";"}, ["b,c"]),
        ("a.txt", 'k|text\n1|"a|b"\n', {"field": "text", "delimiter": "|"}, ["a|b"]),
        ("a.txt", "k,text\n1,a\n", {"field": "text", "format": "csv"}, ["a"]),
        ("a.tsv", '"a"\t"b"\n"c"\t"d"\n', {"field": "1", "format": "tsv"}, ['"a"', '"c"']),
        ("a.tsv", '1\t"a, b"\n2\tc\n3\t"d, e"\n', {"field": "2"}, ["a, b", "c", "d, e"]),
        ("r.tsv", '"n"\t"text"\n"1"\t5\t"a"\n"2"\t6\t"b"\n', {"field": "text"}, ["a", "b"]),
        ("a.tsv", "1\ta\n", {"format": "text"}, ["1\ta"]),
        ("a.json", '["a", "b\\"]"]', {}, ["a", 'b"]']),
        ("a.json", '{\n "t": "a"\n}\n{\n "t": 12345678\n}', {"field": "t"}, ["a", "12345678"]),
        ("a.csv", 'text\na\n""\n\nb\n', {}, ["a", "", "", "b"]),
        ("series.csv", "0\na b\n", {}, ["a b"]),
        ("a.csv", "0,1\na b,c d\n", {"field": "2", "header": True}, ["c d"]),
        ("r.tsv", '"text"\n"x"\t"a \\"b\\""\n"y"\t"c"\n', {"field": "text"}, ['a "b"', "c"]),
        ("r.tsv", "text\n1\ta\n2\tb\n", {"field": "text"}, ["a", "b"]),
        ("a.json", "[]", {"field": "t"}, []),
        ("a.txt", '[noise] {"a": 1}\n{curly} text\n', {}, ['[noise] {"a": 1}', "{curly} text"]),
    ],
)
def test_layouts(write, name, content, options, expected):
    assert texts(write(name, content), **options) == expected


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", '[\n {"id": 1, "text": "a"}\n]', {}, "is JSON.*--field"),
        ("a.txt", '{"text": "a"}\n{"text": "b\n{"text": "c"}\n', {}, "is JSON Lines.*--field"),
        ("a.txt", '{"text": "a"}\n{"text": "b\n{"text": "c"}\n', {"field": "text"}, "line 2: "),
        ("a.json", '[{"t": "a"},\n{"t": "b"}', {"field": "t"}, "line 2: the JSON is cut short"),
        (
            "a.json",
            '[{"t": "a"},\n{"t" "b"}, {"t": "ccccccc"}]',
            {"field": "t"},
            "line 2: this is not valid",
        ),
        ("a.tsv", "1\ta\n2\tb\n", {}, "--field.*--format text"),
        ("a.csv", "a;b,c\nd;e,f\n", {"field": "1"}, "--delimiter"),
        ("a.csv", "blurb\n" + "a fine film\n" * 3, {}, "--header.*--no-header"),
        ("a.csv", "id,text\n1,a fine film\n", {"field": "2"}, "--header.*--no-header"),
        ("a.csv", "text\na, b\nc, d\n", {"field": "text"}, "line 2: there are 2 columns"),
        ("a.csv", ",text\n0,a fine film\n", {"field": "2"}, "--header.*--no-header"),
        ("a.tsv", 'text\n"two\nlines"\n', {}, "--format csv"),
        ("a.jsonl", '["a", "b"]\n["c", "d"]\n', {}, "line 1: this is not a JSON object"),
        ("a.parquet", "PAR1 cut short", {"field": "text"}, "as Parquet"),
        ("a.parquet.gz", gzip.compress(b"PAR1", mtime=0), {"field": "text"}, "plain file"),
    ],
)
def test_doubt_and_damage_are_named(write, name, content, options, message):
    with pytest.raises(NextwordError, match=message):
        texts(write(name, content), **options)


def test_skipped_records_are_blank_so_that_lines_stay_aligned(write, caplog):
    files = {
        "a.txt": (b"a\nb\xff\nc\0\nd\ne\n", None),
        "a.jsonl": (b'{"t":"a"}\n{"t":"\xff"}\n{"u":1}\n{"t":"d"}\n{"t":"e"}\n', "t"),
        "a.json": (b'[{"t":"a"},{"t":"\xff"},{"t":[]},{"t":"d"},{"t":"e"}]', "t"),
        "a.csv": (b'n,t\n1,a\n2,\xff\n3,"c"c\n4,d\n5,e\n', "t"),
    }
    for name, (content, field) in files.items():
        assert texts(write(name, content), field=field, skip_errors=True) == ["a", "", "", "d", "e"]
        assert "Skipped 2 broken records" in caplog.messages[-1]
        with pytest.raises(NextwordError, match=name):
            texts(write(name, content), field=field)


def test_skipping_stops_if_most_records_are_broken(write):
    with pytest.raises(NextwordError, match=r"4 of 4 records are broken.*no field 'txt'"):
        texts(write("a.jsonl", json_lines(RECORDS)), field="txt", skip_errors=True)
    with pytest.raises(NextwordError, match="too many to skip"):
        texts(write("a.txt", "some\ntext\n".encode("utf-16")), skip_errors=True)
    endless = iter(lambda: {"text": "a"}, None)
    with pytest.raises(NextwordError, match="too many to skip"):
        texts(lines=endless, field="txt", skip_errors=True)


def test_headers_of_pairs(write):
    body, expected = "the dog\til cane\n" * 3, [("the dog", "il cane")] * 3
    for header in ("en\tit", "en-US\tpt_BR", "English\tItalian", "0\t1"):
        assert pairs(write("a.tsv", f"{header}\n{body}")) == expected
    with pytest.raises(NextwordError, match=r"--header.*--no-header"):
        pairs(write("a.tsv", f"no\tja\n{body}"))
    path = write("a.tsv", f"complex\tsimple\n{body}")
    with pytest.raises(NextwordError, match=r"--header.*--no-header"):
        pairs(path)
    assert pairs(path, header=True) == pairs(path, header=False)[1:] == expected
    assert pairs(write("a.txt", "ein Hund ||| a dog\n")) == [("ein Hund", "a dog")]


def test_several_files_of_pairs_are_several_corpora(write):
    first, second = write("a.tsv", "de\ten\nJa.\tYes.\n"), write("b.csv", "en,de\nNo.,Nein.\n")
    expected = [("Ja.", "Yes."), ("Nein.", "No.")]
    assert pairs(first, second) == expected
    assert pairs([first, second, write("c.txt", "Gut.\tGood.\n")]) == [*expected, ("Gut.", "Good.")]
    tabbed = write("a.txt", "Ja.\tYes.\n"), write("b.txt", "Nein.\tNo.\n")
    with pytest.raises(NextwordError, match=r"--format tsv.*--format text"):
        pairs(*tabbed)
    assert pairs(*tabbed, format="tsv") == expected
    assert pairs(*tabbed, format="text") == [("Ja.\tYes.", "Nein.\tNo.")]


def test_two_sides_in_tables_stay_aligned(write):
    sides = write("a.tsv", "a b\n\nc d\n"), write("b.tsv", "e f\ng h\n\n")
    assert pairs(*sides) == [("a b", "e f"), ("", "g h"), ("c d", "")]
    sides = write("a.tsv", "1\ta\n2\tb\n"), write("b.tsv", "1\tc\n2\td\n")
    with pytest.raises(NextwordError, match=r"may be ids.*--field"):
        pairs(*sides)
    assert pairs(*sides, field="2") == [("a", "c"), ("b", "d")]


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_an_open_file_is_parsed_if_a_field_is_named(name, tmp_path):
    WRITERS[name](pandas.DataFrame(COLUMNS), tmp_path / name)
    with (tmp_path / name).open(encoding="utf-8") as file:
        assert texts(lines=file, field="text") == TEXTS
    assert texts(lines=json_lines(RECORDS).splitlines(), field="text") == TEXTS


def test_the_csv_modules_limit_is_left_alone():
    script = "import csv, nextword.records.source; print(csv.field_size_limit())"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"131072"
