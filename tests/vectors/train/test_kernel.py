"""The training kernel against plain NumPy, one centre word at a time."""

import heapq

import numpy as np
import pytest

from nextword.core.arrays import aligned_zeros
from nextword.vectors.train import tables, word2vec

END, SIZE = 2, 40
COUNTS = np.array([7, 0, 9, *(3000 // np.arange(1, SIZE - 2) ** 2)])


def make_setup(
    words, loss, *, is_cbow=False, dim=20, window=1, negative=5, sample=0, piece=1, scale=0.5
):
    width, rng = -(-dim // 16) * 16, np.random.default_rng(0)
    inputs, outputs = aligned_zeros(SIZE * width), aligned_zeros(SIZE * width)
    for flat in (inputs, outputs):
        flat.reshape(SIZE, width)[:, :dim] = rng.normal(0, scale, (SIZE, dim))
    table, most_targets = {
        word2vec.NEGATIVE: (tables.alias_table(COUNTS), negative + 1),
        word2vec.HIERARCHICAL: tables.huffman_links(COUNTS),
        word2vec.SOFTMAX: (COUNTS, SIZE - 3),
    }[loss]
    stream, keep = np.array([END, *words, END], np.int32), tables.keep_chances(COUNTS, sample)
    return word2vec.Setup(
        stream, inputs, outputs, width, window, is_cbow, loss, keep, table, most_targets, piece
    )


def run(setup, starts, rate, seed=1):
    workspace = word2vec.new_workspace(setup)
    rates = np.full(len(starts), float(rate))
    return *word2vec.train_pieces(setup, workspace, np.array(starts), rates, seed), workspace


def path_of(word, links):
    link = links[word]
    while link != tables.ROOT:
        yield link >> 1, 1 - 2 * (link & 1)
        link = links[SIZE + (link >> 1)]


@pytest.mark.parametrize("is_cbow", [False, True])
@pytest.mark.parametrize(("dim", "scale"), [(3, 0.5), (100, 0.2), (20, 3)])
@pytest.mark.parametrize("loss", [word2vec.NEGATIVE, word2vec.HIERARCHICAL, word2vec.SOFTMAX])
def test_a_step_follows_the_gradient(loss, dim, scale, is_cbow):
    centre, context, rate = 30, [4, 17], 1e-2
    setup = make_setup(
        [context[0], centre, context[1]], loss, is_cbow=is_cbow, dim=dim, scale=scale
    )
    before = np.stack([setup.inputs, setup.outputs]).reshape(2, SIZE, -1).astype(float)
    reported, predictions, workspace = run(setup, [2], rate)
    if loss == word2vec.NEGATIVE:
        drawn = workspace.targets[2][1:6] // setup.width
        terms = [(centre, 1), *((row, -1) for row in drawn if row != centre)]
    elif loss == word2vec.HIERARCHICAL:
        terms = list(path_of(centre, setup.table))

    def objective(weights):
        inputs, outputs = weights
        hidden = inputs[context].mean(0, keepdims=True) if is_cbow else inputs[context]
        scores = hidden @ outputs.T
        if loss == word2vec.SOFTMAX:
            return (np.logaddexp.reduce(scores[:, 3:], axis=1) - scores[:, centre]).sum()
        return sum(np.logaddexp(0, -sign * scores[:, row]).sum() for row, sign in terms)

    assert predictions == (1 if is_cbow else 2)
    assert reported == pytest.approx(objective(before), rel=1e-5)
    gradient = np.zeros_like(before)
    for place in np.ndindex(2, SIZE, min(dim, 20)):
        nudge = np.zeros_like(before)
        nudge[place] = 1e-5
        gradient[place] = (objective(before + nudge) - objective(before - nudge)) / 2e-5
    if is_cbow:
        gradient[0] *= np.sqrt(len(context))
    moved = np.stack([setup.inputs, setup.outputs]).reshape(before.shape) - before
    np.testing.assert_allclose(moved[..., :20] / -rate, gradient[..., :20], atol=2e-4, rtol=1e-4)
    assert not moved[..., dim:].any()


@pytest.mark.parametrize("negative", [1, 5, 13])
def test_every_negative_sample_is_used(negative):
    setup = make_setup([4, 39, 17], word2vec.NEGATIVE, negative=negative, scale=0)
    loss, predictions, _ = run(setup, [2], 0)
    assert loss / predictions == pytest.approx((1 + negative) * np.log(2), rel=1e-5)


def test_windows_stay_in_their_sentence_and_skip_unknown_words():
    setup = make_setup([3, 0, 4, END, 5, END, 6, 7, 8], word2vec.NEGATIVE, piece=10)
    assert run(setup, [1], 0)[1] == 2 + 0 + 4


def test_the_window_is_drawn_evenly_however_long_the_sentence():
    setup = make_setup([5] * 50_000, word2vec.NEGATIVE, window=5, piece=250)
    assert run(setup, range(1, 50_001, 250), 0)[1] / 50_000 == pytest.approx(6, rel=0.01)


def test_the_edges_of_pieces_change_no_window():
    words = np.random.default_rng(0).integers(END, 12, 3000)
    results = []
    for piece in (4000, 7):
        setup = make_setup(words, word2vec.NEGATIVE, window=4, sample=0.02, piece=piece)
        results.append(run(setup, range(1, 3001, piece), 0)[:2])
    assert results[0] == pytest.approx(results[1], rel=1e-5)


def test_subsampling_follows_the_formula():
    threshold = 0.01 * COUNTS[3:].sum()
    chance = (np.sqrt(COUNTS[3] / threshold) + 1) * threshold / COUNTS[3]
    setup = make_setup([3] * 100_000, word2vec.NEGATIVE, is_cbow=True, sample=0.01, piece=100_000)
    assert run(setup, [1], 0)[1] / 100_000 == pytest.approx(chance, rel=0.02)


def test_negatives_are_drawn_by_count_to_the_three_quarters():
    table = tables.alias_table(COUNTS)
    own = (table & 0xFFFFFFFF) / tables.CERTAIN
    chances = (own + np.bincount(table >> 32, 1 - own, SIZE)) / SIZE
    expected = COUNTS[3:] ** 0.75 / (COUNTS[3:] ** 0.75).sum()
    np.testing.assert_allclose(chances, [0, 0, 0, *expected], atol=1e-8)

    setup = make_setup([4, 39], word2vec.NEGATIVE, negative=1000)
    drawn = np.concatenate([run(setup, [2], 0, seed)[2].targets[2][1:1001] for seed in range(30)])
    np.testing.assert_allclose(
        np.bincount(drawn // setup.width, minlength=SIZE) / 30_000, chances, atol=0.01
    )


def test_the_huffman_code_is_complete_and_shortest():
    links, height = tables.huffman_links(COUNTS)
    lengths = np.array([len(list(path_of(word, links))) for word in range(3, SIZE)])
    heap, shortest = sorted(COUNTS[3:]), 0
    while len(heap) > 1:
        merged = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, merged)
        shortest += merged
    assert (lengths @ COUNTS[3:], (0.5**lengths).sum(), lengths.max()) == (shortest, 1, height)
