import math
import random
import re

import numpy as np
import pytest

import nextword
import reference
from helpers import same_arrays
from nextword.compat import kenlm

SMALL = """\\data\\
ngram 1=5
ngram 2=3

\\1-grams:
-1.0\t<unk>\t0
0\t<s>\t-0.3
-0.7\t</s>\t0
-0.5\ta\t-0.2
-0.6\tcafé\t0.1

\\2-grams:
-0.25\t<s> a
-0.35\ta café
-0.45\tcafé </s>

\\end\\
"""
LINES = ["a café", "café a a", "other", ""]


def assert_scores_follow_the_file(path, lines, text=None):
    model = nextword.load(path)
    entries = reference.parse_arpa(text or path.read_text("utf-8"))
    expected = [reference.score(entries, model.order, line.split()) for line in lines]
    np.testing.assert_allclose(model.log_probs(lines) / math.log(10), expected, atol=1e-5)
    return model


@pytest.mark.parametrize("name", ["model.arpa", "model.arpa.gz"])
def test_round_trip_is_exact(model, name, tmp_path):
    model.save(tmp_path / name)
    assert same_arrays(model, nextword.load(tmp_path / name))


def test_round_trip_of_characters(tmp_path):
    model = nextword.train_ngram(lines=["a b\tc", "", " 中 文"], order=7, tokenizer="chars")
    model.save(tmp_path / "chars.arpa")
    assert same_arrays(model, nextword.load(tmp_path / "chars.arpa", tokenizer="chars"))


def test_layout_is_lmplzs(model, tmp_path):
    model.save(tmp_path / "model.arpa")
    header, *sections, end = (tmp_path / "model.arpa").read_text().split("\n\n")
    assert header.startswith("\\data\\\n")
    assert end == "\\end\\\n"
    for order, section in enumerate(sections, 1):
        heading, *lines = section.split("\n")
        assert heading == f"\\{order}-grams:"
        assert f"ngram {order}={len(lines)}" in header.split("\n")
        assert {line.count("\t") for line in lines} == {1 if order == 4 else 2}
    assert "\n0\t<s>\t" in sections[0]
    assert "\t<unk>\t" in sections[0]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\n" + text,
        lambda text: "Made by a tool.\n\\data\\\nngram 1=nr\n\\1-grams:\np word\n\\end\\\n" + text,
        lambda text: text.replace("\t", "  "),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: text.replace("\n", " \r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text.rstrip(),
        lambda text: text.replace("ngram 2=3", "ngram  2=      99"),
        lambda text: text.replace("ngram 2=3", "ngram 2=1"),
        lambda text: text.replace("ngram 2=3", "ngram 2=4000000000"),
        lambda text: text.replace("ngram 2=3\n", ""),
        lambda text: text.replace("\t0\n", "\n"),
        lambda text: "# A comment.\n" * 50_000 + text,
        lambda text: "ARPA\n\n" + text,
        lambda text: text.replace("ngram 2=3", "ngram +2=+3 # bigrams"),
        lambda text: text.replace("\n\n", "\n\f\v\n").replace("-0.35", "\f-0.35"),
        lambda text: text.replace("-0.25", "-0.25" + "0" * 400),
        lambda text: text.replace("-0.7\t</s>\t0\n", "-0.7\t</s>\t0\n-0.1\t</s>\t-1\n"),
        lambda text: text.replace("\n\n\\2", "\n-0.4\ta\n\n\\2"),
        lambda text: text.replace("\n\n\\end", "\n-0.1\t<s> a\n\n\\end"),
        lambda text: text.replace("-1.0\t<unk>", "-3\t<unk>\t-1\n-1.0\t<UNK>"),
        lambda text: text.replace("<unk>", "<UNK>"),
        lambda text: text.replace("-0.25", "-2.5E-01").replace("-0.35", "-.350000000001"),
        lambda text: text.replace("-0.25\t<s> a\n", "-0.25\t<s> a\n" * 2),
    ],
)
def test_dialects_read_alike(change, write):
    clean = assert_scores_follow_the_file(write("clean.arpa", SMALL), LINES)
    assert same_arrays(clean, nextword.load(write("other.lm", change(SMALL))))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("-1.0\t<unk>\t0\n", ""),
        lambda text: text.replace("0\t<s>", "-99\t<s>"),
        lambda text: text.replace("-0.25", "0.001"),
        lambda text: text.replace("-0.25", "-inf"),
        lambda text: text.replace("=3\n", "=3\nngram 3=0\n").replace("\\end", "\\3-grams:\n\\end"),
    ],
)
def test_odd_values_follow_the_backoff_rule(change, write):
    assert_scores_follow_the_file(write("odd.arpa", change(SMALL)), LINES)


@pytest.mark.parametrize("word", ["\f", "\va", "a\f", "x\vy", "\xa0", "\\end\\", "-0.5", "a\0b"])
def test_only_spaces_and_tabs_end_a_word(word, write, tmp_path):
    path = write("odd.arpa", SMALL.replace("café", word))
    nextword.load(path).save(tmp_path / "again.arpa")
    for model in map(kenlm.Model, (path, tmp_path / "again.arpa")):
        state = kenlm.State()
        scores = [model.BaseScore(state, w, state) for w in ("a", word.replace("\0", r"\x00"))]
        assert scores == pytest.approx([-0.5, -0.35])
        assert model.score("a\fa\va") == model.score("a a a")  # KenLM splits text at both.


def test_sentence_marks_as_words_follow_the_file(write):
    text = SMALL.replace("0\t<s>", "-99\t<s>").replace("café </s>", "café </s>\t-0.4")
    text = text.replace("\\end", "\\3-grams:\n-0.01\tcafé </s> <s>\n\\end")
    model = kenlm.Model(write("marks.arpa", text))
    assert model.score("<s> a", bos=False, eos=False) == pytest.approx(-99.25)
    assert model.score("café </s> <s>", bos=False, eos=False) == pytest.approx(-1.06)
    assert model.score("café </s> a", bos=False, eos=False) == pytest.approx(-1.95)


def test_the_unknown_word_has_two_spellings(write):
    model = kenlm.Model(write("unk.arpa", SMALL.replace("a café", "a <UNK>")))
    assert model.score("a novel", eos=False) == pytest.approx(-0.6)


@pytest.mark.parametrize("seed", range(3))
def test_the_first_of_repeated_entries_counts(model, seed, tmp_path, write, caplog):
    model.save(tmp_path / "whole.arpa")
    rng = random.Random(seed)
    header, *sections, end = (tmp_path / "whole.arpa").read_text().split("\n\n")
    for order, section in enumerate(sections):
        lines = [line for line in section.split("\n")[1:] if "<unk>" not in line]
        sections[order] += "".join("\n-7\t" + line.split("\t")[1] for line in rng.sample(lines, 50))
    assert same_arrays(model, nextword.load(write("a", "\n\n".join([header, *sections, end]))))
    assert "this line is ignored" in caplog.text
    assert "the first entry is used" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        "iARPA\n\n" + SMALL,
        "\ufeffiARPA\r\n" + SMALL,
        "\n# Built today.\niARPA\n" + SMALL,
        "qARPA 2 256 256\n\n" + SMALL,
        b"blmt 2 5 3\n\0\xff",
        b"QblmtI 2 5 3\n\0\xff",
    ],
)
def test_irstlms_own_formats_are_refused(content, write):
    with pytest.raises(nextword.NextwordError, match="compile-lm"):
        nextword.load(write("model.arpa", content))


def test_a_corpus_may_mention_irstlms_formats(write):
    assert "iARPA" in nextword.train_ngram(write("text.txt", "iARPA\nblmt 2 5 3\n")).vocabulary


def test_another_encoding(write, caplog):
    path = write("latin.arpa", SMALL.encode("latin-1"))
    assert kenlm.Model(path).score("a café".encode("latin-1")) == pytest.approx(-1.05)
    assert re.search(r"such as caf\\xe9.*--encoding", caplog.text)
    assert same_arrays(nextword.load(path, encoding="latin-1"), nextword.load(write("a", SMALL)))


@pytest.mark.parametrize("seed", range(4))
def test_shuffled_and_pruned_files(model, sentences, seed, tmp_path, write, monkeypatch):
    model.save(tmp_path / "whole.arpa")
    rng = random.Random(seed)
    header, *sections, end = (tmp_path / "whole.arpa").read_text().split("\n\n")
    for order, section in enumerate(sections):
        heading, *lines = section.split("\n")
        kept = rng.sample(lines, int(len(lines) * (0.7 if order else 1)))
        header = re.sub(rf"{order + 1}=\d+", f"{order + 1}={len(kept)}", header)
        sections[order] = "\n".join([heading, *kept])
    monkeypatch.setattr("nextword.ngram.trie.building.rows_per_shard", lambda _: 50)
    path = write("pruned.arpa", "\n\n".join([header, *sections, end]))
    assert_scores_follow_the_file(path, sentences[:60]).save(tmp_path / "filled.arpa")
    entries = reference.parse_arpa((tmp_path / "filled.arpa").read_text())
    assert all(gram[1:] in entries and gram[:-1] in entries for gram in entries if len(gram) > 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.35\ta café", "-0.35\ta", "line 14: expected a log-probability, 2 words"),
        ("-0.35\ta café", "-0.35\ta café a b", "line 14: expected"),
        ("-0.35", "nan", "line 14: expected"),
        ("-0.35", "-0,35", "line 14: expected"),
        ("-0.2\n", "x\n", "line 9: expected"),
        ("a café", "a b", "line 14: 'b' is not among the 1-grams"),
        ("\\2-grams:", "\\3-grams:", "line 12: expected the heading"),
        ("\\end\\", "", "cut short"),
        ("-0.7\t</s>\t0\n", "", "lacks </s>"),
        ("-0.", "0.", "are positive"),
        ("ngram 2=3\n", "ngram 2=3\nngram 3=7\n", "announces 7 3-grams but lists none"),
    ],
)
def test_malformed_files_are_refused(old, new, message, write, monkeypatch):
    monkeypatch.setattr("nextword.storage.files.BLOCK_BYTES", 60)
    with pytest.raises(nextword.NextwordError, match=rf"bad\.arpa.*{message}"):
        nextword.load(write("bad.arpa", SMALL.replace(old, new)))


def test_mutated_files_load_or_are_refused(write):
    rng, outcomes = random.Random(0), set()
    for _ in range(300):
        content = bytearray(SMALL.encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content))
            content[at : at + rng.randint(0, 6)] = rng.choices(
                b"\\\n\t -.019ae\0\xff", k=rng.randint(0, 3)
            )
        try:
            assert not np.isnan(nextword.load(write("fuzz", bytes(content))).log_probs(LINES)).any()
            outcomes.add("loaded")
        except nextword.NextwordError:
            outcomes.add("refused")
    assert outcomes == {"loaded", "refused"}


def test_a_token_with_a_space_is_named_before_writing(tmp_path):
    model = nextword.train_ngram(lines=[["new york", "city"]])
    with pytest.raises(nextword.NextwordError, match="'new york'"):
        model.save(tmp_path / "model.arpa")
    assert not list(tmp_path.iterdir())


def test_files_from_other_toolkits(data):
    paths = sorted((data / "arpa").iterdir())
    assert len(paths) > 10
    for path in paths:
        grams = [g for g in reference.parse_arpa(path.read_text()) if not {"<s>", "</s>"} & set(g)]
        rng = random.Random(0)
        lines = [" ".join(sum(rng.choices(grams, k=3), ())) for _ in range(50)]
        assert_scores_follow_the_file(path, [*lines, "unheard-of"])
