"""Learning phrases from the counts of words and of pairs (Mikolov et al. 2013), as gensim does.

A pair's score is (its count - the minimum count) * L / (the product of its words' counts), where L
is the number of distinct words and pairs.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Doubles, Ids, Ints
from nextword.core.parallel import ordered_map, slices, thread_count
from nextword.jit.hashing import mix
from nextword.jit.intrinsics import signed, unsigned
from nextword.jit.kernels import kernel
from nextword.text.corpus.numbering import Numbering
from nextword.text.hash_table import TokenTable, keys_of
from nextword.text.options import PhraseOptions
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.joining import JOINER
from nextword.text.tokenizers.words import WordTokenizer
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import END, Vocabulary

_PAIRS_PER_SORT, _IDS_PER_CALL = 1 << 25, 1 << 20


class ScoredPairs(NamedTuple):
    ids: Ints
    """The two words of each pair, best first: [pairs, 2]."""
    counts: Ints
    scores: Doubles


def scored_pairs(
    stream: Ids, vocabulary: Vocabulary, counts: Ints, tokenizer: Tokenizer, options: PhraseOptions
) -> ScoredPairs:
    """The pairs above the threshold. In raw text, a punctuation mark is part of none."""
    parts = max(len(stream) // _PAIRS_PER_SORT + 1, min(thread_count(options.threads), 4))
    count_part = partial(_frequent_pairs, stream, options.phrase_min_count, parts)
    keys, pair_counts, distinct = zip(
        *ordered_map(count_part, range(parts), options.threads), strict=True
    )
    ids, together = (
        np.column_stack(np.divmod(np.concatenate(keys), 1 << 32)),
        np.concatenate(pair_counts),
    )
    size = sum(distinct) + np.count_nonzero(counts[END + 1 :])
    scores = (together - options.phrase_min_count) / counts[ids].prod(1, np.float64) * size
    chosen = np.flatnonzero(scores > options.phrase_threshold)
    if isinstance(tokenizer, WordTokenizer):
        words = vocabulary.tokens.select(ids[chosen].ravel()).strings()
        chosen = chosen[
            np.array([any(map(str.isalnum, word)) for word in words], bool).reshape(-1, 2).all(1)
        ]
    chosen = chosen[np.lexsort((*ids[chosen].T, -scores[chosen]))]
    return ScoredPairs(ids[chosen], together[chosen], scores[chosen])


def join_phrases(
    stream: Ids, numbering: Numbering, tokenizer: Tokenizer, options: PhraseOptions
) -> tuple[Ids, Tokenizer]:
    """Learn phrases, and join them in the stream, in place. Return a tokenizer that joins them."""
    vocabulary = numbering.vocabulary()
    pairs = scored_pairs(stream, vocabulary, numbering.counts, tokenizer, options).ids
    words = vocabulary.tokens.select(pairs.ravel())
    spellings = words.strings()
    phrases = Tokens.of(map(JOINER.join, zip(spellings[::2], spellings[1::2], strict=True)))
    new_ids, table = numbering.merge(phrases, keys_of(phrases), 0), TokenTable(len(pairs))
    table.add(_keys_of_pairs(*pairs.T.astype(np.int32, order="C")))
    read = written = 0
    while read < len(stream) - 1:
        text = stream[read : read + _IDS_PER_CALL]
        found = table.look_up(_keys_of_pairs(text[:-1], text[1:]), -1)
        read, written = _join(stream, read, written, found, new_ids, numbering.counts)
    stream[written] = END
    return stream[: written + 1], replace(tokenizer, phrases=words.pack())


def _frequent_pairs(stream: Ids, least: int, parts: int, part: int) -> tuple[Ints, Ints, int]:
    """Of one part of the pairs: those seen over `least` times, their counts, how many differ."""
    found, buffer = [], np.empty(_IDS_PER_CALL + 1, np.int64)
    for piece in slices(len(stream) - 1, _IDS_PER_CALL):
        size = _list_pairs(stream[piece.start : piece.stop + 1], parts, part, buffer)
        found.append(buffer[:size].copy())
    keys = np.concatenate(found)
    keys.sort()
    starts = np.flatnonzero(np.concatenate([keys[:1] > 0, keys[1:] != keys[:-1]]))
    counts = np.diff(starts, append=len(keys))
    return keys[starts[counts > least]], counts[counts > least], len(starts)


def _keys_of_pairs(firsts: Ids, seconds: Ids) -> Ints:
    keys = np.empty(len(firsts), np.int64)
    _hash_pairs(firsts, seconds, keys)
    return keys


@kernel
def _list_pairs(ids: Ids, parts: int, part: int, keys: Ints) -> int:
    size = 0
    for at in range(len(ids) - 1):
        first, second = signed(ids[at]), signed(ids[at + 1])
        keys[unsigned(size)] = (first << 32) | second
        owner = ((mix(keys[unsigned(size)]) & 0xFFFFFFFF) * parts) >> 32
        size += (owner == part) & (first > END) & (second > END)
    return size


@kernel
def _hash_pairs(firsts: Ids, seconds: Ids, keys: Ints) -> None:
    for at in range(len(keys)):
        keys[at] = mix((signed(firsts[at]) << 32) | signed(seconds[at]))


@kernel
def _join(
    stream: Ids, start: int, written: int, found: Ids, new_ids: Ids, counts: Array
) -> tuple[int, int]:
    """`found` has the phrase, or -1, at each position from `start`. Return both new positions."""
    read = start
    while read < start + len(found):
        token, phrase = stream[read], found[read - start]
        if phrase >= 0:
            counts[token] -= 1
            counts[stream[read + 1]] -= 1
            token, read = new_ids[phrase], read + 1
            counts[token] += 1
        stream[written], written, read = token, written + 1, read + 1
    return read, written
