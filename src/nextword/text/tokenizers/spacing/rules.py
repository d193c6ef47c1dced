"""Learned spacing, and how a model file stores it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from nextword.core.arrays import Array
from nextword.text.tokens import Tokens

INDENTATION = -1
"""The context of the gap at the start of any line."""
APOSTROPHES = 0x27 << 56
"""The exclusive or of this and a context is the key of a rule for apostrophes."""


@dataclass(frozen=True)
class Spacing:
    """A decision list. The most specific context that has a rule decides.

    A rule gives the gap before a token, or the apostrophes to write in it. With no rule, the gap
    is a space, except at the start of a line.
    """

    rules: dict[int, str]

    @classmethod
    def merged(cls, spacings: Iterable["Spacing | None"]) -> Self | None:
        """All the rules, or None if nothing was learned. In a conflict, the earlier one wins."""
        if not (learned := [each for each in spacings if each]):
            return None
        return cls({key: text for each in reversed(learned) for key, text in each.rules.items()})

    def to_arrays(self) -> dict[str, Array]:
        contexts = sorted(self.rules)
        texts = Tokens.of(map(self.rules.__getitem__, contexts))
        return {
            "spacing_contexts": np.array(contexts, np.int64),
            "spacing_texts": np.frombuffer(texts.data, np.uint8),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self | None:
        """Return None if the model has no spacing. Raise ValueError if it cannot be read."""
        if "spacing_contexts" not in arrays:
            return None
        contexts = arrays["spacing_contexts"].ravel().tolist()
        texts = arrays["spacing_texts"].tobytes().decode().split("\0")[:-1]
        return cls(dict(zip(contexts, texts, strict=True)))
