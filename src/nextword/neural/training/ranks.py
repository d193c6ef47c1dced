"""Data-parallel training under `torchrun`. With a single process, all of this does nothing.

Every rank draws the same batch and the same candidates for the softmax, and computes its own share
of the batch. So a step is the same as in a single process, except for the dropout masks.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar, cast

import torch
from torch import Tensor, distributed, nn

from nextword.core.errors import NextwordError
from nextword.core.ranks import current_rank

Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., Any])


class BatchShare(NamedTuple):
    rows: slice
    weight: int
    """The number of ranks, since gradients are averaged; or zero if the rank got a dummy row."""


class RankGroup:
    def __init__(self, device: torch.device) -> None:
        self.rank, self.size, *_ = current_rank()
        if self.size > 1 and not distributed.is_initialized():
            if is_cuda := device.type == "cuda":
                torch.cuda.set_device(device)
            distributed.init_process_group("cpu:gloo,cuda:nccl" if is_cuda else "gloo")

    def share_of(self, count: int) -> BatchShare:
        """This rank's rows. Every rank must step, so one with none gets the first as a dummy."""
        start, stop = (count * rank // self.size for rank in (self.rank, self.rank + 1))
        return (
            BatchShare(slice(start, stop), self.size) if stop > start else BatchShare(slice(1), 0)
        )

    def data_parallel(self, loss: Function, network: nn.Module) -> Function:
        """The same function, but its result's backward pass averages the network's gradients."""
        if self.size == 1:
            return loss
        return cast(Function, nn.parallel.DistributedDataParallel(_Loss(loss, network)))

    @torch.no_grad()
    def average(self, tensors: list[Tensor]) -> None:
        """Average the tensors over all ranks, in place."""
        if self.size > 1:
            joined = torch.cat([tensor.flatten() for tensor in tensors])
            distributed.all_reduce(joined)
            parts = joined.div_(self.size).split([tensor.numel() for tensor in tensors])
            for tensor, part in zip(tensors, parts, strict=True):
                tensor.copy_(part.view_as(tensor))

    def exchange_rows(self, tensors: list[Tensor]) -> None:
        """Copy each rank's share of the rows to all the other ranks."""
        for tensor in tensors if self.size > 1 else ():
            rows, weight = self.share_of(len(tensor))
            merged = torch.zeros_like(tensor, dtype=torch.float32)
            merged[rows] = tensor[rows] if weight else 0
            distributed.all_reduce(merged)
            tensor.copy_(merged)

    def largest(self, *values: float) -> list[float]:
        """The maximum of each value over all ranks."""
        if self.size == 1:
            return list(values)
        found = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(found, distributed.ReduceOp.MAX)
        return found.tolist()

    def broadcast(self, compute: Callable[[], Value]) -> Value:
        """Call `compute` on rank 0 only. Every rank gets its result, or its `NextwordError`."""
        box: list[object] = [None]
        try:
            box[0] = compute() if self.rank == 0 else None
        except NextwordError as error:
            box[0] = error
        if self.size > 1:
            distributed.broadcast_object_list(box, device=torch.device("cpu"))
        if isinstance(box[0], NextwordError):
            raise box[0]
        return cast(Value, box[0])

    @contextlib.contextmanager
    def reporting_lost_ranks(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            is_lost = isinstance(error, distributed.DistError) or "gloo" in str(error)
            if self.size == 1 or not is_lost:
                raise
            raise NextwordError(
                f"Rank {self.rank} has lost touch with another, which may have stopped. Once that "
                "is fixed, repeat the command with --resume."
            ) from error


class _Loss(nn.Module):
    def __init__(self, loss: Callable[..., Any], network: nn.Module) -> None:
        super().__init__()
        self._loss, self.network = loss, network

    def forward(self, *arguments: Any) -> Any:
        return self._loss(*arguments)
