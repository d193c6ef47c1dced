"""A small parser: the best binary tree by CKY, where a span's score comes from its edge words.

It is an averaged perceptron over hashed features, after Hall et al. (2014).
"""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nextword.core.arrays import Array, Doubles, Floats, Ids, Ints, offsets_of
from nextword.core.parallel import slices
from nextword.jit.hashing import mix
from nextword.jit.intrinsics import stack_array
from nextword.jit.kernels import helper, kernel
from nextword.records.trees import Tree
from nextword.text.hash_table import keys_of
from nextword.text.tokens import Tokens

WEIGHTS = 1 << 18

_LONGEST = 64  # The time grows with the cube of the length, so a longer text is parsed in pieces.
_FEATURES, _MARGIN = 16, 8.0
_COMMON_WORDS, _KNOWN_WORDS = 150, 3000
_EPOCHS, _MOST_SENTENCES, _SENTENCES_PER_CALL = 5, 12_000, 2000
_SENTENCE_END = re.compile("[.!?。！？]+")


def symbols_of(words: list[str], ids: Array) -> Ints:
    """Two views of each word, fine and coarse. The rarer words count only by their endings."""
    endings = keys_of(Tokens.of(word[-2:] + "-" * ("-" in word) for word in words))
    return np.column_stack(
        [
            np.where((ids > 0) & (ids < limit), ids, endings)
            for limit in (_KNOWN_WORDS, _COMMON_WORDS)
        ]
    )


def trained_parser(trees: Sequence[Tree], symbols: Ints) -> Ids:
    """Return the weights in hundredths. `symbols` has a row for each word of the trees."""
    offsets = offsets_of(np.array([len(tree.words) for tree in trees]))
    spans = np.zeros((offsets[-1], 2), np.int64)
    usable = [at for at, tree in enumerate(trees) if 2 < len(tree.words) <= _LONGEST][
        :_MOST_SENTENCES
    ]
    for at in usable:
        spans[offsets[at] : offsets[at + 1] - 1] = trees[at].spans()[len(trees[at].words) :]
    weights, sums = np.zeros(WEIGHTS, np.float32), np.zeros(WEIGHTS)
    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(np.array(usable, np.int64)) for _ in range(_EPOCHS)])
    for part in slices(len(order), _SENTENCES_PER_CALL):
        _learn(
            weights,
            sums,
            symbols,
            spans,
            offsets,
            order[part],
            part.start,
            *_charts(),
            np.empty((_LONGEST, 3), np.int64),
        )
    return np.asarray(100 * (weights - sums / max(len(order), 1)), np.int32)


def parse(weights: Floats, words: list[str], symbols: Ints) -> Tree:
    """Sentences are parsed apart, and then joined in pairs."""
    children, charts = list[tuple[int, int]](), _charts()

    def join(left: int, right: int) -> int:
        children.append((left, right))
        return len(words) + len(children) - 1

    ends = {at + 1 for at, word in enumerate(words[:-2]) if _SENTENCE_END.fullmatch(word)}
    tops = []
    for first, last in pairwise([0, *sorted(ends), len(words)]):
        for piece in slices(last - first, _LONGEST):
            start, size = first + piece.start, piece.stop - piece.start
            spans = np.empty((size - 1, 3), np.int64)
            _best_tree(weights, symbols[start : start + size], *charts, spans)
            nodes = {(at, at + 1): start + at for at in range(size)}
            for left, right, middle in spans[::-1].tolist():
                nodes[left, right] = join(nodes[left, middle], nodes[middle, right])
            tops.append(nodes[0, size])
    while len(tops) > 1:
        tops = [*map(join, tops[::2], tops[1::2]), *tops[len(tops) // 2 * 2 :]]
    return Tree(words, children, [None] * (2 * len(words) - 1))


def _charts() -> tuple[Floats, Ints]:
    """For each span: its score, which starts as a bonus, and where it is best cut."""
    return np.zeros((_LONGEST + 1, _LONGEST + 1), np.float32), np.zeros(
        (_LONGEST + 1, _LONGEST + 1), np.int64
    )


@helper
def _find_features(symbols: Ints, start: int, stop: int, features: Ints) -> None:
    before, rough_before = (symbols[start - 1, 0], symbols[start - 1, 1]) if start else (-1, -1)
    after, rough_after = (symbols[stop, 0], symbols[stop, 1]) if stop < len(symbols) else (-1, -1)
    first, rough_first = symbols[start, 0], symbols[start, 1]
    last, rough_last = symbols[stop - 1, 0], symbols[stop - 1, 1]
    length = min(stop - start, 4 + (stop - start) // 5, 7)
    triples = (
        (first, length, 0), (last, length, 0), (before, length, 0), (after, length, 0),
        (before, first, 0), (last, after, 0), (rough_first, rough_last, length),
        (rough_before, rough_after, length), (rough_first, rough_after, length),
        (rough_before, rough_last, 0), (rough_first, symbols[start + 1, 1], length),
        (symbols[stop - 2, 1], rough_last, length), (rough_before, rough_first, rough_after),
        (rough_first, rough_last, rough_after), (rough_before, rough_first, length),
        (rough_last, rough_after, length),
    )  # fmt: skip
    for index in range(_FEATURES):
        a, b, c = triples[index]
        features[index] = mix(mix(a ^ (index << 40)) ^ mix(b ^ (1 << 50)) >> 1 ^ c) & (WEIGHTS - 1)


@kernel
def _best_tree(weights: Floats, symbols: Ints, scores: Floats, cuts: Ints, spans: Ints) -> None:
    """Fill `spans` with the start, stop and cut of each phrase, from the root down."""
    features, size = stack_array(_FEATURES, np.int64), len(symbols)
    for length in range(2, size + 1):
        for start in range(size - length + 1):
            stop, best = start + length, np.float32(-np.inf)
            cuts[start, stop] = start + 1
            for cut in range(start + 1, stop):
                if scores[start, cut] + scores[cut, stop] > best:
                    best, cuts[start, stop] = scores[start, cut] + scores[cut, stop], cut
            _find_features(symbols, start, stop, features)
            for feature in features:
                best += weights[feature]
            scores[start, stop] += best
    count = 0
    for at in range(-1, size - 1):
        whole = (0, size, size) if at < 0 else (spans[at, 0], spans[at, 1], spans[at, 2])
        for start, stop in ((whole[0], whole[2]), (whole[2], whole[1])):
            if stop - start > 1:
                spans[count, 0], spans[count, 1], spans[count, 2] = start, stop, cuts[start, stop]
                count += 1
    scores[: size + 1, : size + 1] = 0


@kernel
def _learn(
    weights: Floats,
    sums: Doubles,
    symbols: Ints,
    spans: Ints,
    offsets: Ints,
    order: Ints,
    done: int,
    scores: Floats,
    cuts: Ints,
    found: Ints,
) -> None:
    """Move the weights towards each right tree, unless it wins by a margin for each phrase."""
    features = stack_array(_FEATURES, np.int64)
    for step in range(len(order)):
        own = symbols[offsets[order[step]] : offsets[order[step] + 1]]
        right = spans[offsets[order[step]] :]
        for at in range(len(own) - 1):
            scores[right[at, 0], right[at, 1]] = -_MARGIN
        _best_tree(weights, own, scores, cuts, found)
        for at in range(len(own) - 1):
            for start, stop, sign in (
                (right[at, 0], right[at, 1], 1),
                (found[at, 0], found[at, 1], -1),
            ):
                _find_features(own, start, stop, features)
                for feature in features:
                    weights[feature] += sign
                    sums[feature] += sign * (done + step)
