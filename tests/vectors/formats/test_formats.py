import random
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
        (TEXT.replace("1e-05", "nan"), "line 3: expected"),
        (TEXT.replace("3 2", "3 5"), "line 2: .* as the header says"),
        (TEXT.replace("3 2", "2 2"), "line 1: the header announces 2 words, but the file holds 3"),
        (TEXT.replace("3 2", "0 0"), "line 1: the header"),
        (
            TEXT.replace("1984", "the"),
            "line 4: 'the' already has a vector, on line 2.*--keep-first",
        ),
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
