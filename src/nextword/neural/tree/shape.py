"""The sizes and choices that define a recursive network."""

from dataclasses import dataclass
from typing import Literal

from nextword.neural.shape import NetworkShape


@dataclass(frozen=True, kw_only=True)
class TreeShape(NetworkShape):
    cell: Literal["lstm", "plain"]
    hidden: int
    classes: int
    pretrained: int | None = None
    """The size of the given word vectors, which are not trained further."""

    @property
    def gates(self) -> int:
        return 5 if self.cell == "lstm" else 1

    def weights(self, tokens: int) -> int:
        return 2 * self.gates * self.hidden**2 + tokens * (self.hidden + (self.pretrained or 0))

    def __str__(self) -> str:
        name = "Tree-LSTM" if self.cell == "lstm" else "recursive network"
        return f"{name} of {self.hidden}, {self.classes} labels"
