"""Defaults for the options that the user did not set."""

from dataclasses import replace
from typing import Any

from nextword.core.errors import NextwordError
from nextword.vectors.model import WordVectors
from nextword.vectors.options import VectorOptions

_USUAL = {
    "method": "skipgram",
    "loss": "negative",
    "dim": 100,
    "window": 5,
    "negative": 5,
    "min_count": 5,
}
_RATES = {"skipgram": 0.05, "cbow": 0.1}
_NEVER_SKIPPED = 400  # By default, a word with up to this count is never subsampled.
_WIDE_WINDOW = 15
_LEAST_RATE_SHARE = 0.2


def with_model_defaults(options: VectorOptions, base: WordVectors | None) -> VectorOptions:
    """Fill in the options that do not depend on the corpus, from `base` if there is one."""
    defaults = dict(_USUAL)
    if base is not None:
        options.refuse_given(["subwords"], "Training further keeps the subword pieces.")
        if options.phrases and not base.tokenizer.phrases:
            raise NextwordError("Training further keeps the tokenizer. Leave out --phrases.")
        if base.subwords and options.char_ngrams not in (None, base.subwords.lengths[:2]):
            raise NextwordError("Training further keeps the lengths. Leave out --char-ngrams.")
        trained_with = base.history.get("options", {})
        defaults = {name: trained_with.get(name, usual) for name, usual in _USUAL.items()}
        defaults["dim"] = base.vector_size
        if options.dim not in (None, base.vector_size):
            raise NextwordError(
                f"--dim is {options.dim}, but the vectors to continue have {base.vector_size} "
                "dimensions. Leave out --dim."
            )
    return _filled(options, defaults)


def with_corpus_defaults(options: VectorOptions, tokens: int, new_share: float) -> VectorOptions:
    """`tokens` counts all the text that the vectors will have seen; `new_share` of it is new."""
    rate = _RATES[options.method or ""] * (0.7 if options.loss == "hierarchical" else 1)
    if options.method == "skipgram":  # One step sums the gradients of a whole window.
        rate *= min(1, _WIDE_WINDOW / (options.window or 1))
    defaults = {
        "rate": round(rate * max(new_share, _LEAST_RATE_SHARE), 6),
        # A small corpus needs less subsampling and more epochs.
        "sample": float(f"{min(max(1e-4, _NEVER_SKIPPED / tokens), 1):.1g}"),
        "epochs": max(5, round(10 * (1e6 / max(tokens, 4000)) ** 0.25)) if new_share > 0.5 else 5,
    }
    return _filled(options, defaults)


def _filled(options: VectorOptions, defaults: dict[str, Any]) -> VectorOptions:
    return replace(options, **{k: v for k, v in defaults.items() if getattr(options, k) is None})
