"""Re-ranking n-best lists by the original score, a language model's score, and length."""

from dataclasses import asdict, astuple, dataclass
from itertools import pairwise
from typing import Any, Unpack

import numpy as np

from nextword.core.arrays import Array, Doubles
from nextword.core.errors import NextwordError
from nextword.core.options import flag, takes
from nextword.core.progress import log
from nextword.keywords import RescoreKeywords
from nextword.lm.model import LanguageModel
from nextword.lm.ranking import score_texts
from nextword.loading.load import ModelOrPath, load_as
from nextword.records.nbest import Lists, NBest, References, read_lists, read_references
from nextword.tasks.error_rate import counted_words, word_errors
from nextword.tasks.options import RescoreOptions

_LEAST_LOG_PROB = -1e4  # This replaces minus infinity, which no weight could balance.
_PRIOR = 1e-3  # This L2 penalty, added to the mean errors per list, keeps the softmax soft.


@dataclass(frozen=True)
class RescoreWeights:
    weight: float
    length_bonus: float
    spelling_weight: float

    def __str__(self) -> str:
        return " ".join(f"{flag(name)} {value:.4g}" for name, value in vars(self).items())


@dataclass(frozen=True)
class ErrorRates:
    """Word error rates in percent: before rescoring, after it, and of the oracle's choice."""

    before: float
    after: float
    best: float
    words: int

    def __str__(self) -> str:
        return f"{self.before:.2f} before, {self.after:.2f} after, {self.best:.2f} at best"


@dataclass(frozen=True)
class Rescored:
    best: dict[str, str]
    """For each id, the text that now ranks first."""
    weights: RescoreWeights
    wer: ErrorRates | None
    dev_wer: ErrorRates | None
    without_reference: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@takes(RescoreOptions)
def rescore(
    model: ModelOrPath,
    nbest: NBest,
    references: References | None = None,
    *,
    dev: tuple[NBest, References] | None = None,
    **options: Unpack[RescoreKeywords],
) -> Rescored:
    """Re-rank each n-best list. With `references`, also measure the word error rate.

    The weights are fitted on `dev`, a pair of lists and references, or else given as
    `RescoreOptions`. A higher score is better, as with log-probabilities.
    """
    settings = RescoreOptions.from_keywords(options)
    given = settings.given().keys() & {"weight", "length_bonus", "spelling_weight"}
    if (dev is None and settings.weight is None) or (dev is not None and given):
        raise NextwordError(
            "Give either --dev LISTS REFERENCES, to fit the weights on, or the weights: "
            "--weight, and if you like --length-bonus and --spelling-weight."
        )
    model = load_as(LanguageModel, model, threads=settings.threads)
    lists = read_lists(nbest, settings)
    scorer = None if references is None else _WordErrors(lists, references, settings.encoding)
    dev_wer = None
    if dev is None:
        weight, spelling = settings.weight or 0.0, settings.spelling_weight
        bonus = settings.length_bonus or 0.0
        weights = RescoreWeights(weight, bonus, weight if spelling is None else spelling)
    else:
        dev_lists = read_lists(dev[0], settings)
        dev_scorer = _WordErrors(dev_lists, dev[1], settings.encoding)
        features = _features(model, dev_lists, settings.threads)
        weights = _fit(dev_lists, features, dev_scorer.errors)
        dev_wer = dev_scorer.rates(features @ [1, *astuple(weights)])
        log.info(f"Fitted {weights}\nWord error rate on the development set: {dev_wer}")
    totals = _features(model, lists, settings.threads) @ [1, *astuple(weights)]
    best = dict(zip(lists.ids, map(lists.texts.__getitem__, lists.best(totals)), strict=True))
    wer = scorer.rates(totals) if scorer else None
    if wer:
        log.info(f"Word error rate: {wer}")
    return Rescored(best, weights, wer, dev_wer, scorer.missing if scorer else [])


def _features(model: LanguageModel, lists: Lists, threads: int | None) -> Array:
    """Return a row for each hypothesis: its original score, then one feature per weight."""
    scored = score_texts(model, lists.texts, threads)
    log_probs = np.maximum(scored.log_probs, _LEAST_LOG_PROB)
    return np.column_stack([lists.scores, log_probs, scored.tokens - 1, scored.spelling])


class _WordErrors:
    """The word errors of each hypothesis. Lists without a reference count as having none."""

    def __init__(self, lists: Lists, given: References, encoding: str) -> None:
        references, self._lists = read_references(given, encoding), lists
        self.missing = [key for key in lists.ids if key not in references]
        self.errors, self._words = np.zeros(len(lists.texts)), 0
        for key, (start, stop) in zip(lists.ids, pairwise(lists.offsets), strict=True):
            if key in references:
                reference = counted_words(references[key])
                self._words += len(reference)
                for at in range(start, stop):
                    self.errors[at] = word_errors(reference, lists.texts[at])
        if not self._words:
            raise NextwordError(
                f"No list has a reference with words. The first list's id is {lists.ids[0]!r}: "
                "each reference must start with its id, then a space."
            )
        unused = list(references.keys() - lists.ids)
        for keys, lack in (
            (self.missing, "lists have no reference"),
            (unused, "references have no list"),
        ):
            if keys:
                examples = ", ".join(sorted(keys)[:5])
                log.warning(f"{len(keys):,} {lack}, and are not counted: {examples}")

    def rates(self, totals: Doubles) -> ErrorRates:
        def rate(values: Doubles) -> float:
            return float(100 * self.errors[self._lists.best(values)].sum() / self._words)

        return ErrorRates(rate(self._lists.scores), rate(totals), rate(-self.errors), self._words)


def _fit(lists: Lists, features: Array, errors: Doubles) -> RescoreWeights:
    """Minimise the expected errors under a softmax of each list's total scores.

    Unlike the errors of the top choices, this loss is smooth, so it overfits less.
    """
    from scipy.optimize import minimize

    starts, sizes = lists.offsets[:-1], np.diff(lists.offsets)

    def over_list(operation: np.ufunc, values: Array) -> Array:
        return np.repeat(operation.reduceat(values, starts), sizes, axis=0)

    centred = features - over_list(np.add, features) / np.repeat(sizes, sizes)[:, None]
    scales = np.abs(centred).mean(0)
    scales[scales < 1e-9] = 1
    scaled = centred / scales

    def risk(weights: Array) -> tuple[float, Array]:
        totals = scaled @ weights
        probs = np.exp(totals - over_list(np.maximum, totals))
        probs /= over_list(np.add, probs)
        gradient = (probs * (errors - over_list(np.add, probs * errors))) @ scaled
        value = probs @ errors / len(sizes) + _PRIOR * weights @ weights
        return value, gradient / len(sizes) + 2 * _PRIOR * weights

    bounds = [(1e-3, None), (0, None), (None, None), (0, None)]
    base, *others = minimize(risk, np.array([1.0, 0, 0, 0]), jac=True, bounds=bounds).x / scales
    # The smooth loss can mislead on a small set, so shrink the weights until they do no harm there.
    errors_before = errors[lists.best(lists.scores)].sum()
    for share in (1, 1 / 2, 1 / 4, 0):
        weights = [float(f"{share * each / base:.4g}") + 0 for each in others]
        if errors[lists.best(features @ [1, *weights])].sum() <= errors_before:
            break
    return RescoreWeights(*weights)
