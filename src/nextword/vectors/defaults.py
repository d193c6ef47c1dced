"""Filling in the options that were left open."""

from dataclasses import replace
from typing import Any

from nextword.core.arrays import Ints
from nextword.core.errors import NextwordError
from nextword.vectors.model import WordVectors
from nextword.vectors.options import VectorOptions
from nextword.vectors.tables import FIRST_WORD

_RATES = {"skipgram": 0.05, "cbow": 0.1}
_NEVER_SKIPPED = 400  # a word with this count is kept in full, by default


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
    tokens = int(counts[FIRST_WORD:].sum())
    method, loss = options.method or defaults["method"], options.loss or defaults["loss"]
    defaults["rate"] = _RATES[method] * (0.7 if loss == "hierarchical" else 1)
    # A small corpus cannot spare its words, and gains from more passes.
    defaults["sample"] = float(f"{min(max(1e-4, _NEVER_SKIPPED / tokens), 1):.1g}")
    defaults["epochs"] = max(5, round(10 * (1e6 / max(tokens, 4000)) ** 0.25))
    return replace(options, **{k: v for k, v in defaults.items() if getattr(options, k) is None})
