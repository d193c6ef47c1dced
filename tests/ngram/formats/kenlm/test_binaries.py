"""KenLM's binary files. Its `build_binary` made the fixtures from the model.arpa beside them."""

import gzip
import pickle
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import nextword
from helpers import assert_normalised, assert_same_entries, entries_of, random_sentences
from nextword import NextwordError
from nextword.compat import kenlm
from nextword.ngram.kenlm.layout import Layout
from nextword.ngram.trie.columns import FIRST_BIT, SIZE, STRIDE, WORD

FIXTURES = Path(__file__).parents[3] / "fixtures" / "kenlm"
EXACT = ["probing", "trie", "array-trie"]
KINDS = [*EXACT, "quantized-trie", "quantized-array-trie"]
WORDLESS = {"wordless-probing": "probing", "wordless-trie": "quantized-array-trie"}
LINES = [
    *random_sentences(3, 40, 30),
    "",
    "novel w0 novel",
    "café 学生 abcdefgh abcdefghijklmnopq",
    "w0 w1 " * 300,
]


def fixture(name):
    return FIXTURES / f"{name}.klm"


@pytest.mark.parametrize("name", [*KINDS, *WORDLESS])
def test_scores_are_kenlms(name):
    """The recorded scores are the sums of the kenlm module's `full_scores`."""
    expected = np.loadtxt(FIXTURES / f"{WORDLESS.get(name, name)}.scores")
    model, compatible = nextword.load(fixture(name)), kenlm.Model(fixture(name))
    np.testing.assert_allclose(model.log_probs(LINES) / np.log(10), expected, atol=1e-4)
    np.testing.assert_allclose(
        [model.log_prob(line) / np.log(10) for line in LINES], expected, atol=1e-4
    )
    np.testing.assert_allclose(list(map(compatible.score, LINES)), expected, atol=1e-4)
    from_text = kenlm.Model(FIXTURES / "model.arpa")
    for line in LINES:
        ours, theirs = (
            [each[1:] for each in m.full_scores(line, bos=False)] for m in (compatible, from_text)
        )
        assert ours == theirs


@pytest.mark.parametrize("name", KINDS)
def test_a_converted_file_keeps_its_scores(name, tmp_path):
    model = nextword.load(fixture(name))
    model.save(tmp_path / "model.nw")
    converted = nextword.load(tmp_path / "model.nw")
    np.testing.assert_allclose(converted.log_probs(LINES), model.log_probs(LINES), atol=1e-4)
    for context in ("", "w0", "w1 w0 w0", "novel"):
        states = (each.next_probabilities(each.state_after(context)) for each in (model, converted))
        np.testing.assert_allclose(*states, rtol=1e-4)
    if name in EXACT:
        original = nextword.load(FIXTURES / "model.arpa")
        assert_same_entries(entries_of(model, tmp_path), entries_of(original, tmp_path))
        assert model.prune(size=100).sizes == original.prune(size=100).sizes
        assert nextword.mix([model, original], [0.5, 0.5], merge=True).sizes == original.sizes


@pytest.mark.parametrize("name", WORDLESS)
def test_a_file_without_words_gets_them_from_a_text(name, write, tmp_path):
    scorer = write("model.scorer", fixture(name).read_bytes() + b"EIRT\6\0\0\0")
    model, whole = nextword.load(scorer), nextword.load(fixture(WORDLESS[name]))
    assert model.evaluate(lines=LINES) == whole.evaluate(lines=LINES)
    for use in (model.predict, model.generate, lambda: model.save(tmp_path / "a.nw")):
        with pytest.raises(NextwordError, match=r"without its words.*--words"):
            use()
    with pytest.raises(NextwordError, match=r"lacks .* of the model's"):
        nextword.load(scorer, words=write("few.txt", "w0 w1"))
    restored = nextword.load(scorer, words=write("all.txt", "other\n" + " ".join(whole.vocabulary)))
    assert entries_of(restored, tmp_path) == entries_of(whole, tmp_path)


def test_our_probing_file_is_kenlms_but_for_the_order_of_its_entries(tmp_path):
    nextword.load(FIXTURES / "model.arpa").save(path := tmp_path / "model.klm")
    files = [np.fromfile(each, np.uint8) for each in (path, fixture("probing"))]
    assert Layout.of_file(files[0]).header() == Layout.of_file(files[1]).header()

    def values(data, level):
        """Each entry's probability and backoff, with their flags."""
        column = Layout.of_file(data).columns[level, WORD]
        table = data[column[FIRST_BIT] // 8 :][: column[SIZE] * column[STRIDE] // 8]
        rows = table.view(np.float32).reshape(column[SIZE], -1)[:, 2 * (level > 0) :]
        rows = rows[rows[:, 0] != 0]
        return sorted(map(tuple, np.hstack([np.signbit(rows), rows.round(3)])))

    for level in range(4):
        np.testing.assert_allclose(*(values(data, level) for data in files), atol=2e-3)


@pytest.mark.parametrize("bits", [None, 4, 8])
@pytest.mark.parametrize(
    "options",
    [
        {"order": 2},
        {"order": 5, "prune": [0, 1]},
        {"order": 3, "smoothing": "katz"},
        {"order": 4, "tokenizer": "chars"},
    ],
    ids=str,
)
def test_written_files_score_as_their_models_do(options, bits, sentences, tmp_path, monkeypatch):
    monkeypatch.setattr("nextword.ngram.formats.kenlm.recovery._CANDIDATES_PER_TASK", 5000)
    options = {"tokenizer": "whitespace"} | options
    model = nextword.train_ngram(lines=sentences, **options)
    model = model.quantize(bits) if bits else model
    model.save(path := tmp_path / "model.binary")
    written = nextword.load(path, tokenizer=options["tokenizer"])
    np.testing.assert_allclose(written.log_probs(LINES), model.log_probs(LINES), atol=2e-4)
    assert_same_entries(entries_of(written, tmp_path), entries_of(model, tmp_path))
    if not bits:
        assert_normalised(written, sentences)
    if shutil.which("query") and options["tokenizer"] == "whitespace":
        text = "\n".join(sentences) + "\n"
        query = subprocess.run(
            ["query", "-v", "summary", path], input=text, capture_output=True, text=True
        )
        perplexity = float(query.stdout.split("\t")[1].split()[0])
        assert perplexity == pytest.approx(model.evaluate(lines=sentences).perplexity, 1e-5)


def test_commands_and_copies(call, write, sentences):
    write("corpus.txt", "\n".join(sentences))
    call("train ngram corpus.txt -o a.klm --order 3")
    call("convert a.klm b.klm --quantize 8")
    call("mix a.klm b.klm --weights 0.5 0.5 -o c.klm")
    assert "imported    KenLM, quantised trie with array pointers" in call("info b.klm")
    assert (
        call("predict a.klm w0 --top 1")[0].split()[1]
        == call("predict c.klm w0 --top 1")[0].split()[1]
    )
    call("train ngram corpus.txt -o d.klm --smoothing additive", status=1)
    model = nextword.load("a.klm")
    assert len(pickle.dumps(model)) < 3000
    compressed = nextword.load(write("a.gz", gzip.compress(Path("a.klm").read_bytes())))
    copies = [pickle.loads(pickle.dumps(model)), compressed]
    Path("a.gz").unlink()
    for each in (*copies, pickle.loads(pickle.dumps(compressed))):
        assert each.log_prob("w0 w1") == pytest.approx(model.log_prob("w0 w1"))


@pytest.mark.parametrize(
    ("start", "new", "message"),
    [
        (34, b"incomplete\n", "did not finish"),
        (49, b"4", "not of version 5"),
        (60, b"\1", "header"),
        (88, b"\1", "impossible"),
        (96, b"\7", "structure 7"),
        (116, b"\xff" * 6, "too short"),
    ],
)
def test_a_bad_header_is_named(start, new, message, write):
    content = fixture("probing").read_bytes()
    with pytest.raises(NextwordError, match=message):
        nextword.load(write("bad.klm", content[:start] + new + content[start + len(new) :]))


@pytest.mark.parametrize("name", KINDS)
def test_a_file_that_is_cut_short_is_refused(name, write):
    content = fixture(name).read_bytes()
    for size in [*range(40, len(content), 97), len(content) - 1]:
        with pytest.raises(NextwordError, match=r"damaged|version"):
            nextword.load(write(f"{size}.klm", content[:size]))


def test_a_table_without_a_free_bucket_is_refused(write):
    data = np.fromfile(fixture("probing"), np.uint8)
    start, _, _, _, buckets = Layout.of_file(data).columns[1, WORD]
    data[start // 8 :][: 16 * buckets] = 1
    model = nextword.load(write("full.klm", data.tobytes()))
    with pytest.raises(NextwordError, match="no free bucket"):
        model.log_probs(LINES)
    with pytest.raises(NextwordError, match="damaged"):
        model.prune(size=100)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", [*KINDS, *WORDLESS])
def test_a_mutated_file_gives_numbers_or_is_refused(name, write):
    content, rng, refusals = fixture(name).read_bytes(), random.Random(0), 0
    for attempt in range(150):
        changed = bytearray(content)
        for _ in range(rng.choice([1, 1, 5, 200])):
            changed[rng.randrange(88, rng.choice([160, *[len(content)] * 300]))] = rng.choice(
                [0, 255, rng.randrange(256)]
            )
        try:
            model = nextword.load(write(f"{attempt}.klm", bytes(changed)))
            assert not np.isnan(model.log_probs(LINES)).any()
            if name in KINDS:
                model.predict("w0 w1"), model.to_stored()
        except NextwordError:
            refusals += 1
    assert 0 < refusals < 150
