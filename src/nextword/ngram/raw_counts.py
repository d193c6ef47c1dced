"""Raw n-gram counts, to look up, list and export."""

from collections.abc import Iterator
from typing import Unpack

import numpy as np

from nextword.core.arrays import Bytes, Ids, Ints
from nextword.core.errors import NextwordError
from nextword.core.options import require_count, takes
from nextword.core.parallel import ordered_map
from nextword.jit.decimals import put_integer
from nextword.jit.intrinsics import unsigned
from nextword.jit.kernels import kernel
from nextword.keywords import CountKeywords
from nextword.lm.sampling import largest
from nextword.ngram.estimate.counting import count_into_trie, in_trie_order
from nextword.ngram.formats.listing import Spellings, put_words, runs_of, words_of
from nextword.ngram.options import CountOptions
from nextword.ngram.trie.columns import ABSENT, PROB
from nextword.ngram.trie.count_codes import counts_of
from nextword.ngram.trie.packed import Trie
from nextword.records.source import Files, Lines, Source
from nextword.storage import files, outputs
from nextword.text.corpus.encoded import encode_corpus
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import END, START, Vocabulary

Ngram = tuple[str, ...]

_BYTES_FOR_A_COUNT = 16
_TAB, _LINE_FEED = b"\t\n"


class NgramCounts:
    """How often each n-gram occurs. One `<s>` opens each sentence, and one `</s>` ends it."""

    def __init__(self, tokenizer: Tokenizer, vocabulary: Vocabulary, trie: Trie) -> None:
        self.tokenizer, self.vocabulary, self._trie = tokenizer, vocabulary, trie
        self.order = trie.order

    def __getitem__(self, ngram: str | Ngram) -> int:
        """A string is tokenised. To ask about `<s>` or `</s>`, give a tuple of tokens."""
        tokens = self.tokenizer.tokenize(ngram) if isinstance(ngram, str) else ngram
        if not 1 <= len(tokens) <= self.order:
            raise NextwordError(
                f"{ngram!r} has {len(tokens)} tokens, but only n-grams of 1 to {self.order} were "
                "counted."
            )
        ids = self.vocabulary.encode(Tokens.of(tokens), missing=ABSENT)
        if ABSENT in ids:
            return 0
        node = ids[:1].astype(np.int64)
        for level in range(1, len(ids)):
            node = self._trie.find(level, node, ids[level : level + 1])
        return 0 if node[0] == ABSENT else int(self._counts(len(ids) - 1, node[0], node[0] + 1)[0])

    def __contains__(self, ngram: str | Ngram) -> bool:
        return self[ngram] > 0

    def __iter__(self) -> Iterator[tuple[Ngram, int]]:
        """Yield each n-gram and its count, the shortest first."""
        spellings = list(self.vocabulary)
        for level in range(self.order):
            for nodes in runs_of(self._trie, level):
                columns = words_of(self._trie, level, nodes).tolist()
                ngrams = zip(*(map(spellings.__getitem__, ids) for ids in columns), strict=True)
                counts = self._counts(level, nodes.start, nodes.stop).tolist()
                yield from (pair for pair in zip(ngrams, counts, strict=True) if pair[1])

    def most_common(self, top: int = 10, order: int | None = None) -> list[tuple[Ngram, int]]:
        """Return the most frequent n-grams of one order, by default the highest."""
        require_count("top", top)
        if order is not None and not 1 <= order <= self.order:
            raise NextwordError(f"The order must be from 1 to {self.order}, not {order}.")
        level = (order or self.order) - 1
        counts = self._counts(level, 0, self._trie.sizes[level])
        best = [node for node in largest(counts, top).tolist() if counts[node]]
        ids = (words_of(self._trie, level, slice(node, node + 1))[:, 0] for node in best)
        ngrams = (tuple(map(self.vocabulary.__getitem__, each)) for each in ids)
        return list(zip(ngrams, counts[best].tolist(), strict=True))

    def save(self, path: files.PathLike, *, threads: int | None = None) -> None:
        """Write SRILM's format: each line has an n-gram, a tab and its count."""
        outputs.write_to(path, self.text(threads))

    def text(self, threads: int | None = None) -> Iterator[memoryview]:
        """Yield the text that `save` writes, in chunks."""
        spellings = Spellings.of(self.vocabulary, self.tokenizer, "A file of counts")

        def lines(piece: tuple[int, slice]) -> memoryview:
            level, nodes = piece
            words = words_of(self._trie, level, nodes)
            counts = self._counts(level, nodes.start, nodes.stop)
            text = spellings.buffer_for(words, _BYTES_FOR_A_COUNT)
            return text[: _format(words, counts, *spellings, text)].data

        pieces = ((level, run) for level in range(self.order) for run in runs_of(self._trie, level))
        return ordered_map(lines, pieces, threads)

    def _counts(self, level: int, start: int, stop: int) -> Ints:
        return counts_of(self._trie.read(level, PROB, start, stop))


@takes(CountOptions)
def count_ngrams(
    corpus: Files | None = None, *, lines: Lines | None = None, **options: Unpack[CountKeywords]
) -> NgramCounts:
    """Count the n-grams of every order up to `order`. The input is as for `train_ngram`."""
    settings = CountOptions.from_keywords(options)
    source = Source(corpus, lines, settings)
    encoded = in_trie_order(encode_corpus(source, settings), settings.threads)
    trie = count_into_trie(encoded, settings.order, settings.threads).trie
    trie.write(0, PROB, START, trie.read(0, PROB, END, END + 1))
    return NgramCounts(encoded.tokenizer, encoded.vocabulary, trie)


@kernel
def _format(words: Ids, counts: Ints, spellings: bytes, offsets: Ints, text: Bytes) -> int:
    position = 0
    for line in range(len(counts)):
        if counts[line]:
            position = put_words(text, position, words, line, spellings, offsets)
            text[unsigned(position - 1)] = _TAB
            position = put_integer(text, position, counts[line]) + 1
            text[unsigned(position - 1)] = _LINE_FEED
    return position
