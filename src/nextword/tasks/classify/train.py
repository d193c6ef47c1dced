"""Training a classifier, and calibrating it by cross-validation."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any, Unpack

import numpy as np

from nextword.core.arrays import Array, Ids, Ints
from nextword.core.errors import NextwordError
from nextword.core.options import takes
from nextword.core.progress import log, track
from nextword.keywords import ClassifierKeywords
from nextword.records.labelled import LabelledLines, read_labelled
from nextword.storage.files import PathLike
from nextword.tasks.classify.label_models import LabelModels
from nextword.tasks.classify.model import Calibration, Classifier, as_one_line
from nextword.tasks.classify.options import ClassifierOptions

_FOLDS, _MOST_LABELS, _MOST_HELD_OUT = 5, 500, 2000
_PRIOR = 0.02  # This L2 penalty keeps the parameters small when held-out texts are few or easy.


@takes(ClassifierOptions)
def train_classifier(
    data: PathLike | None = None,
    *,
    lines: LabelledLines | None = None,
    **options: Unpack[ClassifierKeywords],
) -> Classifier:
    """Train language models for each label, and calibrate them by cross-validation.

    `data` is a folder, or a CSV or JSON Lines file. `lines` is `[(text, label), ...]`, or a
    mapping from each label to its texts. `ClassifierOptions` lists the options.
    """
    settings = ClassifierOptions.from_keywords(options)
    given = read_labelled(data, lines, settings)
    if not 2 <= len(given) <= _MOST_LABELS:
        raise NextwordError(
            f"A classifier takes from 2 to {_MOST_LABELS} labels, and this data has "
            f"{len(given):,}. Check --columns TEXT LABEL; in a folder, each subfolder is a label."
        )
    log.info("Texts: " + ", ".join(f"{label} {len(texts):,}" for label, texts in given.items()))
    by_label = {label: list(map(as_one_line, texts)) for label, texts in given.items()}
    folds = {label: _folds(texts) for label, texts in by_label.items()}
    can_hold_out, trainer = _can_hold_out(by_label, folds), LabelModels(settings)
    ids = {label: list(map(trainer.encode, part)) for label, part in folds.items()}
    models = trainer.train(
        {
            label: trainer.encode(texts) if len(texts) < _FOLDS else np.concatenate(ids[label])
            for label, texts in by_label.items()
        }
    )
    history: dict[str, Any] = {
        "options": settings.record(),
        "texts": list(map(len, given.values())),
    }
    if not can_hold_out:
        log.warning("There is too little text to hold any out, so the probabilities are rough.")
        return Classifier(models, None, history)
    log_probs, tokens, labels = _cross_validate(trainer, folds, ids)
    calibration = _calibrate(log_probs, tokens, labels)
    is_right = calibration.logits(log_probs, tokens).argmax(1) == labels
    accuracy = float(np.mean(np.bincount(labels, is_right) / np.bincount(labels)))
    log.info(f"Cross-validated accuracy, as a mean over the labels: {accuracy:.1%}")
    return Classifier(models, calibration, history | {"cross_validated_accuracy": accuracy})


def _folds(texts: list[str]) -> list[list[str]]:
    """Split into contiguous folds, since neighbouring texts tend to share a subject."""
    pieces = _split_if_few(texts)
    return [pieces[start:stop] for start, stop in _fold_edges(len(pieces))]


def _fold_edges(count: int) -> Iterator[tuple[int, int]]:
    return pairwise(count * edge // _FOLDS for edge in range(_FOLDS + 1))


def _can_hold_out(by_label: dict[str, list[str]], folds: dict[str, list[list[str]]]) -> bool:
    small = [label for label, part in folds.items() if not all(part)]
    if small and max(map(len, by_label.values())) > _FOLDS:
        raise NextwordError(
            f"The label {small[0]!r} has only a few words, too few to weigh against the others. "
            "Give it more text, or fix its spelling if it is meant to be another."
        )
    return not small


def _cross_validate(
    trainer: LabelModels, folds: dict[str, list[list[str]]], ids: dict[str, list[Ids]]
) -> tuple[Array, Ints, Ints]:
    """Return the held-out texts' log-probabilities under each label, lengths and labels."""
    results = []
    for fold in track(range(_FOLDS), "Calibrating", _FOLDS):
        rest = {
            label: np.concatenate(part[:fold] + part[fold + 1 :]) for label, part in ids.items()
        }
        held_out = [part[fold][:: len(part[fold]) // _MOST_HELD_OUT + 1] for part in folds.values()]
        scored = Classifier(trainer.train(rest)).log_probs(list(chain.from_iterable(held_out)))
        results.append((*scored, np.repeat(np.arange(len(held_out)), list(map(len, held_out)))))
    log_probs, tokens, labels = map(np.concatenate, zip(*results, strict=True))
    return log_probs, tokens, labels


def _split_if_few(texts: list[str]) -> list[str]:
    """If there are fewer texts than folds, split each one, at spaces if it has them."""
    if len(texts) >= _FOLDS:
        return texts
    pieces = []
    for text in texts:
        units, glue = (text.split(), " ") if text.count(" ") * 20 > len(text) else (list(text), "")
        pieces += [glue.join(units[start:stop]) for start, stop in _fold_edges(len(units))]
    return list(filter(str.strip, pieces))


def _calibrate(log_probs: Array, tokens: Ints, labels: Ints) -> Calibration:
    """Fit a logistic regression in which every label has the same total weight."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    _, label_count, model_count = log_probs.shape
    roots, rows = np.sqrt(tokens)[:, None], np.arange(len(labels))
    evidence = (log_probs - log_probs.mean(1, keepdims=True)) / roots[:, :, None]
    scales, typical = np.maximum(evidence.std((0, 1)), 1e-9), roots.mean()
    evidence, roots = evidence / scales, roots / typical
    importance = len(labels) / label_count / np.bincount(labels)[labels]

    def loss(parameters: Array) -> tuple[float, Array]:
        weights, offsets = np.split(parameters, [model_count])
        log_posteriors = log_softmax(evidence @ weights + offsets * roots, axis=1)
        errors = np.exp(log_posteriors)
        errors[rows, labels] -= 1
        errors *= importance[:, None]
        gradient = np.concatenate([np.tensordot(errors, evidence, 2), (errors * roots).sum(0)])
        value = _PRIOR * parameters @ parameters - importance @ log_posteriors[rows, labels]
        return value, gradient + 2 * _PRIOR * parameters

    start = np.concatenate([np.ones(model_count), np.zeros(label_count)])
    bounds = [(1e-3, None)] * model_count + [(None, None)] * label_count
    weights, offsets = np.split(minimize(loss, start, jac=True, bounds=bounds).x, [model_count])
    return Calibration((weights / scales).tolist(), (offsets / typical).tolist())
