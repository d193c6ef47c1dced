"""The encoded corpus: a whole text as one flat array of ids.

In: blocks of text. Each is tokenised on some core and numbers its own distinct tokens; those few
are then merged in the blocks' order, so that the ids do not depend on the thread count.
Out: ids by falling frequency, after the specials, with `END` closing every sentence.
"""

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from nextword.core import files
from nextword.core.arrays import GrowingArray, Ids, Ints, MappedArray
from nextword.core.kernels import kernel
from nextword.core.modelfile import array_checksum
from nextword.core.parallel import for_each, ordered_map, slices
from nextword.core.progress import track
from nextword.text.fitting import new_tokenizer
from nextword.text.options import CorpusOptions, ReadOptions
from nextword.text.selection import chosen_words, word_list
from nextword.text.source import Block, Source
from nextword.text.table import TokenTable, keys_of
from nextword.text.tokenizers import Tokenizer
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import END, SPECIAL_TOKENS, UNKNOWN, Vocabulary

_SPECIALS = len(SPECIAL_TOKENS)
_LIKELY_TOKENS = 1 << 25
_BETWEEN_WORDS = re.compile(r" (?<=\w )(?=\w)")


@dataclass(frozen=True)
class Corpus:
    stream: Ids
    """An `END`, then every sentence's ids, each followed by `END`."""
    vocabulary: Vocabulary
    counts: Ints
    tokenizer: Tokenizer

    def summary(self) -> dict[str, Any]:
        return {
            "sentences": int(self.counts[END]),
            "tokens": len(self.stream) - 1,
            "unknown": int(self.counts[UNKNOWN]),
        }

    def identity(self) -> dict[str, Any]:
        """What a checkpoint keeps, to tell whether a later run has the same text."""
        checksum = array_checksum(self.stream) + array_checksum(self.vocabulary.to_array())
        return {**self.tokenizer.settings(), "the corpus checksum": checksum}

    def without_unseen(self) -> "Corpus":
        """Less the listed words that never occur, which come last."""
        size = _SPECIALS + np.count_nonzero(self.counts[_SPECIALS:])
        vocabulary = self.vocabulary.select(np.arange(size))
        return Corpus(self.stream, vocabulary, self.counts[:size], self.tokenizer)

    def renumbered(self, kept: Ints, threads: int | None) -> "Corpus":
        """With token `kept[i]` as id `i`, and all others unknown. It takes over this one's ids."""
        new_ids = np.full(len(self.vocabulary), UNKNOWN, np.int32)
        new_ids[kept] = np.arange(len(kept))
        parts = slices(len(self.stream), 1 << 20)
        for_each(lambda part: _translate(self.stream[part], new_ids), parts, threads)
        counts = np.zeros(len(kept), np.int64)
        np.add.at(counts, new_ids, self.counts)
        return Corpus(self.stream, self.vocabulary.select(kept), counts, self.tokenizer)


def encode_corpus(
    source: Source,
    options: CorpusOptions,
    known: tuple[Tokenizer, Vocabulary] | None = None,
    *,
    on_disk: bool = False,
) -> Corpus:
    """Read a corpus once, fitting the tokenizer and the vocabulary to it.

    The tokenizer of a `known` model is used as it is, and its tokens keep their order, ahead of
    any new ones. `on_disk` maps the ids from a temporary file.
    """
    with contextlib.ExitStack() as stack:
        if known:
            tokenizer, blocks = known[0], _sentences_for(known[0], source, options)
        else:
            tokenizer, blocks = new_tokenizer(source, options, stack)
        fixed = [*SPECIAL_TOKENS, *(known[1] if known else ())]
        listed = word_list(options, tokenizer)
        corpus = _encode(blocks, tokenizer, [*fixed, *(listed or ())], on_disk, options.threads)
    if corpus.counts[END] == corpus.counts.sum():
        raise source.empty_error()
    list_end = None if listed is None else len({*fixed, *listed})
    chosen = chosen_words(corpus.counts, len(set(fixed)), list_end, options)
    return corpus.renumbered(chosen, options.threads)


def encode_known(
    source: Source, tokenizer: Tokenizer, vocabulary: Vocabulary, options: ReadOptions
) -> Corpus:
    """A text in a finished vocabulary, mapped from a temporary file."""
    stream, counts = MappedArray(np.int32), np.zeros(len(vocabulary), np.int64)
    stream.extend(np.array([END]))
    blocks = _sentences_for(tokenizer, source, options)
    for ids in ordered_map(
        lambda b: vocabulary.encode(tokenizer.split(b)), blocks, options.threads
    ):
        stream.extend(ids)
        np.add.at(counts, ids, 1)
    if counts[END] == counts.sum():
        raise source.empty_error()
    return Corpus(stream.array(), vocabulary, counts, tokenizer)


def _sentences_for(tokenizer: Tokenizer, source: Source, options: ReadOptions) -> Iterator[Block]:
    """New text may be wrapped, even if a model's first corpus was not."""
    is_wrapped = isinstance(options, CorpusOptions) and options.unit == "paragraph"
    return source.sentences(
        "paragraph" if is_wrapped else tokenizer.unit, tokenizer.keeps_text_whole
    )


def _encode(
    blocks: Iterable[Block],
    tokenizer: Tokenizer,
    seeds: list[str],
    on_disk: bool,
    threads: int | None,
) -> Corpus:
    """Ids in order of first appearance, after those of the seeds."""

    def number_block(piece: tuple[Block, bool]) -> tuple[Ids, Tokens, Ints, Ints]:
        block, goes_on = piece
        tokens = tokenizer.split(block).select(slice(-1 if goes_on else None))
        keys = keys_of(tokens)
        ids, firsts = TokenTable(min(len(keys) // 8, 1 << 20)).add(keys)
        return ids, tokens.select(firsts), keys[firsts], np.bincount(ids)

    table = TokenTable()
    seeded = Tokens.of(seeds)
    spellings = [seeded.select(table.add(keys_of(seeded))[1]).pack()]
    counts = np.zeros(table.size, np.int64)
    stream = MappedArray(np.int32) if on_disk else GrowingArray(np.int32, _LIKELY_TOKENS)
    stream.extend(np.array([END], np.int32))
    numbered = ordered_map(number_block, _cut_long_lines(blocks, tokenizer), threads)
    for ids, distinct, keys, block_counts in track(numbered, "Reading"):
        merged_ids, new = table.add(keys)
        spellings.append(distinct.select(new).pack())
        if table.size > len(counts):
            counts = np.pad(counts, (0, table.size))
        counts[merged_ids] += block_counts
        _translate(ids, merged_ids)
        stream.extend(ids)
    vocabulary = Vocabulary(b"".join(spellings))
    return Corpus(stream.array(), vocabulary, counts[: table.size], tokenizer)


def _cut_long_lines(blocks: Iterable[Block], tokenizer: Tokenizer) -> Iterator[tuple[Block, bool]]:
    """Blocks of a bounded size, each with whether its last sentence goes on in the next."""
    for block in blocks:
        text, start = block.text, 0
        while not block.is_token_lists and (
            space := _BETWEEN_WORDS.search(text, start + 4 * files.BLOCK_BYTES)
        ):
            yield Block(text[start : space.start()] + "\n"), True
            start = space.start() if tokenizer.keeps_text_whole else space.end()
        yield Block(text[start:], block.is_token_lists), False


@kernel
def _translate(ids: Ids, new_ids: Ids) -> None:
    for position in range(len(ids)):
        ids[position] = new_ids[ids[position]]
