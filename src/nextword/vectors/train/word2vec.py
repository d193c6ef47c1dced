"""The training kernel: it walks pieces of the corpus, and takes one step for each word.

Threads share the weights without locks (Hogwild). Subsampling and window sizes are functions of the
seed and the position, so a window is the same whether or not it crosses the edge of a piece.
"""

import math
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Doubles, Floats, Ids, Ints, aligned_zeros
from nextword.jit.hashing import random_bits
from nextword.jit.intrinsics import choose, clamp, prefetch_to_write, signed, unsigned
from nextword.jit.kernels import helper, kernel
from nextword.jit.simd import NARROW, WIDE, load, load_narrow, splat, store
from nextword.text.vocabulary import END
from nextword.vectors.train import step
from nextword.vectors.train.composition import (
    NO_PARTS,
    Copies,
    Parts,
    make_copies,
    new_copies,
    write_back,
)
from nextword.vectors.train.step import GROUP
from nextword.vectors.train.tables import CERTAIN, FIRST_WORD, ROOT

NEGATIVE, HIERARCHICAL, SOFTMAX = range(3)

_RING = 4  # Targets are sampled and prefetched two words ahead, into a ring of slots.
_AHEAD = 2
# A set of negative samples serves several words, in different windows. Its rows are then still in
# this core's cache, while new ones must come from memory or, more slowly, from another core.
_POOLED_SETS, _USES_OF_A_SET = 16, 4
_SEARCH_PER_NEIGHBOUR = 64  # This limits the search for kept words past a piece's edge.


class Setup(NamedTuple):
    """The arrays and settings that are shared by a whole run."""

    stream: Ids
    inputs: Floats
    outputs: Floats
    width: int
    window: int
    is_cbow: bool
    loss: int
    keep_chances: Ints
    table: Ints
    """The alias table, or the Huffman links."""
    most_targets: int
    piece_tokens: int
    parts: Parts = NO_PARTS
    """With character n-grams, these say how the rows of `inputs` make up each word."""


class Workspace(NamedTuple):
    words: Ids
    inputs: Floats
    places: Ints
    """Where each of the words has its vector in `inputs`: the shared matrix, or else the copies."""
    copies: Copies
    draws: Ints
    negatives: Ints
    turn: Ints
    """It holds the number of sets of negatives that have been taken."""
    rows: Ints
    targets: Ints
    signs: Floats
    group_counts: Ints
    scores: Floats
    mean: Floats
    changes: Floats
    loss: Floats


def new_workspace(setup: Setup) -> Workspace:
    groups, neighbours = -(-setup.most_targets // GROUP), 2 * setup.window
    words = setup.piece_tokens + neighbours + 3
    copies = new_copies(setup.parts, setup.width, words)
    return Workspace(
        words=np.empty(words, np.int32),
        inputs=copies.vectors if len(setup.parts.rows) else setup.inputs,
        places=np.empty(words, np.int64),
        copies=copies,
        draws=np.empty(words, np.int64),
        negatives=np.empty((_POOLED_SETS, setup.most_targets - 1), np.int64),
        turn=np.zeros(1, np.int64),
        rows=np.zeros(neighbours + 2, np.int64),
        targets=np.empty((_RING, groups * GROUP), np.int64),
        signs=np.zeros((_RING, groups * NARROW), np.float32),
        group_counts=np.zeros(_RING, np.int64),
        scores=aligned_zeros(groups * neighbours * NARROW),
        mean=aligned_zeros(setup.width),
        changes=aligned_zeros(neighbours * setup.width),
        loss=aligned_zeros(NARROW),
    )


@kernel
def train_pieces(
    setup: Setup, workspace: Workspace, starts: Ints, rates: Doubles, seed: int
) -> tuple[float, int]:
    """Train on the pieces at `starts`. Returns the total loss and the number of predictions."""
    words, loss, predictions = workspace.words, 0.0, 0
    for piece in range(len(starts)):
        first, stop, count = _subsample(setup, workspace, starts[piece], seed)
        if len(setup.parts.rows):
            make_copies(
                setup.parts,
                setup.inputs,
                setup.width,
                workspace.copies,
                words[:count],
                workspace.places,
            )
        else:
            for index in range(count):
                workspace.places[index] = words[index] * setup.width
        sentence_start = sentence_stop = 0
        for centre in range(first - _AHEAD, stop):
            if centre + _AHEAD < stop and words[centre + _AHEAD] != END:
                _choose_targets(setup, workspace, centre + _AHEAD)
            upcoming = workspace.places[min(centre + _AHEAD + setup.window, count - 1)]
            _prefetch_row(workspace.inputs, upcoming, setup.width)
            if centre < first or words[centre] == END:
                continue
            if centre >= sentence_stop:
                sentence_start, sentence_stop = _sentence_around(words, centre)
            reach = 1 + ((((workspace.draws[centre] >> 32) & 0xFFFFFFFF) * setup.window) >> 32)
            left = clamp(centre - reach, sentence_start, centre)
            neighbours = clamp(centre + reach, centre, sentence_stop - 1) - left
            for index in range(neighbours):
                position = unsigned(left + index + (left + index >= centre))
                workspace.rows[index] = workspace.places[position]
            if neighbours:
                loss += _learn(setup, workspace, neighbours, centre % _RING, rates[piece])
                predictions += 1 if setup.is_cbow else neighbours
        for lane in range(NARROW):  # Flush often, because a large float32 sum loses small terms.
            loss += workspace.loss[lane]
            workspace.loss[lane] = 0
    write_back(setup.parts, setup.inputs, setup.width, workspace.copies)
    return loss, predictions


@helper
def _learn(setup: Setup, workspace: Workspace, neighbours: int, slot: int, rate: float) -> float:
    """Predict the targets in a slot from the neighbours in `workspace.rows`."""
    width, groups, changes = setup.width, workspace.group_counts[slot], workspace.changes
    targets = workspace.targets[slot][: groups * GROUP]
    signs = workspace.signs[slot][: groups * NARROW]
    context = workspace.rows[:neighbours]
    inputs, rows = workspace.inputs, context
    if setup.is_cbow:
        _average(workspace.inputs, context, width, workspace.mean)
        inputs, rows = workspace.mean, workspace.rows[-1:]  # The last entry is always zero.

    loss = 0.0
    step.score(inputs, rows, setup.outputs, targets, width, workspace.scores)
    if setup.loss == SOFTMAX:
        loss = step.softmax_errors(workspace.scores, len(rows), signs, rate)
    else:
        terms = step.logistic_errors(workspace.scores, len(rows), signs, rate)
        store(workspace.loss, 0, load_narrow(workspace.loss, 0) + terms)
    step.descend(inputs, rows, setup.outputs, targets, width, workspace.scores, changes)

    # CBOW's true gradient divides by `neighbours`; word2vec does not. The square root works best.
    share = splat(1 / math.sqrt(neighbours) if setup.is_cbow else 1, WIDE)
    stride = 0 if setup.is_cbow else width
    for index in range(neighbours):
        for column in range(0, width, WIDE):
            change = load(changes, index * stride + column) * share
            step.add_to(workspace.inputs, context[index] + column, change)
    for place in range(0, len(rows) * width, WIDE):
        store(changes, place, splat(0, WIDE))
    return loss


@helper
def _average(inputs: Floats, rows: Ints, width: int, mean: Floats) -> None:
    share = splat(1 / len(rows), WIDE)
    for column in range(0, width, WIDE):
        total = splat(0, WIDE)
        for row in rows:
            total += load(inputs, row + column)
        store(mean, column, total * share)


@helper
def _subsample(setup: Setup, workspace: Workspace, start: int, seed: int) -> tuple[int, int, int]:
    """Subsample a piece and a window on each side into `workspace.words`, between two `END`s.

    Returns where the piece's words start and stop, and the total number of entries.
    """
    stream, search = setup.stream, _SEARCH_PER_NEIGHBOUR * setup.window
    stop = min(start + setup.piece_tokens, len(stream))
    position, found = start, 0
    while found < setup.window and position > start - search and stream[position - 1] != END:
        position -= 1
        found += _is_kept(setup, position, random_bits(seed, position))

    workspace.words[0], count = END, 1
    for position in range(position, stop):  # noqa: B020
        count = _append_if_kept(setup, workspace, position, seed, count)
    kept_end, position = count, stop
    while (
        count < kept_end + setup.window and position < stop + search and stream[position - 1] != END
    ):
        count = _append_if_kept(setup, workspace, position, seed, count)
        position += 1
    workspace.words[count] = END
    return 1 + found, kept_end, count + 1


@helper
def _append_if_kept(
    setup: Setup, workspace: Workspace, position: int, seed: int, count: int
) -> int:
    bits = random_bits(seed, position)
    workspace.words[unsigned(count)] = setup.stream[position]
    workspace.draws[unsigned(count)] = bits
    return count + _is_kept(setup, position, bits)


@helper
def _is_kept(setup: Setup, position: int, bits: int) -> int:
    return signed((bits & (CERTAIN - 1)) < setup.keep_chances[unsigned(setup.stream[position])])


@helper
def _sentence_around(words: Ids, centre: int) -> tuple[int, int]:
    start = stop = centre
    while words[start - 1] != END:
        start -= 1
    while words[stop] != END:
        stop += 1
    return start, stop


@helper
def _choose_targets(setup: Setup, workspace: Workspace, centre: int) -> None:
    word, table, slot = signed(workspace.words[centre]), setup.table, centre % _RING
    targets, signs = workspace.targets[slot], workspace.signs[slot]
    count = setup.most_targets
    if setup.loss == NEGATIVE:
        _set_target(setup, targets, signs, 0, word, 1)
        _prefetch_row(setup.outputs, targets[0], setup.width)
        turn = workspace.turn[0]
        workspace.turn[0], negatives = turn + 1, workspace.negatives[turn % _POOLED_SETS]
        if turn % (_POOLED_SETS * _USES_OF_A_SET) < _POOLED_SETS:
            _draw_negatives(setup, workspace.draws[centre], negatives)
        for index in range(1, count):
            drawn = negatives[unsigned(index - 1)]
            _set_target(setup, targets, signs, index, drawn, -signed(drawn != word))
    elif setup.loss == HIERARCHICAL:
        link, count = table[word], 0
        while link != ROOT:
            _set_target(setup, targets, signs, count, link >> 1, 1 - 2 * (link & 1))
            _prefetch_row(setup.outputs, targets[count], setup.width)
            link, count = table[len(table) // 2 + (link >> 1)], count + 1
    else:
        for index in range(count):
            other = FIRST_WORD + index
            _set_target(setup, targets, signs, index, other, 2 * (other == word) - 1)

    groups = (count + GROUP - 1) // GROUP
    for index in range(count, groups * GROUP):
        targets[index], signs[index // GROUP * NARROW + index % GROUP] = targets[0], 0
    workspace.group_counts[slot] = groups


@helper
def _draw_negatives(setup: Setup, seed: int, negatives: Ints) -> None:
    for index in range(len(negatives)):
        bits = random_bits(seed, index + 1)
        entry = (((bits >> 32) & 0xFFFFFFFF) * len(setup.table)) >> 32
        chances = setup.table[unsigned(entry)]
        drawn = choose((bits & (CERTAIN - 1)) < (chances & 0xFFFFFFFF), entry, chances >> 32)
        negatives[index] = drawn
        _prefetch_row(setup.outputs, drawn * setup.width, setup.width)


@helper
def _set_target(
    setup: Setup, targets: Ints, signs: Floats, index: int, row: int, sign: int
) -> None:
    place = unsigned(index)
    targets[place] = row * setup.width
    signs[place + place // unsigned(GROUP) * unsigned(NARROW - GROUP)] = sign


@helper
def _prefetch_row(matrix: Floats, row: int, width: int) -> None:
    for column in range(0, width, WIDE):
        prefetch_to_write(matrix, 4 * (row + column))
