"""Mixing language models, which may be of any families."""

from collections.abc import Sequence
from typing import Any, Unpack

from nextword.core.errors import NextwordError
from nextword.core.options import takes
from nextword.core.progress import log
from nextword.keywords import MixKeywords
from nextword.lm.mixture import Mixture
from nextword.lm.model import LanguageModel
from nextword.loading.load import load_as
from nextword.ngram.model import NgramModel
from nextword.ngram.transform.merging import merged
from nextword.ngram.trie.packed import Trie
from nextword.records.source import Files, Lines, Source
from nextword.storage.files import PathLike
from nextword.tasks.options import MixOptions


@takes(MixOptions)
def mix(
    models: Sequence[LanguageModel | PathLike],
    weights: Sequence[float] | None = None,
    *,
    valid: Files | None = None,
    valid_lines: Lines | None = None,
    **options: Unpack[MixKeywords],
) -> LanguageModel:
    """Interpolate models, or their files, with given weights or weights fitted on held-out text.

    The result is a `Mixture`; or, with `merge=True`, one `NgramModel`. `MixOptions` lists the
    other options.
    """
    settings = MixOptions.from_keywords(options)
    has_text = valid is not None or valid_lines is not None
    if isinstance(models, str) or not isinstance(models, Sequence):
        raise NextwordError("Give two models or more to mix, in a list.")
    loaded = [load_as(LanguageModel, model, settings) for model in models]
    if len(loaded) == 1 and isinstance(given := loaded[0], Mixture):  # Merge or refit its parts.
        loaded = [part.model for part in given.parts]
        weights = given.weights.tolist() if weights is None and not has_text else weights
    mixture = Mixture(loaded, weights)
    if (weights is not None) == has_text:
        raise NextwordError(
            "Give either --weights, one for each model, or held-out text to fit them on, --valid."
        )
    if settings.merge:
        _mergeable_tries(mixture)  # Fail before any time is spent on fitting.
    overlap = mixture.overlap()
    shares = ", ".join(map("{:.1%}".format, overlap["known_to_each"]))
    common = overlap["known_to_all"]
    log.info(f"Of all their tokens, the models know {shares}; they share {common:,}.")
    if has_text:
        mixture = mixture.fitted(Source(valid, valid_lines, settings), settings.threads)
        log.info(f"Fitted weights: {' '.join(map('{:.4f}'.format, mixture.weights))}")
    if not settings.merge:
        return mixture
    log.info("Merging: exact for each n-gram that a model lists, and close for the others.")
    vocabulary, trie = merged(mixture, _mergeable_tries(mixture), settings.threads)
    history: dict[str, Any] = {"merged": {"weights": mixture.weights.round(6).tolist()}}
    if not mixture.knows_its_tokenizer:
        history["imported"] = "ARPA"
    return NgramModel(mixture.tokenizer, vocabulary, trie, history)


def _mergeable_tries(mixture: Mixture) -> list[Trie]:
    tries = []
    for part in mixture.parts:
        if not isinstance(part.model, NgramModel):
            raise NextwordError(
                f"Only n-gram models can be merged, and one of these is {part.model.noun}. "
                "Save the mixture as .nw, without --merge."
            )
        part.model.require_exact_backoffs("merged")
        tries.append(part.model.trie)
    return tries
