"""Every use of PyTorch's private interfaces, each with a fallback on the public ones."""

from typing import Any, cast

import torch
from torch import Tensor


def has_onednn_linear() -> bool:
    """If this is false, callers use `torch.nn.functional.linear`."""
    has_libraries = torch.backends.mkldnn.is_available() and torch.backends.mkl.is_available()
    return has_libraries and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return cast(Tensor, torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], ""))


def cpu_has_bfloat16() -> bool:
    """Whether the CPU supports bfloat16. If PyTorch cannot tell, training uses float32."""
    has_instructions = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    # Environment variables can forbid either library to use those instructions.
    is_allowed = getattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", bool)
    has_instructions = has_instructions and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return bool(has_instructions and torch.backends.mkldnn.is_available() and is_allowed())


def adamw_step(
    weights: list[Tensor],
    gradients: list[Tensor],
    means: list[Tensor],
    squares: list[Tensor],
    step: Tensor,
    **settings: float,
) -> None:
    """Update the weights and the moments in place. `step` counts from one.

    The fused operation is called directly, because importing `torch.optim` slows the start-up.
    """
    arguments: dict[str, Any] = {"amsgrad": False, "maximize": False, **settings}
    if fused := getattr(torch, "_fused_adamw_", None):
        fused(weights, gradients, means, squares, [], [step] * len(weights), **arguments)
    else:
        from torch.optim.adamw import adamw

        steps = [step.cpu() - 1 for _ in weights]  # This function adds one to each itself.
        adamw(weights, gradients, means, squares, [], steps, **arguments)
