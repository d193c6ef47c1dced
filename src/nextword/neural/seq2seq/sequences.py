"""Texts as sequences of ids, and back. Inside a text, `<s>` starts a new line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from nextword.core.arrays import Array, Ids, Ints, offsets_of
from nextword.core.parallel import slices
from nextword.neural.seq2seq.copying.masking import MaskedSource, Masker
from nextword.neural.seq2seq.copying.spans import has_letters
from nextword.neural.seq2seq.options import PLACEHOLDERS
from nextword.records.source import record_block
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import END, START, Vocabulary

LINE_BREAK = START
_TEXTS_PER_BLOCK = 4096
_LEAST_WORDS = 0.75


@dataclass(frozen=True)
class Sequences:
    """Sequences of ids, concatenated in one array. Each ends with `END`."""

    ids: Ids

    @classmethod
    def of(cls, sequences: Sequence[Array | Sequence[int]]) -> Self:
        """Concatenate sequences, and add an `END` to each."""
        parts = [part for sequence in sequences for part in (sequence, [END])]
        return cls(np.concatenate([[], *parts]).astype(np.int32))

    @cached_property
    def offsets(self) -> Ints:
        return np.concatenate([[0], np.flatnonzero(self.ids == END) + 1])

    @cached_property
    def lengths(self) -> Ints:
        """The lengths, including the `END`."""
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> Ids:
        """One sequence, without its `END`."""
        return self.ids[self.offsets[index] : self.offsets[index + 1] - 1]

    def select(self, which: Array) -> "Sequences":
        starts, lengths = self.offsets[:-1][which], self.lengths[which]
        shifts = np.repeat(starts - offsets_of(lengths)[:-1], lengths)
        return Sequences(self.ids[shifts + np.arange(len(shifts))])

    def padded(self, which: Array) -> tuple[Ints, Ints]:
        """The chosen sequences as [steps, batch], padded with `END`, and their lengths."""
        lengths = self.lengths[which]
        steps = np.minimum(np.arange(lengths.max())[:, None], lengths - 1)
        return self.ids[self.offsets[which] + steps].astype(np.int64), lengths


def batches_by_length(order: Ints, lengths: Ints, size: int, most_tokens: int) -> Iterator[slice]:
    """Cut `order` into batches of `size`, or fewer where padded ones would exceed `most_tokens`."""
    start = 0
    while start < len(order):
        count = size
        while count > 1 and count * lengths[order[start : start + count]].max() > most_tokens:
            count //= 2
        yield slice(start, start + count)
        start += count


def tidied(source: str) -> str:
    """The source without the differences that should not change its translation."""
    text = source.replace("\xa0", " ")
    return text if "\n" in text else text.strip()


@dataclass(frozen=True)
class Codec:
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    masker: Masker = field(default_factory=Masker)

    def encode(self, texts: list[str]) -> Sequences:
        parts = [np.empty(0, np.int32)]
        for part in slices(len(texts), _TEXTS_PER_BLOCK):
            block = record_block(texts[part], "line", keep_blank=True)
            ids = self.vocabulary.encode(self.tokenizer.split(block, keep_blank=True))
            if block.record_sizes:
                line_ends = np.flatnonzero(ids == END)
                ids[np.delete(line_ends, np.cumsum(block.record_sizes) - 1)] = LINE_BREAK
            parts.append(ids)
        return Sequences(np.concatenate(parts))

    def encode_pairs(self, sources: list[str], targets: list[str]) -> "Examples":
        """Encode both sides, with placeholders for what may be copied."""
        masked = [self.masker.mask(tidied(source)) for source in sources]
        masked_targets = list(map(MaskedSource.mask_target, masked, targets))
        return Examples(self.encode([each.text for each in masked]), self.encode(masked_targets))

    @cached_property
    def placeholder_ids(self) -> Ids:
        return self.vocabulary.encode(Tokens.of(PLACEHOLDERS * self.masker.rules.has_placeholders))

    @cached_property
    def spellings(self) -> list[str]:
        spellings = list(self.vocabulary)
        spellings[LINE_BREAK] = "\n"
        return spellings

    @cached_property
    def is_foreign(self) -> Array:
        """Which ids stand for what the tokenizer never saw: `<unk>`, and bytes."""
        return np.array([token.startswith(("<unk>", "<0x")) for token in self.spellings])

    def has_mostly_words(self) -> bool:
        """Whether the tokens are words or pieces of words, and not numbers or characters."""
        own = compress(self.spellings, ~self.is_foreign)
        share = np.mean(list(map(has_letters, own)))
        return bool(share >= _LEAST_WORDS) and not self.tokenizer.is_character_level

    def decode(self, ids: Sequence[int]) -> str:
        lines: list[list[str]] = [[]]
        for token in ids:
            if token == LINE_BREAK:
                lines.append([])
            else:
                lines[-1].append(self.spellings[token])
        return "\n".join("".join(self.tokenizer.render(line)) for line in lines)


class Examples(NamedTuple):
    sources: Sequences
    targets: Sequences

    def followed_by(self, other: "Examples") -> "Examples":
        sides = zip(self, other, strict=True)
        return Examples(*(Sequences(np.concatenate([a.ids, b.ids])) for a, b in sides))

    def renumbered(self, new_ids: Ids) -> "Examples":
        return Examples(*(Sequences(new_ids[side.ids]) for side in self))
