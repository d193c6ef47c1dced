import random
import re
import tracemalloc

import numpy as np
import pytest

import nextword

WORDS = ["the", "café", "中文", "3", "#", "a\xa0b"]
TEXT = "3 2\nthe 0.5 -1.25\ncafé 1e-05 2\n1984 -3.0 4.0\n"
ROWS = np.array([[0.5, -1.25], [1e-5, 2], [-3, 4]], np.float32)
BINARY = b"3 2\n" + b"".join(
    word.encode() + b" " + row.tobytes()
    for word, row in zip(["the", "café", "1984"], ROWS, strict=True)
)


@pytest.mark.parametrize("dim", [1, 2, 300])
@pytest.mark.parametrize("name", ["v.nw", "v.vec", "v.bin", "v.glove", "v.vec.gz", "v.bin.gz"])
def test_round_trips_are_exact(name, dim, tmp_path, monkeypatch):
    monkeypatch.setattr("nextword.storage.files.BLOCK_BYTES", 20_000)
    rng = np.random.default_rng(dim)
    matrix = rng.normal(size=(60, dim)) * 10.0 ** rng.integers(-44, 9, (60, dim))
    vectors = nextword.WordVectors([*WORDS, *(f"w{n}" for n in range(54))], matrix)
    vectors.save(tmp_path / name)
    loaded = nextword.load(tmp_path / name)
    assert loaded.index_to_key == vectors.index_to_key
    assert np.array_equal(loaded.vectors, vectors.vectors)


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("\n", " \n"),
        "\ufeff" + TEXT.replace("\n", "\r\n") + "\r\n",
        TEXT.replace(" ", "\t").rstrip(),
        TEXT.partition("\n")[2],
        BINARY,
    ],
)
def test_dialects_whatever_the_name(content, write):
    loaded = nextword.load(write("vectors.txt", content))
    assert loaded.index_to_key == ["the", "café", "1984"]
    assert np.array_equal(loaded.vectors, ROWS)


def test_what_is_written_is_the_standard_layout(tmp_path):
    vectors = nextword.WordVectors(["a"], [[0.5, -2]])
    vectors.save(tmp_path / "v.vec"), vectors.save(tmp_path / "v.bin")
    assert (tmp_path / "v.vec").read_text() == "1 2\na 0.5000000 -2.0000000\n"
    assert (tmp_path / "v.bin").read_bytes() == b"1 2\na " + vectors.vectors.tobytes() + b"\n"


def file_of(words, rows, kind, count=None):
    """The bytes that gensim writes."""
    header = b"" if kind == "glove" else b"%d %d\n" % (count or len(rows), rows.shape[1])
    spell = (
        np.ndarray.tobytes if kind == "bin" else lambda row: f"{' '.join(map(str, row))}\n".encode()
    )
    return header + b"".join(w.encode() + b" " + spell(r) for w, r in zip(words, rows, strict=True))


@pytest.mark.parametrize("kind", ["text", "bin", "glove"])
def test_only_a_space_ends_a_word(kind, write):
    odd = ["\t", "a\tb", "a\r", "\r", "\f", "a\vb", "\x85", "\x01", "a\0b", "0.5", "nan"]
    for seed, word in enumerate(odd):
        rng, words = np.random.default_rng(seed), ["x", "y"]
        words.insert(rng.integers(3), word)
        rows = rng.normal(size=(3, rng.integers(2, 12))).astype(np.float32)
        loaded = nextword.load(write("vectors", file_of(words, rows, kind)))
        assert list(loaded) == [each.replace("\0", r"\x00") for each in words]
        assert np.array_equal(loaded.vectors, rows)


@pytest.mark.parametrize("kind", ["text", "bin", "glove"])
@pytest.mark.parametrize(
    ("word", "value", "warning"),
    [
        ("", 1, "has no word"),
        ("a", 1, "repeats an earlier word"),
        ("b", np.nan, "not finite"),
        ("b", -np.inf, "not finite"),
    ],
)
def test_unusable_rows_are_skipped(kind, word, value, warning, write, caplog):
    rows = np.array([[0.1, 0.2], [value, 0.4], [0.5, 0.6]], np.float32)
    loaded = nextword.load(write("vectors", file_of(["a", word, "</s>"], rows, kind)))
    assert (list(loaded), loaded.vectors.tolist()) == (["a", "</s>"], rows[::2].tolist())
    assert re.search(f"line {2 if kind == 'glove' else 3}: .*{warning}", caplog.text)


def test_a_space_and_an_empty_word_are_told_apart(write):
    rows = np.random.default_rng(0).normal(size=(3, 10)).astype(np.float32)
    rows.view(np.uint8)[1, 0] = ord(" ")
    for word, kept in [(" ", ["a", " ", "b"]), ("", ["a", "b"])]:
        loaded = nextword.load(write("v.bin", file_of(["a", word, "b"], rows, "bin")))
        assert (list(loaded), loaded["b"].tolist()) == (kept, rows[2].tolist())


@pytest.mark.parametrize("kind", ["text", "bin"])
@pytest.mark.parametrize("count", [1, 25, 59, 60])
def test_what_follows_the_announced_rows_is_ignored(kind, count, write, caplog, monkeypatch):
    monkeypatch.setattr("nextword.storage.files.BLOCK_BYTES", 200)
    rows = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)
    content = file_of([f"w{n}" for n in range(60)], rows, kind, count) + b"the end\n"
    assert np.array_equal(nextword.load(write("vectors", content)).vectors, rows[:count])
    assert "the rest is ignored" in caplog.text


def test_binary_rows_of_another_size_are_never_misread(write):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(rng.integers(2, 30), 20)).astype(np.float32)
        content = file_of([f"w{n}" for n in range(len(rows))], rows, "bin")
        wrong = b" %d\n" % rng.choice([10, 19, 21, 40])
        with pytest.raises(nextword.NextwordError):
            nextword.load(write("v.bin", content.replace(b" 20\n", wrong, 1)))


def test_glove_may_start_with_whole_numbers(write):
    assert list(nextword.load(write("g.txt", "<pad> 0 0\na 0.3 0.4\n"))) == ["<pad>", "a"]


def test_glove_words_with_spaces(write):
    assert list(nextword.load(write("g.txt", "a 0.1 0.2\n. . . 0.3 0.4\n"))) == ["a", ". . ."]


def test_text_under_the_binary_suffix(write):
    assert np.array_equal(nextword.load(write("text.bin", TEXT)).vectors, ROWS)


def test_a_token_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(nextword.NextwordError, match="'new york'"):
        nextword.WordVectors(["a", "new york"], np.ones((2, 2))).save(tmp_path / "v.bin")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.replace("1e-05 2", "1e-05"), "line 3: expected a word and 2 finite numbers"),
        (TEXT.replace("1e-05 2", "1 2 3"), "line 3: expected"),
        (TEXT.replace("1e-05 2", "1x 2y 3 4").replace("1x", "1"), "line 3: expected"),
        (TEXT.replace("3 2", "two 3"), "on line 1"),
        (TEXT.replace("1e-05", "n/a"), "line 3: expected"),
        ("1 2\na nan 1\n", "no row has"),
        (TEXT.replace("3 2", "3 5"), "line 2: .* as the header says"),
        (TEXT.replace("3 2", "4 2"), "line 1: the header announces 4 words, but the file holds 3"),
        (TEXT.replace("3 2", "0 0"), "line 1: the header"),
        (TEXT.encode("latin-1"), "line 3: the byte 0xe9.*--encoding"),
        (BINARY[:-3], "line 4: the file ends"),
        (TEXT.replace("3 2", "9999999999 2"), "announces 9,999,999,999"),
        (TEXT.replace("3 2", "3 999999999"), "line 2"),
        (BINARY.replace(b"3 2", b"9999999999 999999999"), "line 2"),
    ],
)
def test_malformed_files_are_refused_cheaply(content, message, write):
    nextword.load(write("good.vec", TEXT)), nextword.load(write("good.bin", BINARY))
    tracemalloc.start()
    try:
        with pytest.raises(nextword.NextwordError, match=message):
            nextword.load(write("bad.vec", content))
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_the_ways_out_work(write):
    assert "café" in nextword.load(write("v.vec", TEXT.encode("latin-1")), encoding="latin-1")
    assert "caf\\xe9" in nextword.load(write("v.vec", TEXT.encode("latin-1")), escape_bytes=True)
    kept = nextword.load(write("v.vec", TEXT.replace("1984", "the")), keep_first=True)
    assert np.array_equal(kept.vectors, ROWS[:2])


@pytest.mark.parametrize("original", [TEXT.encode(), BINARY])
def test_mutated_files_load_or_are_refused(original, write):
    rng, outcomes = random.Random(0), set()
    for _ in range(400):
        content = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content))
            content[at : at + rng.randint(0, 4)] = rng.choices(
                b"\n\r -.09ae\0\xff", k=rng.randint(0, 3)
            )
        try:
            assert np.isfinite(nextword.load(write("fuzz", bytes(content))).vectors).all()
            outcomes.add("loaded")
        except nextword.NextwordError:
            outcomes.add("refused")
    assert outcomes == {"loaded", "refused"}


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("euclidean_vectors.bin", (2747, 10)),
        ("lee_fasttext.vec", (1762, 10)),
        ("pang_lee_polarity_fasttext.vec", (1694, 100)),
        ("test_glove.txt", (76, 50)),
        ("word2vec_pre_kv_c", (1750, 10)),
    ],
)
def test_files_from_other_tools(name, shape, data):
    encoding = "latin-1" if name.startswith("pang") else "utf-8"
    assert nextword.load(data / "vectors" / name, encoding=encoding).vectors.shape == shape
