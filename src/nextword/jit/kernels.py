"""The decorators that turn Python functions into cached machine code.

Kernels release the GIL, so that a thread pool can run them. They allocate nothing, because the
caller passes the output arrays, so their inner loops need no reference counting. They check no
bounds and ignore Ctrl-C, so give them validated input in pieces of at most about 100 ms.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

from nextword.jit.numba_internals import cached, supported

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

CHECK_BOUNDS = bool(numba.config.BOUNDSCHECK)
_FLAGS = {"nogil": True, "error_model": "numpy", **supported(_nrt=False, no_cfunc_wrapper=True)}
_HELPER_FLAGS = _FLAGS | supported(forceinline=True, no_cpython_wrapper=True)


def kernel(function: Function) -> Function:
    """Compile on first use, for calls from Python or from other kernels."""
    return cast(Function, function if numba.config.DISABLE_JIT else cached(function, _FLAGS))


def helper(function: Function) -> Function:
    """Compile into the kernels that call it. Python cannot call a helper."""
    return cast(Function, numba.njit(**_HELPER_FLAGS)(function))


def by_type(implementations: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """A helper that calls the implementation for its first argument's class of named tuple.

    The choice is made when a kernel is compiled, so each class gets machine code of its own.
    """
    choices = tuple(implementations.items())  # A kernel's fingerprint looks inside tuples.

    def dispatch(first: Any, *others: Any) -> Any:
        return dict(choices)[type(first)](first, *others)

    @overload(dispatch, jit_options=_FLAGS, strict=False)  # type: ignore[untyped-decorator]
    def _compile(first: Any, *others: Any) -> Any:
        implementation = dict(choices)[first.instance_class]
        return lambda first, *others: implementation(first, *others)

    return dispatch


def bind_arguments(
    function: Callable[..., Result], first: tuple[Any, ...], examples: tuple[Any, ...]
) -> Callable[..., Result]:
    """Fix a kernel's first arguments, and skip the type dispatch, which dominates a short call.

    The remaining arguments are not checked, so they must have exactly the types of `examples`.
    """
    types = tuple(map(numba.typeof, (*first, *examples)))
    return functools.partial(cast(Any, function).compile(types), *first)
