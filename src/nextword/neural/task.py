"""What the trainer needs from the task that it learns."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np
from torch import Tensor, nn

from nextword.core.model import Model
from nextword.lm.scores import perplexity_of
from nextword.neural.weights import Weights


class Validation(NamedTuple):
    loss: float
    accuracy: float | None = None
    """The share of tokens predicted right. If a task gives it, it chooses the best weights."""

    def beats(self, other: "Validation") -> bool:
        ours, theirs = (-(self.accuracy or 0), self.loss), (-(other.accuracy or 0), other.loss)
        return math.isfinite(self.loss) and ours < theirs

    def __str__(self) -> str:
        accuracy = "" if self.accuracy is None else f", accuracy {self.accuracy:.1%}"
        return f"validation perplexity {perplexity_of(self.loss):.5g}{accuracy}"


class Task(Protocol):
    """What to learn. A step's batch depends only on its number, so that a run can resume."""

    steps_per_epoch: int
    validation_cost: float
    """In training steps."""
    carried: list[Tensor]
    """State that passes from step to step, changed in place. A rank keeps up only its own rows."""

    @property
    def network(self) -> nn.Module: ...

    def loss(self, step: int, random: np.random.Generator) -> tuple[Tensor, int]:
        """The mean loss of a batch, once it is averaged over the ranks; and the batch's tokens."""

    def validate(self) -> Validation: ...

    def model(self, weights: Weights, history: dict[str, Any]) -> Model: ...
