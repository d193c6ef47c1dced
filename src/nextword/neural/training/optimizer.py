"""Updating the weights: AdamW or plain SGD, with clipping by norm."""

import math

import torch
from torch import Tensor, nn

from nextword.neural.layers.basic import Embeddings
from nextword.neural.torch_internals import adamw_step
from nextword.neural.training.ranks import RankGroup

_BETAS, _EPSILON = (0.9, 0.99), 1e-8
_ROW_BETA = 0.999  # A row rarely has a gradient, so its second moment decays more slowly.
_STEPS_PER_DECAY = 16  # The embeddings' weight decay is accumulated, and applied this often.


class Optimizer:
    """An optimiser that updates only the embedding rows that a step used.

    Embeddings have no momentum, and one second moment per row. That is Adam's scaling for rare
    words, at a cost that does not grow with the vocabulary.
    """

    def __init__(
        self, network: nn.Module, rule: str, weight_decay: float, clip: float, ranks: RankGroup
    ) -> None:
        self._ranks = ranks
        self._is_adaptive, self._weight_decay, self._clip = rule == "adamw", weight_decay, clip
        self._weights: list[Tensor] = [
            weight for weight in network.parameters() if weight.requires_grad
        ]
        self._tables = [module for module in network.modules() if isinstance(module, Embeddings)]
        self._means = [torch.zeros_like(weight) for weight in self._weights]
        self._squares = [torch.zeros_like(weight) for weight in self._weights]
        self._row_squares = [table.weight.new_zeros(len(table.weight)) for table in self._tables]
        self._step_count = self._weights[0].new_zeros((), dtype=torch.float32)
        self._clock = torch.zeros(2, dtype=torch.float64)  # [steps taken, pending decay]

    def state(self) -> dict[str, Tensor]:
        """The optimiser's state. Copying into these tensors restores it."""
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
        """Update the weights, and return the loss and the gradient's norm, over all ranks.

        If either is not finite, the norm is NaN and nothing changes.
        """
        loss.backward()
        dense = list(map(_pop_gradient, self._weights))
        sparse = [table.pop_gradient() for table in self._tables]
        gradients = dense + [gradient for _, gradient in filter(None, sparse)]
        # The rows are not parameters, so DistributedDataParallel does not average them.
        self._ranks.average([loss := loss.detach(), *gradients[len(dense) :]])
        norm = float(torch.nn.utils.get_total_norm(gradients, foreach=loss.is_cpu or None))
        if not math.isfinite(norm + (value := float(loss))):
            return value, math.nan
        if self.clips(norm):
            for gradient in gradients:
                gradient *= self._clip / norm
        self._clock += torch.tensor([1, rate * self._weight_decay], dtype=torch.float64)
        steps = int(self._clock[0])
        self._move_weights([gradient.contiguous() for gradient in dense], rate, steps)
        for table, squares, taken in zip(self._tables, self._row_squares, sparse, strict=True):
            squares *= _ROW_BETA
            if taken is None:
                continue
            rows, gradient = taken
            if self._is_adaptive:
                squares[rows] += (1 - _ROW_BETA) * gradient.square().mean(1)
                typical = (squares[rows, None] / (1 - _ROW_BETA**steps)).sqrt()
                gradient *= table.relative_rate / (typical + _EPSILON)
            table.weight.index_add_(0, rows, gradient.mul_(-rate))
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
        adamw_step(
            self._weights,
            gradients,
            self._means,
            self._squares,
            self._step_count.fill_(steps),
            lr=rate,
            beta1=_BETAS[0],
            beta2=_BETAS[1],
            weight_decay=self._weight_decay,
            eps=_EPSILON,
        )


def _pop_gradient(weight: Tensor) -> Tensor:
    gradient, weight.grad = weight.grad, None
    return torch.zeros_like(weight) if gradient is None else gradient
