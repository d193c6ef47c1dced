"""The base class of networks."""

from collections.abc import Sequence
from typing import Generic

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from nextword.neural.shape import AnyShape


class Network(nn.Module, Generic[AnyShape]):
    shape: AnyShape
    bias: nn.Parameter
    """The bias of the output layer."""

    def tensor(self, values: ArrayLike) -> Tensor:
        return torch.from_numpy(np.asarray(values)).to(self.bias.device)

    def entry_points(self, size: int) -> dict[str, Sequence[Tensor]]:
        """The methods that a trained model calls, each with example arguments.

        They take tensors and return a list of tensors, so that each can be exported as a graph.
        The axes that can have any length are those that grow with `size`. The methods read such a
        length from `shape`, because `len` would fix it at the example's.
        """
        raise NotImplementedError
