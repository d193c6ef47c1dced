"""A classifier: one language model, or several, for each label."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self, Unpack

import numpy as np

from nextword.core.arrays import Array, Doubles, Ints
from nextword.core.errors import NextwordError
from nextword.core.options import takes
from nextword.core.parallel import slices
from nextword.core.progress import log
from nextword.display.terminal import visible
from nextword.keywords import LabelledKeywords
from nextword.lm.mixture import common_tokenizer
from nextword.lm.model import LanguageModel
from nextword.lm.scores import Scores
from nextword.records.labelled import LabelledLines, read_labelled, texts_in
from nextword.records.options import LabelledOptions, ReadOptions
from nextword.records.source import Block, Lines, record_batches
from nextword.storage.files import PathLike
from nextword.storage.model import Model
from nextword.storage.modelfile import StoredModel
from nextword.storage.settings import from_settings
from nextword.tasks.classify.accuracy import Accuracy
from nextword.text.tokens import Tokens

_LEAST_LOG_PROB = -100.0  # This floor stops one impossible token from ruling out every label.
_EVIDENCE = 5
_BATCH_CHARACTERS = 1 << 23  # This limit is for the sum over all models.


@dataclass(frozen=True)
class Verdict:
    label: str
    probabilities: dict[str, float]
    """The probability of each label, likeliest first, assuming equal priors."""
    evidence: list[tuple[str, float]]
    """The tokens that most favour the label over the runner-up, each with its weight."""

    @property
    def probability(self) -> float:
        return self.probabilities[self.label]

    @property
    def explanation(self) -> str:
        return " ".join(visible(token) for token, _ in self.evidence)

    def to_dict(self) -> dict[str, Any]:
        evidence = [{"token": token, "weight": weight} for token, weight in self.evidence]
        summary = {"label": self.label, "probability": self.probability}
        return summary | vars(self) | {"evidence": evidence}


@dataclass(frozen=True)
class Calibration:
    """A label's logit is (its models' weighted log-probabilities + offset * tokens) / sqrt(tokens).

    The offsets cancel the advantage that a label gains from having more training text.
    """

    weights: list[float]
    offsets: list[float]

    def totals(self, log_probs: Array, tokens: Ints) -> Doubles:
        """`log_probs` is [items, labels, models], and `tokens` is [items]."""
        totals: Doubles = log_probs @ self.weights + tokens[:, None] * self.offsets
        return totals

    def logits(self, log_probs: Array, tokens: Ints) -> Doubles:
        logits: Doubles = self.totals(log_probs, tokens) / np.sqrt(tokens)[:, None]
        return logits


class _TokenScores(NamedTuple):
    """Scores for each token. Tokens that no model knows are left out of all sums."""

    tokens: Tokens
    offsets: Ints
    by_token: Array  # [tokens, labels, models]
    is_known: Array

    def by_text(self) -> tuple[Array, Ints]:
        starts = self.offsets[:-1]
        known = np.add.reduceat(self.is_known, starts, dtype=np.int64)
        return np.add.reduceat(self.by_token, starts), known


class Classifier(Model):
    kind = "classifier"
    noun = "a classifier"

    def __init__(
        self,
        models: Mapping[str, LanguageModel | Sequence[LanguageModel]],
        calibration: Calibration | None = None,
        history: dict[str, Any] | None = None,
    ) -> None:
        """The models must share a tokenizer, and each label needs the same number of them."""
        if any(isinstance(group, str | os.PathLike) for group in models.values()):
            raise NextwordError("Give each label a model, not a path: nextword.load(path).")
        self.models = {
            label: [group] if isinstance(group, LanguageModel) else list(group)
            for label, group in models.items()
        }
        self.labels, sizes = list(models), set(map(len, self.models.values()))
        if len(models) < 2 or len(sizes) > 1 or 0 in sizes:
            raise NextwordError("A classifier needs two labels or more, each with as many models.")
        self._all = list(chain.from_iterable(self.models.values()))
        self._shape = len(models), sizes.pop()
        self.tokenizer, self.history = common_tokenizer(self._all), history or {}
        self.calibration = calibration or Calibration([1.0] * self._shape[1], [0.0] * len(models))
        if (len(self.calibration.offsets), len(self.calibration.weights)) != self._shape:
            raise NextwordError("The calibration does not fit these labels and models.")

    def __str__(self) -> str:
        return f"classifier with {len(self.labels)} labels, tokenizer {self.tokenizer}"

    def use_device(self, name: str | None) -> None:
        for model in self._all:
            model.use_device(name)

    def classify(self, texts: Lines, *, field: str | None = None) -> list[Verdict]:
        """Return a verdict for each text. Line breaks in a text count as spaces."""
        batches = record_batches(texts_in(None, texts, ReadOptions(field=field)))
        return list(chain.from_iterable(self.stream(batches)))

    def stream(self, batches: Iterable[list[str]]) -> Iterator[list[Verdict]]:
        unknown = words = 0
        for texts in chain.from_iterable(map(self._small_batches, batches)):
            scored = self._score_tokens(texts)
            log_probs, known = scored.by_text()
            logits = self.calibration.logits(log_probs, known)
            logits[known == 1] = 0  # A text with no known word favours no label.
            probs = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
            margins = self.calibration.totals(scored.by_token, scored.is_known.astype(np.int64))
            strings = scored.tokens.strings()
            yield [
                self._verdict(row, strings[start : stop - 1], margins[start : stop - 1].T)
                for row, (start, stop) in zip(probs, pairwise(scored.offsets), strict=True)
            ]
            unknown += len(strings) - int(known.sum())
            words += len(strings) - len(texts)
        self._all[0].warn_if_mostly_unknown(unknown, words)

    @takes(LabelledOptions)
    def evaluate(
        self,
        data: PathLike | None = None,
        *,
        lines: LabelledLines | None = None,
        **options: Unpack[LabelledKeywords],
    ) -> Accuracy:
        """Measure accuracy on labelled texts, given as for `train_classifier`."""
        by_label = read_labelled(data, lines, LabelledOptions.from_keywords(options))
        if not by_label:
            raise NextwordError(f"There is no labelled text in {data or 'the lines given'}.")
        if unseen := by_label.keys() - set(self.labels):
            log.warning(f"The classifier never gives these labels: {', '.join(sorted(unseen))}")
        confusion = {
            label: dict(Counter(verdict.label for verdict in self.classify(texts)).most_common())
            for label, texts in by_label.items()
        }
        total = sum(map(len, by_label.values()))
        right = sum(counts.get(label, 0) for label, counts in confusion.items())
        return Accuracy(right / total, total, confusion)

    def log_probs(self, texts: list[str]) -> tuple[Array, Ints]:
        """Return log-probabilities [texts, labels, models] and each text's known-token count."""
        parts = [self._score_tokens(batch).by_text() for batch in self._small_batches(texts)]
        log_probs, tokens = map(np.concatenate, zip(*parts, strict=True))
        return log_probs, tokens

    def _small_batches(self, texts: list[str]) -> Iterator[list[str]]:
        groups = np.cumsum(list(map(len, texts))) * len(self._all) // _BATCH_CHARACTERS
        edges = [*np.flatnonzero(np.diff(groups, prepend=-1)).tolist(), len(texts)]
        return (texts[start:stop] for start, stop in pairwise(edges))

    def _score_tokens(self, texts: list[str]) -> _TokenScores:
        block = Block("".join(map("{}\n".format, map(as_one_line, texts))))
        tokens = self.tokenizer.split(block, keep_blank=True)
        by_token, is_unknown = np.empty((len(self._all), len(tokens))), np.ones(len(tokens), bool)
        for row, model in zip(by_token, self._all, strict=True):
            ids = model.vocabulary.encode(tokens)
            scores = Scores(block, tokens, ids, model.score_sentences(ids))
            spelling = scores.spelling_log_probs()
            row[:] = np.maximum(scores.token_log_probs, _LEAST_LOG_PROB) + spelling
            is_unknown &= spelling < 0
        by_token[:, is_unknown] = 0
        by_label = by_token.T.reshape(-1, *self._shape)
        return _TokenScores(tokens, scores.offsets, by_label, ~is_unknown)

    def _verdict(self, probs: Doubles, tokens: Sequence[str], by_token: Array) -> Verdict:
        ranking = np.argsort(-probs, kind="stable").tolist()
        margins: defaultdict[str, float] = defaultdict(float)
        differences = (by_token[ranking[0]] - by_token[ranking[1]]).tolist()
        for token, margin in zip(tokens, differences, strict=True):
            margins[token] += margin
        evidence = sorted(margins.items(), key=lambda item: -item[1])[:_EVIDENCE]
        probabilities = {self.labels[at]: float(probs[at]) for at in ranking}
        in_favour = [each for each in evidence if each[1] > 0]
        return Verdict(self.labels[ranking[0]], probabilities, in_favour)

    def info(self) -> dict[str, Any]:
        text = self.tokenizer.settings()
        return {
            "kind": self.kind,
            "labels": self.labels,
            **text,
            **vars(self.calibration),
            **self.history,
        }

    def to_stored(self) -> StoredModel:
        settings = {
            "labels": self.labels,
            "calibration": vars(self.calibration),
            "history": self.history,
        }
        return StoredModel(self.kind, settings, {}, [model.to_stored() for model in self._all])

    @classmethod
    def from_parts(cls, stored: StoredModel, parts: list[Model]) -> Self:
        settings = stored.settings
        models = [part for part in parts if isinstance(part, LanguageModel)]
        calibration = from_settings(Calibration, settings["calibration"])
        if not all(isinstance(label, str) for label in settings["labels"]):
            raise ValueError("a label is no text")
        groups = (models[part] for part in slices(len(models), len(calibration.weights)))
        by_label = dict(zip(settings["labels"], groups, strict=True))
        return cls(by_label, calibration, settings["history"])

    def _reduce_by_value(self) -> tuple[Any, ...]:
        return Classifier, (self.models, self.calibration, self.history)


@takes(LabelledOptions)
def evaluate_classifier(
    classifier: Classifier,
    data: PathLike | None = None,
    *,
    lines: LabelledLines | None = None,
    **options: Unpack[LabelledKeywords],
) -> Accuracy:
    """The same as `Classifier.evaluate`."""
    return classifier.evaluate(data, lines=lines, **options)


def as_one_line(text: str) -> str:
    """Collapse white space, since line wrapping says nothing about the label."""
    return " ".join(text.replace("\0", " ").split())
