"""Moving weights between arrays and PyTorch's modules."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor, nn

from nextword.core.arrays import Array
from nextword.neural.runtime.inference import reporting_memory

Weights = dict[str, Tensor]
Module = TypeVar("Module", bound=nn.Module)


def arrays_of(weights: Weights) -> dict[str, Array]:
    return {name: weight.numpy(force=True) for name, weight in weights.items()}


def with_weights(build: Callable[[], Module], least: int, arrays: dict[str, Array]) -> Module:
    """Build a frozen network with these weights.

    Its shape needs at least `least` of them. Checking that stops a damaged file exhausting memory.
    """
    if least > sum(array.size for array in arrays.values()):
        raise ValueError("the weights do not fit the network's shape")
    with torch.random.fork_rng([]), reporting_memory():
        network, weights = build(), {name: torch.tensor(array) for name, array in arrays.items()}
    try:
        network.load_state_dict(weights, assign=True)
    except RuntimeError as error:
        raise ValueError("the weights do not fit the network's shape") from error
    return network.requires_grad_(False)
