"""Attention weights, labelled with text that a person can read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nextword.core.arrays import Floats
from nextword.display.html import heat_map
from nextword.neural.seq2seq.copying.masking import MaskedSource
from nextword.text.tokenizers.subword import SPACE_MARK, texts_of_pieces


@dataclass(frozen=True)
class Alignment:
    """`weights[t, s]` is how much attention target token `t` paid to source token `s`.

    With subwords, ▁ starts each word, and the bytes of a character count as one token.
    """

    source: list[str]
    target: list[str]
    weights: Floats

    @classmethod
    def of_pieces(
        cls, source: list[str], target: list[str], weights: Floats, masked: MaskedSource
    ) -> Self:
        """Join the subword pieces that mean nothing by themselves to their neighbours."""
        shown = {at: masked.hidden.get(at, "") for at in masked.copies}
        (columns, lefts), (rows, tops) = _labels(source, shown), _labels(target, masked.copies)
        sums = np.add.reduceat(np.add.reduceat(weights, lefts, 1), tops, 0)
        return cls(columns, rows, sums / np.diff([*tops, len(target)]).astype(sums.dtype)[:, None])

    def _repr_html_(self) -> str:
        return heat_map(self.source, self.target, self.weights)


def _labels(pieces: list[str], copies: dict[str, str]) -> tuple[list[str], list[int]]:
    """The labels, and the index of each one's first piece. The last piece is the end token."""
    labels: list[str] = []
    firsts: list[int] = []
    text_before = ""
    for index, text in enumerate(texts_of_pieces(pieces[:-1])):
        label = copies.get(text, text.replace(" ", SPACE_MARK))
        is_unfinished = bool(labels) and (not text_before or labels[-1] == SPACE_MARK)
        if labels and (is_unfinished or (text and not label)):
            labels[-1] += label
        else:
            labels.append(label)
            firsts.append(index)
        text_before = text
    return [*labels, pieces[-1]], [*firsts, len(pieces) - 1]
