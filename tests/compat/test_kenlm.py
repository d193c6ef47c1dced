import copy
import importlib.util
import os
import pickle
import random
import sys

import pytest

import nextword
import reference
from helpers import entries_of, random_contexts
from nextword.compat import kenlm


@pytest.fixture
def loaded(model, tmp_path):
    entries = entries_of(model, tmp_path)
    return kenlm.Model(str(tmp_path / "model.arpa"), kenlm.Config()), entries


@pytest.mark.parametrize("bos", [True, False])
@pytest.mark.parametrize("eos", [True, False])
def test_scores_follow_the_backoff_rule(loaded, sentences, bos, eos):
    model, entries = loaded
    for words in [*random_contexts(sentences), ["w0", "</s>", "w1"]]:
        text = ("<s>",) * bos + tuple(w if w in model else "<unk>" for w in words) + ("</s>",) * eos
        grams = [text[max(0, end - 4) : end] for end in range(1 + bos, len(text) + 1)]
        lengths = [max(n for n in range(1, len(g) + 1) if g[-n:] in entries) for g in grams]
        expected = [
            (pytest.approx(reference.log_prob(entries, gram)), length, gram[-1] == "<unk>")
            for gram, length in zip(grams, lengths, strict=True)
        ]
        found = list(model.full_scores(" ".join(words), bos, eos))
        assert found == expected
        total = sum(score for score, _, _ in found)
        assert model.score("\n ".join(words).encode(), bos=bos, eos=eos) == pytest.approx(total)
    assert model.perplexity("w0 w1") == pytest.approx(10 ** (-model.score("w0 w1") / 3))


@pytest.mark.parametrize("length", [0, 1, 232, 233, 5000, 100_000])
def test_a_line_of_any_length_scores_as_its_words_do(loaded, length):
    model, _ = loaded
    words = random.Random(length).choices(["w0", "w1", "w2", "w3", "novel"], k=length)
    state = kenlm.State()
    expected = [model.BaseFullScore(state, word, state)[:] for word in words]
    assert list(model.full_scores(" ".join(words), bos=False, eos=False)) == expected
    total = sum(score for score, _, _ in expected)
    assert model.score(" ".join(words), bos=0, eos=None) == pytest.approx(total)
    whole = sum(score for score, _, _ in model.full_scores(" ".join(words)))
    assert model.score(" ".join(words)) == pytest.approx(whole)
    assert model.perplexity(" ".join(words)) == pytest.approx(10 ** (-whole / (length + 1)))


def test_states(loaded, tmp_path):
    model, entries = loaded
    start, after, null = kenlm.State(), kenlm.State(), kenlm.State()
    assert model.BaseScore(start, "w0", after) == pytest.approx(entries["w0",][0])
    model.BeginSentenceWrite(start)
    kept = copy.deepcopy(start)
    result = model.BaseFullScore(start, "w0", after)
    assert (result.log_prob, result.ngram_length) == (pytest.approx(entries["<s>", "w0"][0]), 2)
    assert len({start, kept, after, null}) == 3
    model.NullContextWrite(start)
    assert start == null != kept
    nextword.train_ngram(lines=["a"], order=4).save(tmp_path / "tiny.nw")
    with pytest.raises(ValueError, match="another model's"):
        kenlm.Model(tmp_path / "tiny.nw").BaseScore(after, "a", null)


def test_the_rest_of_the_interface(loaded, tmp_path, monkeypatch):
    model, _ = loaded
    assert (model.order, model.path) == (4, os.fsencode(tmp_path / "model.arpa"))
    assert [word in model for word in ("w0", b"w0", "</s>", "<unk>", "novel")] == [1, 1, 1, 0, 0]
    assert len(pickle.dumps(model)) < 400
    assert pickle.loads(pickle.dumps(model)).score("w0") == model.score("w0")
    for path in (tmp_path / "absent.arpa", __file__):
        with pytest.raises(OSError, match=r"absent|not a model"):
            kenlm.LanguageModel(path)
    monkeypatch.setitem(sys.modules, "kenlm", None)
    kenlm.install()
    assert importlib.util.find_spec("kenlm") is not None
    assert __import__("kenlm").Model is kenlm.Model
