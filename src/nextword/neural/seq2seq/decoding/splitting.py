"""Cutting source texts into the parts that the network translates one at a time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Ids
from nextword.core.progress import log
from nextword.neural.seq2seq.copying.glossary import Glossary
from nextword.neural.seq2seq.copying.masking import MaskedSource
from nextword.neural.seq2seq.copying.spans import has_letters
from nextword.neural.seq2seq.decoding.search import Quotas
from nextword.neural.seq2seq.lengths import LengthLimits
from nextword.neural.seq2seq.options import MOST_TOKENS, PLACEHOLDERS
from nextword.neural.seq2seq.sequences import Codec, tidied
from nextword.records.sentences import sentences_in

_NUMBERS = re.compile(r"\d+")


class SourcePart(NamedTuple):
    line: int
    ids: Ids
    masked: MaskedSource
    """The whole sentence or text. If it is very long, several parts share it."""


@dataclass(frozen=True)
class SourceSplitter:
    codec: Codec
    lengths: LengthLimits
    by_sentence: bool
    glossary: Glossary | None

    def split(self, texts: list[str], lines: Sequence[int]) -> list[list[SourcePart | str]]:
        """Each text's parts, in order. A string has nothing to translate, and is to be kept."""
        sentences = list(map(self._sentences, texts))
        self._warn_if_foreign(list(chain.from_iterable(sentences)))
        masked = [list(map(self._masked, group)) for group in sentences]
        flat = [each.text for each in chain.from_iterable(masked) if not isinstance(each, str)]
        encoded = map(self.codec.encode(flat).__getitem__, range(len(flat)))
        groups: list[list[SourcePart | str]] = [[] for _ in texts]
        for line, group, parts in zip(lines, masked, groups, strict=True):
            for each in group:
                parts += [each] if isinstance(each, str) else self._cut(line, next(encoded), each)
        return groups

    def quotas(self, parts: list[SourcePart]) -> Quotas:
        """A translation has each required placeholder as often as its source, and no stray one."""
        tokens = self.codec.placeholder_ids
        counts = np.zeros((len(parts), len(tokens)), np.int64)
        is_required = np.zeros(counts.shape, bool)
        for row, (_, ids, masked) in enumerate(parts):
            if masked.placeholders:
                counts[row] = (ids[:, None] == tokens).sum(0)
                required = masked.required[: len(PLACEHOLDERS)]
                is_required[row] = [masked.copies.get(each) in required for each in PLACEHOLDERS]
        # A reply or a program may repeat a name that its source has once.
        most = np.where(is_required | self.by_sentence, counts, MOST_TOKENS * counts)
        return Quotas(tokens, counts * is_required, most)

    def _sentences(self, text: str) -> list[str]:
        if not text.strip():
            return []
        if not self.by_sentence:
            return [tidied(text)]
        if not has_letters(text):
            return [text]
        sentences = chain.from_iterable(map(sentences_in, tidied(text).splitlines()))
        return list(filter(None, map(str.strip, sentences)))

    def _masked(self, sentence: str) -> MaskedSource | str:
        masked = self.codec.masker.mask(sentence, self.glossary)
        if not self.by_sentence or has_letters(masked.text):
            return masked
        has_terms = any(text != masked.copies[at] for at, text in masked.hidden.items())
        has_numbers = self.codec.masker.rewrites_numbers and any(map(str.isdecimal, masked.text))
        return masked if has_terms or has_numbers else sentence

    def _cut(self, line: int, ids: Ids, masked: MaskedSource) -> list[SourcePart]:
        pieces = list(self.lengths.pieces(ids, self.codec.spellings))
        if len(pieces) > 1:
            log.warning(
                f"Line {line:,} has {'a sentence of ' * self.by_sentence}{len(ids):,} tokens, far "
                f"more than this model learned from, so it is translated in {len(pieces):,} pieces."
            )
        return [SourcePart(line, piece, masked) for piece in pieces]

    def _warn_if_foreign(self, sentences: list[str]) -> None:
        # A corpus with few numbers may have no pieces for the digits.
        ids = self.codec.encode([_NUMBERS.sub("", s) for s in sentences if has_letters(s)]).ids
        if 2 * self.codec.is_foreign[ids].sum() > len(ids):
            log.warning("Most of this text is unknown to the model. Check its language.")
