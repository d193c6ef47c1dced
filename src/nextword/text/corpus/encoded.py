"""The encoded corpus: a whole text as one flat array of ids.

The special tokens come first, then the words by decreasing frequency. `END` closes every sentence.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nextword.core.arrays import Ids, Ints
from nextword.core.parallel import for_each, ordered_map, slices
from nextword.core.progress import track
from nextword.records.options import ReadOptions
from nextword.records.source import Block, Source
from nextword.storage.growing import GrowingArray, release_pages
from nextword.storage.modelfile import array_checksum
from nextword.text.corpus.numbering import Numbering, translate
from nextword.text.corpus.phrases import join_phrases
from nextword.text.corpus.selection import chosen_words, word_list
from nextword.text.options import CorpusOptions, PhraseOptions
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.fitting import new_tokenizer, spacing_sample, with_spacing
from nextword.text.tokenizers.spacing.sample import LineSample
from nextword.text.vocabulary import END, SPECIAL_TOKENS, UNKNOWN, Vocabulary

_SPECIALS = len(SPECIAL_TOKENS)
_LIKELY_TOKENS = 1 << 25


@dataclass(frozen=True)
class Corpus:
    stream: Ids  # It holds an `END`, and then every sentence's ids, each followed by `END`.
    vocabulary: Vocabulary
    counts: Ints
    tokenizer: Tokenizer

    def summary(self) -> dict[str, Any]:
        return {
            "sentences": int(self.counts[END]),
            "tokens": int(self.counts.sum()),
            "unknown": int(self.counts[UNKNOWN]),
        }

    def identity(self) -> dict[str, Any]:
        """What a checkpoint keeps, to tell whether a later run has the same text."""
        checksum = array_checksum(self.stream) + array_checksum(self.vocabulary.to_array())
        return {**self.tokenizer.settings(), "the corpus checksum": checksum}

    def without_unseen(self) -> "Corpus":
        """The corpus without the --vocab words that never occur, which have the last ids."""
        size = _SPECIALS + np.count_nonzero(self.counts[_SPECIALS:])
        vocabulary = self.vocabulary.select(np.arange(size))
        return Corpus(self.stream, vocabulary, self.counts[:size], self.tokenizer)

    def renumbered(self, kept: Ints, threads: int | None) -> "Corpus":
        """Give token `kept[i]` the id `i`, and make all others unknown. It rewrites the stream."""
        new_ids = np.full(len(self.vocabulary), UNKNOWN, np.int32)
        new_ids[kept] = np.arange(len(kept))

        def renumber(part: slice) -> None:
            translate(self.stream[part], new_ids)
            release_pages(self.stream)

        for_each(renumber, slices(len(self.stream), 1 << 20), threads)
        counts = np.zeros(len(kept), np.int64)
        np.add.at(counts, new_ids, self.counts)
        return Corpus(self.stream, self.vocabulary.select(kept), counts, self.tokenizer)


@dataclass(frozen=True)
class CorpusLimits:
    """How much of a corpus may be held in memory."""

    id_bytes: float = math.inf  # Above this, the ids are mapped from a temporary file in `folder`.
    folder: Path | None = None
    check_words: Callable[[int, int], None] = lambda words, word_bytes: None
    """It is called with the vocabulary's size in words and bytes as it grows, and may raise."""


IN_MEMORY, ON_DISK = CorpusLimits(), CorpusLimits(id_bytes=0)


def encode_corpus(
    source: Source,
    options: CorpusOptions,
    known: tuple[Tokenizer, Vocabulary] | None = None,
    limits: CorpusLimits = IN_MEMORY,
) -> Corpus:
    """Read a corpus once, fitting the tokenizer and the vocabulary to it.

    The tokenizer of a `known` model is used as it is, and its tokens keep their order, ahead of
    any new ones.
    """
    with contextlib.ExitStack() as stack:
        if known:
            tokenizer, blocks = known[0], sentences_for(known[0], source, options)
        else:
            tokenizer, blocks = new_tokenizer(source, options, stack, limits.folder)
        numbering = Numbering(known[1] if known else (), word_list(options, tokenizer))
        stream = GrowingArray(np.int32, _LIKELY_TOKENS, limits.id_bytes, limits.folder)
        stream.extend(np.array([END], np.int32))
        sample = spacing_sample(tokenizer, options)
        for ids in track(numbering.read(blocks, tokenizer, options.threads, sample), "Reading"):
            limits.check_words(len(numbering), numbering.token_bytes)
            stream.extend(ids)
    text = stream.array()
    if isinstance(options, PhraseOptions) and options.phrases and not known:
        text, tokenizer = join_phrases(text, numbering, tokenizer, options)
    return chosen_corpus(text, numbering, tokenizer, sample, source, options)


def chosen_corpus(
    stream: Ids,
    numbering: Numbering,
    tokenizer: Tokenizer,
    sample: LineSample | None,
    source: Source,
    options: CorpusOptions,
) -> Corpus:
    """Choose the vocabulary that the options ask for, renumber the stream, and learn spacing."""
    vocabulary, counts = numbering.finish()
    if counts[END] == counts.sum():
        raise source.empty_error()
    chosen = chosen_words(counts, numbering.fixed, numbering.list_end, options)
    tokenizer = with_spacing(tokenizer, sample, int(counts.sum()))
    return Corpus(stream, vocabulary, counts, tokenizer).renumbered(chosen, options.threads)


def encode_known(
    source: Source, tokenizer: Tokenizer, vocabulary: Vocabulary, options: ReadOptions
) -> Corpus:
    """Encode a text with an existing vocabulary. The ids are mapped from a temporary file."""
    stream, counts = GrowingArray(np.int32, max_bytes=0), np.zeros(len(vocabulary), np.int64)
    stream.extend(np.array([END]))
    blocks = sentences_for(tokenizer, source, options)
    for ids in ordered_map(
        lambda b: vocabulary.encode(tokenizer.split(b)), blocks, options.threads
    ):
        stream.extend(ids)
        np.add.at(counts, ids, 1)
    if counts[END] == counts.sum():
        raise source.empty_error()
    return Corpus(stream.array(), vocabulary, counts, tokenizer)


def sentences_for(tokenizer: Tokenizer, source: Source, options: ReadOptions) -> Iterator[Block]:
    """Read blocks of sentences. New text may be laid out differently from the training text."""
    unit = options.unit if isinstance(options, CorpusOptions) else "line"
    return source.sentences(tokenizer.unit if unit == "line" else unit, tokenizer.keeps_blank_lines)
