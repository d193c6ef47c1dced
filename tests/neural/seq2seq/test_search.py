import itertools
from collections import Counter

import numpy as np
import pytest
import torch

import nextword
from helpers import reversal_pairs
from nextword import NextwordError
from nextword.neural.seq2seq.decoding import search

SOURCES = [source for source, _ in reversal_pairs(1, 12, "abc")]


def all_targets(longest):
    sizes = range(1, longest + 1)
    return [" ".join(each) for size in sizes for each in itertools.product("ABC", repeat=size)]


def encoded(model, source):
    ids, lengths = map(torch.tensor, model.codec.encode([source]).padded(np.array([0])))
    return model.network.encode(model.network.embed(ids), lengths)


def test_a_beam_of_one_is_greedy_search(unsure):
    def greedy(source):
        network, ids = unsure.network, []
        encoding = encoded(unsure, source)
        while len(ids) < 8:
            features, _, _ = network.decode(
                network.embed(torch.tensor([2, *ids])[:, None]), encoding
            )
            least = 2 if ids else 3
            token = least + int(network.log_probs(features[-1, 0])[least:].argmax())
            if token == 2:
                break
            ids.append(token)
        return unsure.codec.decode(ids)

    expected = list(map(greedy, SOURCES))
    assert unsure.translate(SOURCES, beam=1, max_tokens=8) == expected
    assert unsure.translate(SOURCES, sample=True, temperature=0, max_tokens=8) == expected


@pytest.mark.parametrize("penalty", [0, 0.6, 1])
def test_a_wide_beam_is_exhaustive_search(unsure, penalty):
    targets = all_targets(3)
    lengths = np.array([len(target.split()) + 1 for target in targets])
    lists = unsure.n_best(SOURCES, len(targets), max_tokens=3, length_penalty=penalty)
    for source, found in zip(SOURCES, lists, strict=True):
        scores = unsure.log_probs([(source, target) for target in targets]) / lengths**penalty
        assert [each.score for each in found] == pytest.approx(np.sort(scores)[::-1], abs=1e-4)
        assert found[0].text == targets[scores.argmax()]


def test_padding_affects_nothing(unsure):
    together = unsure.n_best(SOURCES, 3)
    for source, found in zip(SOURCES, together, strict=True):
        (alone,) = unsure.n_best([source], 3)
        assert [each.text for each in alone] == [each.text for each in found]
    pairs = reversal_pairs(2, 20, "abc")
    separately = [unsure.log_probs([pair])[0] for pair in pairs]
    assert unsure.log_probs(pairs) == pytest.approx(separately, abs=1e-4)


def test_scores_are_those_of_pair_scoring(unsure):
    for options in ({}, {"sample": True, "seed": 1}):
        for source, found in zip(SOURCES, unsure.n_best(SOURCES, 4, **options), strict=True):
            expected = unsure.log_probs([(source, each.text) for each in found])
            assert [each.log_prob for each in found] == pytest.approx(expected, abs=1e-4)


def test_a_text_has_one_score_however_search_spelled_it():
    pairs = [(source, target.replace(" ", "")) for source, target in reversal_pairs(0, 100, "ab")]
    model = nextword.train_seq2seq(lines=pairs, epochs=1, hidden=16)
    for source, found in zip(SOURCES, model.n_best(SOURCES, 8), strict=True):
        texts, scores = [each.text for each in found], [each.score for each in found]
        assert len(set(texts)) == len(texts)
        assert scores == sorted(scores, reverse=True)
        expected = model.log_probs([(source, text) for text in texts])
        assert [each.log_prob for each in found] == pytest.approx(expected, abs=1e-4)


def test_stray_spaces_change_nothing_and_wide_batches_agree_with_narrow_ones():
    model = nextword.train_seq2seq(lines=reversal_pairs(0, 100, "abc"), epochs=1, hidden=128)
    together = model.n_best([f" {source} ".replace(" a", "\xa0a") for source in SOURCES], 1)
    for source, (found,) in zip(SOURCES, together, strict=True):
        ((alone,),) = model.n_best([source], 1)
        assert (alone.text, alone.log_prob) == (found.text, pytest.approx(found.log_prob, abs=1e-4))


def test_the_first_token_sums_to_one_over_the_whole_vocabulary(unsure):
    tokens = torch.arange(len(unsure.vocabulary))
    features = torch.randn(16).expand(len(tokens), 16)
    assert len(unsure.network.bias) < len(unsure.vocabulary)
    assert unsure.network.score(features, tokens)[0].exp().sum() == pytest.approx(1)


def test_samples_follow_the_probabilities_and_the_seed(unsure):
    drawn = unsure.translate(["a b"] * 2000, sample=True, seed=0, max_tokens=1)
    (listed,) = unsure.n_best(["a b"], 3, max_tokens=1)
    assert set(drawn) == {each.text for each in listed}
    network = unsure.network
    encoding = encoded(unsure, "a b")
    features, _, _ = network.decode(network.embed(torch.tensor([[2]])), encoding)
    for token, share in enumerate(network.log_probs(features)[0, 0, 3:].softmax(0).tolist(), 3):
        assert Counter(drawn)[unsure.vocabulary[token]] / 2000 == pytest.approx(share, abs=0.04)
    options = {"sample": True, "seed": 3}
    assert unsure.translate(iter(SOURCES * 3), **options) == unsure.translate(
        SOURCES * 3, **options
    )


def test_the_quick_choice_of_extensions_is_exact():
    values = torch.randn(2, 3, 1500, generator=torch.Generator().manual_seed(0))
    values[0, 0, -1], before = 9, np.array([[0, -1, -np.inf], [-0.5, 0, 0]])
    totals, parents, tokens = search._best_extensions(values.numpy(), before, 6)
    every = before[:, :, None] + values.numpy()
    assert np.array_equal(totals, every[parents, range(3), tokens])
    assert np.array_equal(totals.T, -np.sort(-np.hstack(list(every)))[:, :6])


def test_batches_on_several_threads_keep_the_order(unsure, monkeypatch):
    expected = unsure.translate(SOURCES)
    monkeypatch.setattr("nextword.neural.seq2seq.decoding.texts._ROWS_PER_BATCH", 10)
    assert unsure.translate(SOURCES, threads=3) == expected


def test_blank_lines_unseen_characters_and_attention(unsure):
    first, blank, odd = unsure.translate(["a b", " ", "∑ 语"])
    assert (bool(first), blank, bool(odd)) == (True, "", True)
    assert unsure.translate([]) == []
    if not unsure.network.shape.attention:
        with pytest.raises(NextwordError, match="--no-attention"):
            unsure.n_best(["a"], attention=True)
        return
    (short, *_), _ = unsure.n_best(["a b", "a b c a b"], attention=True)
    (alignment,) = short.attention
    assert alignment.source == ["a", "b", "</s>"]
    assert alignment.target == [*short.text.split(), "</s>"]
    assert alignment.weights.sum(1) == pytest.approx(np.ones(short.tokens), abs=1e-5)


def test_a_very_long_source_is_translated_whole_in_pieces(unsure, caplog):
    source = " ".join(SOURCES * 20)
    ids = unsure.codec.encode([source])[0]
    pieces = list(unsure.lengths.pieces(ids, unsure.codec.spellings))
    assert np.array_equal(np.concatenate(pieces), ids)
    assert max(map(len, pieces)) <= unsure.lengths.longest_source
    _, whole = unsure.translate(["a", source])
    assert whole == " ".join(unsure.translate(map(unsure.codec.decode, pieces)))
    assert "Line 2 has" in caplog.text
    with pytest.raises(NextwordError, match="line 2: a text has 3,000 tokens"):
        unsure.log_probs([("a", "A"), ("a " * 3000, "A")])


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ("a b", {}, "in a list"),
        ([["a", "b"]], {}, "must be a string"),
        (["a"], {"temperature": 0.5}, "Add --sample"),
        (["a"], {"sample": True, "beam": 2}, "only one"),
        (["a"], {"beam": 0}, "--beam"),
    ],
)
def test_mistakes_are_refused(unsure, lines, options, message):
    with pytest.raises(NextwordError, match=message):
        unsure.translate(lines, **options)


def test_many_samples_come_in_bounded_blocks(unsure, monkeypatch):
    lines, options = ["a b", "c", "b a c"], {"sample": True, "seed": 0, "count": 4}
    expected = [[each.text for each in found] for found in unsure.n_best(lines, **options)]
    monkeypatch.setattr("nextword.neural.seq2seq.model._TRANSLATIONS_PER_BLOCK", 3)
    blocks = unsure.stream(lines=lines, **options)
    assert [[each.text for each in found] for (found,) in blocks] == expected
    with pytest.raises(nextword.NextwordError, match="at most 100,000 samples"):
        unsure.n_best(lines, 10**9, sample=True)
