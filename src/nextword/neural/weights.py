"""Saving a network's weights to a model file, and loading them."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from nextword.core.arrays import Array
from nextword.neural.inference import reporting_memory
from nextword.storage.modelfile import StoredModel

Weights = dict[str, Tensor]
Module = TypeVar("Module", bound=nn.Module)


@reporting_memory()
def arrays_of(network: nn.Module) -> dict[str, Array]:
    return {name: weight.numpy(force=True) for name, weight in network.state_dict().items()}


@reporting_memory()
def stored_weights(stored: StoredModel) -> Weights:
    """The stored weights. From a checkpoint, these are the best ones, without the resume state."""
    return {
        name: torch.tensor(array)
        for name, array in stored.arrays.items()
        if array.dtype == np.float32 and not name.startswith("running.")
    }


def with_weights(build: Callable[[], Module], least_weights: int, weights: Weights) -> Module:
    """Build a network with these weights. The size check stops a damaged file exhausting memory."""
    if least_weights > sum(map(torch.numel, weights.values())):
        raise ValueError("the weights do not fit the network's shape")
    with torch.random.fork_rng([]), reporting_memory():
        network = build()
    try:
        network.load_state_dict(weights, assign=True)
    except RuntimeError as error:
        raise ValueError("the weights do not fit the network's shape") from error
    return network
