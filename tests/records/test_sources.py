import gzip
import json
import re
import textwrap
from pathlib import Path

import pytest
from xopen import xopen

import nextword
from helpers import same_arrays
from nextword.records.options import ReadOptions
from nextword.records.source import Source, record_batches

LINES = ["The café is open.", "Déjà vu, again", "it is open"]
TEXT = "\n".join(LINES) + "\n"
RECORDS = "".join(json.dumps({"id": 1, "text": line}) + "\n" for line in LINES)


@pytest.fixture(autouse=True, params=[7, 1 << 19], ids=["tiny blocks", "usual blocks"])
def block_size(request, monkeypatch):
    monkeypatch.setattr("nextword.storage.files.BLOCK_BYTES", request.param)


def assert_same_as_clean(*corpus, **options):
    assert same_arrays(nextword.train_ngram(*corpus, **options), nextword.train_ngram(lines=LINES))


@pytest.mark.parametrize(
    "text",
    [
        TEXT.rstrip(),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        "\ufeff" + TEXT,
        TEXT.replace("\n", " \n\n\t\n"),
        TEXT.replace("é", "e\u0301"),
        "".join(f"<s> {line} </s>\n" for line in LINES),
    ],
)
def test_files_as_people_save_them(text, write):
    assert_same_as_clean(write("corpus.txt", text))


def test_no_break_spaces_change_the_spacing_and_not_the_scores(write):
    model = nextword.train_ngram(write("corpus.txt", TEXT.replace(" ", "\xa0")))
    assert list(model.log_probs(LINES)) == list(nextword.train_ngram(lines=LINES).log_probs(LINES))
    assert "".join(model.tokenizer.render(["it", "is", "open"])) == "it\xa0is\xa0open"


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compressed_files(suffix, tmp_path):
    with xopen(tmp_path / f"corpus.{suffix}", "wb", threads=0) as file:
        file.write(TEXT.encode())
    assert_same_as_clean(tmp_path / f"corpus.{suffix}")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "gb18030"])
def test_other_encodings_need_the_flag(encoding, write):
    path = write("corpus.txt", TEXT.encode(encoding))
    assert_same_as_clean(path, encoding=encoding)
    with pytest.raises(nextword.NextwordError, match=r"corpus\.txt, line 1: .*--encoding"):
        nextword.train_ngram(path)


def test_folders_lists_and_iterables(write, tmp_path):
    paths = [write(f"docs/{index}/part.txt", line) for index, line in enumerate(LINES)]
    write("docs/.DS_Store", b"\0\1")
    assert_same_as_clean(tmp_path / "docs")
    assert_same_as_clean(paths)
    assert_same_as_clean(lines=iter(TEXT.splitlines(keepends=True)))
    assert_same_as_clean(lines=[TEXT])


def test_token_lists_are_taken_as_they_are():
    model = nextword.train_ngram(lines=[["<s>", "new york", "a,b", "</s>"]])
    assert model.tokenizer.name == "whitespace"
    assert set(model.vocabulary) == {"<unk>", "<s>", "</s>", "new york", "a,b"}


@pytest.mark.parametrize(
    "text",
    ["Totals 1.5 2 3 4 5 6 7 8\nand so on\n", "1 2\n«привет»\n", "\\data\\ ngram 1=5 opens it"],
)
def test_text_that_looks_a_little_like_a_model(text, write):
    assert nextword.train_ngram(write("corpus.txt", text)).order == 5


def test_json_lines(write):
    assert_same_as_clean(write("a.jsonl", RECORDS + "\n"), field="text")
    assert_same_as_clean(write("b.jsonl", json.dumps({"text": TEXT})), field="text")
    with pytest.raises(nextword.NextwordError, match=r"--field.*'id', 'text'"):
        nextword.train_ngram(write("c.txt", RECORDS))


@pytest.mark.parametrize(
    ("name", "header", "row", "field"),
    [
        ("a.csv", "id,Text,stars\n", '1,"{}",5\n,,\n', "text"),
        ("a.csv", "\ufefftext;stars\r\n", "{};5\r\n", "text"),
        ("a.csv", ",text\n", '0,"{}"\n', "text"),
        ("a.csv", "text\n", "{}\n", "text"),
        ("a.tsv", "", "1\t{}\n\n", "2"),
        ("a.tsv", '"id"\t"text"\n', '1\t"{}"\n  \n', "text"),
        ("a.tsv", "My export\nid\ttext\n", "1\t{}\n", "text"),
        ("a.tsv", "text\tlabel\tnote\n", "{}\tgood\n", "text"),
    ],
)
def test_a_column_of_a_table(write, monkeypatch, name, header, row, field):
    monkeypatch.setattr("nextword.records.tables.table.SAMPLE_ROWS", 2)
    assert_same_as_clean(write(name, header + "".join(map(row.format, LINES))), field=field)


@pytest.mark.parametrize("suffix", ["tsv", "csv"])
@pytest.mark.parametrize("noted", [2, 70])
def test_blank_cells_beside_the_text_cost_no_row(write, suffix, noted):
    texts = [f"text {row}" for row in range(80)]
    rows = (f"{text}\t\t{'note' * (row == noted)}\n" for row, text in enumerate(texts))
    batches = record_batches(
        Source(write(f"a.{suffix}", "".join(rows)), None, ReadOptions(field="1"))
    )
    assert [text for batch in batches for text in batch] == texts


def test_a_table_needs_its_column_named(write):
    path = write("a.csv", "text,stars\n" + "fine,5\n" * 60 + "so, so,3\n")
    with pytest.raises(nextword.NextwordError, match=r"is CSV.*--field.*'text', 'stars'"):
        nextword.train_ngram(path)
    with pytest.raises(nextword.NextwordError, match="line 62: there are 3 columns"):
        nextword.train_ngram(path, field="text")
    assert "stars" in nextword.train_ngram(path, field="").vocabulary


def test_text_in_place_of_a_path_is_recognised():
    with pytest.raises(nextword.NextwordError, match="If this is the text itself"):
        nextword.train_ngram("A dog runs.")


def test_paragraphs(write):
    wrapped = "\n \n\n".join(line.replace(" ", "\n", 2) for line in LINES)
    assert_same_as_clean(write("wrapped.txt", wrapped), unit="paragraph")
    assert_same_as_clean(lines=wrapped.split("\n"), unit="paragraph")
    model = nextword.train_ngram(lines=LINES, unit="paragraph")
    assert model.evaluate(write("wrapped.txt", wrapped)).sentences == 3


def test_training_points_out_wrapped_text(caplog, sentences):
    nextword.train_ngram(lines=sentences)
    assert "--unit paragraph" not in caplog.text
    nextword.train_ngram(lines=[textwrap.fill(" ".join(sentences), 72)])
    assert "--unit paragraph" in caplog.text


def test_characters_keep_blank_lines():
    assert (
        nextword.train_ngram(lines=["a", "", "b"], tokenizer="chars").info()["corpus"]["tokens"]
        == 5
    )


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "no text in"),
        (b" \n\n", {"tokenizer": "subword"}, "no text in"),
        (b"one\r\ntwo\r\nthr\xe9e\r\n", {}, "line 3: the byte 0xe9"),
        (b"one\ntwo \xe4\xb8", {}, "line 2: the byte 0xe4"),
        (b"one\ntw\0o\n", {}, "line 2: this is binary"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-9], {}, "damaged or cut short"),
        (RECORDS + "{broken\n", {"field": "text"}, "line 4: this is not a JSON object"),
        (RECORDS, {"field": "body"}, "line 1: there is no field 'body'"),
        ('{"id": [1]}', {"field": "id"}, "line 1: 'id' holds [1]"),
    ],
)
def test_bad_files_are_named(content, options, message, write):
    with pytest.raises(nextword.NextwordError, match=re.escape(message)) as error:
        nextword.train_ngram(write("bad.txt", content), **options)
    assert "bad.txt" in str(error.value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"corpus": ["a b", "c"]}, r"Path\(.*lines="),
        ({"corpus": "a b\nc"}, "lines="),
        ({"corpus": Path("absent.txt")}, "absent.txt: No such file"),
        ({}, "either files"),
        ({"lines": "a b"}, "in a list"),
        ({"lines": ["a", None]}, "not None"),
        ({"lines": [[1, 2]]}, "list of strings"),
        ({"lines": [["a\nb"]]}, "line break"),
        ({"lines": [["a"]], "tokenizer": "chars"}, "already tokenised"),
        ({"lines": LINES, "ordr": 2}, "Did you mean 'order'"),
        ({"lines": LINES, "order": 0}, "from 1 to 255, not 0"),
        ({"lines": LINES, "order": 2.5}, "whole number"),
        ({"lines": LINES, "tokenizer": "bpe"}, "one of words"),
        ({"lines": LINES, "encoding": "base64"}, "not a text encoding"),
    ],
)
def test_mistaken_arguments(arguments, message):
    with pytest.raises(nextword.NextwordError, match=message):
        nextword.train_ngram(**arguments)
