"""The result of evaluating a classifier."""

from dataclasses import dataclass
from typing import Any

from nextword.display.terminal import Printable


@dataclass(frozen=True)
class Accuracy(Printable):
    accuracy: float
    texts: int
    confusion: dict[str, dict[str, int]]
    """For each true label, how often each label was predicted."""

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def __str__(self) -> str:
        rows = (
            f"\n  {label}: " + ", ".join(f"{given} {count:,}" for given, count in counts.items())
            for label, counts in self.confusion.items()
        )
        return f"accuracy {self.accuracy:.2%} on {self.texts:,} texts, taken for:{''.join(rows)}"
