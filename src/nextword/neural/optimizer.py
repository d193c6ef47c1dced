"""Updating the weights: AdamW or plain SGD, with clipping by norm."""

import math
from typing import cast

import torch
from torch import Tensor, nn

from nextword.neural.layers import Embeddings
from nextword.neural.team import Team

_BETAS, _EPSILON = (0.9, 0.99), 1e-8
_ROW_BETA = 0.999  # a row's gradient is rare, so its second moment needs a longer memory
_STEPS_PER_DECAY = 16  # embeddings decay all at once, now and then


class Optimizer:
    """Embeddings move only in the rows that a step took.

    They have no momentum, and one second moment for each row. That is Adam's scaling for rare
    words, at a cost that does not grow with the vocabulary.
    """

    def __init__(
        self, network: nn.Module, rule: str, weight_decay: float, clip: float, team: Team
    ) -> None:
        self._team = team
        self._is_adaptive, self._weight_decay, self._clip = rule == "adamw", weight_decay, clip
        self._weights: list[Tensor] = [
            weight for weight in network.parameters() if weight.requires_grad
        ]
        self._tables = [module for module in network.modules() if isinstance(module, Embeddings)]
        self._means = [torch.zeros_like(weight) for weight in self._weights]
        self._squares = [torch.zeros_like(weight) for weight in self._weights]
        self._row_squares = [table.weight.new_zeros(len(table.weight)) for table in self._tables]
        self._step_count = self._weights[0].new_zeros((), dtype=torch.float32)
        self._clock = torch.zeros(2, dtype=torch.float64)  # steps taken, and decay that is owed

    def state(self) -> dict[str, Tensor]:
        """All that it remembers. Copying into these tensors restores it."""
        groups = {"means": self._means, "squares": self._squares, "rows": self._row_squares}
        return {"clock": self._clock} | {
            f"{name}.{index}": tensor
            for name, group in groups.items()
            for index, tensor in enumerate(group)
        }

    def clips(self, norm: float) -> bool:
        return 0 < self._clip < norm

    @torch.no_grad()
    def step(self, loss: Tensor, rate: float) -> tuple[float, float]:
        """Descend, and return the loss and the gradient's norm, over all ranks.

        If either is not finite, the norm is NaN and nothing changes.
        """
        taken = [table.taken for table in self._tables if table.taken]
        loss.backward()
        gradients = list(map(_take_gradient, [*self._weights, *(values for _, values in taken)]))
        # The rows are no parameters, so DistributedDataParallel does not see to them.
        self._team.average([loss := loss.detach(), *gradients[len(self._weights) :]])
        norm = float(torch.nn.utils.get_total_norm(gradients, foreach=loss.is_cpu or None))
        if not math.isfinite(norm + (value := float(loss))):
            return value, math.nan
        if self.clips(norm):
            for gradient in gradients:
                gradient *= self._clip / norm
        self._clock += torch.tensor([1, rate * self._weight_decay], dtype=torch.float64)
        steps = int(self._clock[0])
        self._move_weights([g.contiguous() for g in gradients[: len(self._weights)]], rate, steps)
        for table, squares, (rows, _), gradient in zip(
            self._tables, self._row_squares, taken, gradients[len(self._weights) :], strict=True
        ):
            if self._is_adaptive:
                squares *= _ROW_BETA
                squares[rows] += (1 - _ROW_BETA) * gradient.square().mean(1)
                typical = (squares[rows, None] / (1 - _ROW_BETA**steps)).sqrt()
                gradient *= table.relative_rate / (typical + _EPSILON)
            table.weight.index_add_(0, rows, gradient.mul_(-rate))
            table.taken = None
        if steps % _STEPS_PER_DECAY == 0:
            for table in self._tables:
                table.weight.mul_(math.exp(-self._clock[1]))
            self._clock[1] = 0
        return value, norm

    def _move_weights(self, gradients: list[Tensor], rate: float, steps: int) -> None:
        if not self._is_adaptive:
            for weight, gradient in zip(self._weights, gradients, strict=True):
                weight.mul_(1 - rate * self._weight_decay).sub_(gradient, alpha=rate)
            return
        # The fused operation itself: torch.optim would first spend a second importing a compiler.
        torch._fused_adamw_(
            self._weights,
            gradients,
            self._means,
            self._squares,
            [],
            [self._step_count.fill_(steps)] * len(gradients),
            lr=rate,
            beta1=_BETAS[0],
            beta2=_BETAS[1],
            weight_decay=self._weight_decay,
            eps=_EPSILON,
            amsgrad=False,
            maximize=False,
        )


def _take_gradient(tensor: Tensor) -> Tensor:
    gradient, tensor.grad = tensor.grad, None
    return cast(Tensor, gradient)
