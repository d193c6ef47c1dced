"""Small parts that the networks share. Each computes in the precision of its input."""

import functools

import torch
from torch import Tensor, nn
from torch.nn import functional

from nextword.neural.torch_internals import has_onednn_linear, onednn_linear

State = list[Tensor]
"""What a network carries from one token to the next. Each tensor's first axis is the batch."""

ACTIVATIONS = {"tanh": torch.tanh, "sigmoid": torch.sigmoid, "relu": torch.relu}

LARGEST_ALPHABET = 2000
"""Word dropout is off for vocabularies up to this size, such as characters."""

_HAS_ONEDNN = has_onednn_linear()
# oneDNN compiles code for each shape, so it helps only with this many inputs or weights.
_MANY_INPUTS, _MANY_WEIGHTS = 1 << 14, 1 << 19
_MASK_SHIFTS = 1 << 16


def uses_onednn(inputs: Tensor, weight: Tensor | None = None) -> bool:
    """Whether to use oneDNN. PyTorch's default for float32 products, MKL, is slow on AMD."""
    is_plain = inputs.is_cpu and inputs.dtype == torch.float32 and not torch.is_grad_enabled()
    if not (is_plain and _HAS_ONEDNN) or torch.compiler.is_exporting():
        return False
    return inputs.numel() >= _MANY_INPUTS or (
        weight is not None and weight.numel() >= _MANY_WEIGHTS
    )


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if uses_onednn(inputs, weight):
        return onednn_linear(inputs, weight, bias)
    bias = None if bias is None else bias.to(inputs.dtype)
    return functional.linear(inputs, weight.to(inputs.dtype), bias)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class LayerNorm(nn.LayerNorm):
    def __init__(self, size: int) -> None:
        super().__init__(size, elementwise_affine=False)  # A linear layer always follows.


class Embeddings(nn.Module):
    """An embedding table. A training step copies out only the rows that it needs.

    The optimiser gets their gradient here, so a step's cost does not depend on the vocabulary.
    """

    def __init__(self, tokens: int, size: int, relative_rate: float = 2.2) -> None:
        super().__init__()
        self.relative_rate = relative_rate  # They learn best at a higher rate than other weights.
        self.weight = nn.Parameter(torch.empty(tokens, size).normal_(0, 0.1), requires_grad=False)
        self._taken: list[tuple[Tensor, Tensor]] = []

    def take(self, rows: Tensor) -> Tensor:
        """Copy out these distinct rows, as a tensor that receives their gradient."""
        values = self.weight.index_select(0, rows).requires_grad_()
        self._taken.append((rows, values))
        return values

    def pop_gradient(self) -> tuple[Tensor, Tensor] | None:
        """The distinct rows that were taken since the last call, and their summed gradients."""
        taken = [(rows, values.grad) for rows, values in self._taken if values.grad is not None]
        self._taken = []
        if len(taken) < 2:
            return taken[0] if taken else None
        all_rows, gradients = map(torch.cat, zip(*taken, strict=True))
        rows, places = all_rows.unique(return_inverse=True)
        return rows, torch.zeros_like(gradients[: len(rows)]).index_add_(0, places, gradients)


def drop_units(sequence: Tensor, share: float) -> Tensor:
    """Dropout with one mask for all the steps of a sequence (Gal and Ghahramani 2016)."""
    if not share:
        return sequence
    return sequence * functional.dropout(torch.ones_like(sequence[0]), share)


def drop(values: Tensor, share: float) -> Tensor:
    """Element-wise dropout. A random slice of one long mask is much cheaper than a new mask."""
    if not share:
        return values
    size = 1 << (values.numel() + _MASK_SHIFTS).bit_length()
    shift = int(torch.randint(_MASK_SHIFTS, ()))
    masks = _long_mask(size, share, values.dtype, values.device)
    return values * masks[shift : shift + values.numel()].view(values.shape)


@functools.lru_cache(8)
def _long_mask(size: int, share: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    is_kept = torch.rand(size, generator=torch.Generator().manual_seed(0)) >= share
    return (is_kept / (1 - share)).to(device, dtype)
