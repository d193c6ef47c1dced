"""The record of a run so far, which a checkpoint keeps."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class IntervalStats:
    """Statistics of the steps since the last validation."""

    steps: int = 0
    tokens: int = 0
    loss: float = 0.0
    norms: float = 0.0
    largest_norm: float = 0.0
    clipped: int = 0
    skipped: int = 0
    seconds: float = 0.0

    def add(self, tokens: int, loss: float, norm: float, was_clipped: bool) -> None:
        self.steps += 1
        self.tokens += tokens
        self.loss += loss * tokens
        self.norms += norm
        self.largest_norm = max(self.largest_norm, norm)
        self.clipped += was_clipped

    def summary(self) -> dict[str, Any]:
        steps = max(self.steps, 1)
        return {
            "loss": self.loss / self.tokens if self.steps else None,
            "gradient_norm": self.norms / steps,
            "largest_gradient_norm": self.largest_norm,
            "clipped": self.clipped / steps,
            "skipped": self.skipped,
            "tokens_per_second": round(self.speed()),
        }

    def speed(self) -> float:
        return self.tokens / max(self.seconds, 1e-6)


@dataclass
class Progress:
    step: int = 0
    skips_in_a_row: int = 0
    validations: int = 0
    best_loss: float | None = None
    best_accuracy: float | None = None
    best_step: int = 0
    lowest_batch_loss: float | None = None
    validation_seconds: float | None = None
    log: list[dict[str, Any]] = field(default_factory=list)
