"""What the trainer needs from the task that it learns."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
from torch import Tensor, nn

from nextword.lm.scores import perplexity_of


class Validation(NamedTuple):
    loss: float
    accuracy: float | None = None
    """The share of correct predictions. If a task reports it, it decides the best weights."""
    train_loss: float | None = None
    """The same measure on some of the training data. The objective cannot be compared with `loss`,
    because it includes dropout, label smoothing or a sampled softmax."""

    def beats(self, other: "Validation") -> bool:
        ours, theirs = (-(self.accuracy or 0), self.loss), (-(other.accuracy or 0), other.loss)
        return math.isfinite(self.loss) and ours < theirs


class Task(ABC):
    """A training objective. A batch depends only on the step number, so that a run can resume."""

    unit: ClassVar[str] = "examples"
    """What the loss is averaged over."""
    network: nn.Module
    steps_per_epoch: int
    validation_cost: float
    """The cost of one validation, measured in training steps."""
    carried: list[Tensor]
    """The state that passes from step to step. Each rank changes its own rows in place."""

    @abstractmethod
    def loss(self, step: int, random: np.random.Generator) -> tuple[Tensor, int]:
        """This rank's part of the batch's mean loss, and the number of units in the whole batch."""

    @abstractmethod
    def validate(self) -> Validation: ...

    def describe(self, result: Validation) -> str:
        accuracy = "" if result.accuracy is None else f", accuracy {result.accuracy:.1%}"
        return f"validation {self._describe_loss(result.loss)}{accuracy}"

    def _describe_loss(self, loss: float) -> str:
        return f"loss {loss:.3f}"


class TokenTask(Task):
    """A task whose loss is the cross-entropy of a token, which is reported as a perplexity."""

    unit = "tokens"

    def _describe_loss(self, loss: float) -> str:
        return f"perplexity {perplexity_of(loss):.5g}"
