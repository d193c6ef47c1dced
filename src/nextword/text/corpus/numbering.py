"""Numbering a corpus's tokens in order of first appearance.

Blocks of text are tokenised in parallel, each with local ids. Their distinct tokens are then
merged in block order, so the final ids do not depend on how the text was divided.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from nextword.core.arrays import Ids, Ints
from nextword.core.parallel import ordered_map
from nextword.jit.kernels import kernel
from nextword.records.source import Block
from nextword.storage import files
from nextword.text.hash_table import TokenTable, keys_of
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.spacing.sample import LineSample, SampledLines
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import SPECIAL_TOKENS, Vocabulary

_BETWEEN_WORDS = re.compile(r" (?<=\w )(?=\w)")


class Numbering:
    """Assigns ids: first to the special tokens, then to `fixed`, `listed` and new tokens."""

    def __init__(self, fixed: Iterable[str] = (), listed: list[str] | None = None) -> None:
        self._table, self._counts = TokenTable(), np.zeros(0, np.int64)
        self._packed = bytearray()
        self.fixed = self._reserve([*SPECIAL_TOKENS, *fixed])
        self.list_end = None if listed is None else self._reserve(listed)

    def __len__(self) -> int:
        return self._table.size

    @property
    def token_bytes(self) -> int:
        return len(self._packed)

    def read(
        self,
        blocks: Iterable[Block],
        tokenizer: Tokenizer,
        threads: int | None,
        sample: LineSample | None = None,
    ) -> Iterator[Ids]:
        """Yield the ids of each block, and offer its lines to the sample, if there is one."""

        def number(piece: tuple[Block, bool]) -> tuple[Ids, Tokens, Ints, Ints, SampledLines]:
            block, continues = piece
            tokens = tokenizer.split(block).select(slice(-1 if continues else None))
            keys = keys_of(tokens)
            ids, firsts = TokenTable(min(len(keys) // 8, 1 << 20)).add(keys)
            lines: SampledLines = {}
            if sample and not block.is_token_lists:
                lines = sample.candidates(block.text, tokens.data)
            return ids, tokens.select(firsts), keys[firsts], np.bincount(ids), lines

        pieces = _cut_long_lines(blocks, tokenizer)
        for ids, distinct, keys, counts, lines in ordered_map(number, pieces, threads):
            if sample:
                sample.add(lines)
            translate(ids, self.merge(distinct, keys, counts))
            yield ids

    def merge(self, distinct: Tokens, keys: Ints, counts: Ints | int) -> Ids:
        """Add the distinct tokens and counts of more text, and return the ids of those tokens."""
        ids, new = self._table.add(keys)
        self._packed += distinct.select(new).pack()
        if len(self) > len(self._counts):
            self._counts = np.pad(self._counts, (0, len(self) // 2 + len(new)))
        self._counts[ids] += counts
        return ids

    @property
    def counts(self) -> Ints:
        return self._counts[: len(self)]

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(bytes(self._packed))

    def finish(self) -> tuple[Vocabulary, Ints]:
        """Return the tokens and their counts, and free the hash table, which is larger."""
        counts, self._table = self.counts, TokenTable()
        packed, self._packed = bytes(self._packed), bytearray()
        return Vocabulary(packed), counts

    def _reserve(self, strings: list[str]) -> int:
        tokens = Tokens.of(strings)
        self.merge(tokens, keys_of(tokens), 0)
        return len(self)


def _cut_long_lines(blocks: Iterable[Block], tokenizer: Tokenizer) -> Iterator[tuple[Block, bool]]:
    """Yield blocks of bounded size, each with whether its last sentence continues in the next.

    Where a line is cut depends only on that line, and not on the block that it came in.
    """
    for block in blocks:
        text, start = block.text, 0
        while not block.is_token_lists and (
            space := _BETWEEN_WORDS.search(text, start + 4 * files.BLOCK_BYTES)
        ):
            if line_start := text.rfind("\n", start, space.start()) + 1:
                yield Block(text[start:line_start]), False
                start = line_start
            else:
                yield Block(text[start : space.start()] + "\n"), True
                start = space.start() if tokenizer.is_character_level else space.end()
        yield Block(text[start:], block.is_token_lists), False


@kernel
def translate(ids: Ids, new_ids: Ids) -> None:
    for position in range(len(ids)):
        ids[position] = new_ids[ids[position]]
