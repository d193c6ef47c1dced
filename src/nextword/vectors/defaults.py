"""Filling in the options that were left open."""

from dataclasses import replace
from typing import Any

from nextword.core.arrays import Ints
from nextword.core.errors import NextwordError
from nextword.vectors.model import WordVectors
from nextword.vectors.options import VectorOptions


def with_defaults(options: VectorOptions, counts: Ints, base: WordVectors | None) -> VectorOptions:
    defaults: dict[str, Any] = {"method": "skipgram", "loss": "negative", "dim": 100}
    if base is not None:
        trained_with = base.history.get("options", {})
        defaults = {name: trained_with.get(name, value) for name, value in defaults.items()}
        defaults["dim"] = base.vector_size
        if options.dim not in (None, base.vector_size):
            raise NextwordError(
                f"--dim is {options.dim}, but the vectors to continue have {base.vector_size} "
                "dimensions. Leave out --dim."
            )
    defaults |= {"sample": 1e-4, "epochs": 5, "rate": 0.025}
    return replace(options, **{k: v for k, v in defaults.items() if getattr(options, k) is None})
