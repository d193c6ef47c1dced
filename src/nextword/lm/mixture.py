"""Linear interpolation of language models: P(w | h) = sum of weight[i] P[i](w | h)."""

import copy
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from nextword.core.arrays import Array, Doubles, Floats, Ids
from nextword.core.errors import NextwordError
from nextword.core.progress import track
from nextword.lm.interface import State
from nextword.lm.model import LanguageModel
from nextword.records.source import Block, Source
from nextword.storage import files
from nextword.storage.model import Model
from nextword.storage.modelfile import StoredModel
from nextword.storage.registry import writers_for
from nextword.text.hash_table import TokenTable, keys_of
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.spacing.rules import Spacing
from nextword.text.tokenizers.words import WordTokenizer
from nextword.text.vocabulary import END, UNKNOWN, Vocabulary

_MOST_ROUNDS, _CONVERGED = 500, 1e-6
_WEIGHT_TOLERANCE = 0.011  # This accepts three weights of 0.33.


@dataclass(frozen=True)
class Component:
    """A model, with a mapping from the mixture's vocabulary to its ids.

    If it lacks some of those words, its `<unk>` keeps half its probability and they share the
    other half. So it still sums to one.
    """

    model: LanguageModel
    ids: Ids
    log_shares: Doubles

    @classmethod
    def of(cls, model: LanguageModel, vocabulary: Vocabulary) -> Self:
        ids, log_shares = model.vocabulary.encode(vocabulary.tokens), np.zeros(len(vocabulary))
        if missing := len(vocabulary) - len(model.vocabulary):
            log_shares[ids == UNKNOWN] = math.log(0.5 / missing)
            log_shares[UNKNOWN] = math.log(0.5)
        return cls(model, ids, log_shares)


class Mixture(LanguageModel):
    """A weighted mixture over the union of its models' vocabularies. It holds models, not paths."""

    kind = "mixture"
    noun = "a mixture"

    def __init__(
        self,
        models: Sequence[LanguageModel],
        weights: Sequence[float] | None = None,
        history: dict[str, Any] | None = None,
    ) -> None:
        if len(models) < 2:
            raise NextwordError("A mixture needs two models or more.")
        if not all(model.is_normalised for model in models):
            raise NextwordError(
                "Stupid backoff's scores are not probabilities, so they cannot be mixed. "
                "Train that model with another --smoothing."
            )
        self.weights = _checked_weights(weights, len(models))
        super().__init__(common_tokenizer(models), _union([model.vocabulary for model in models]))
        self.parts = [Component.of(model, self.vocabulary) for model in models]
        self.reads_running_text = any(model.reads_running_text for model in models)
        self.is_slow = any(model.is_slow for model in models)
        self.history = history or {}

    @property
    def knows_its_tokenizer(self) -> bool:
        return any(part.model.knows_its_tokenizer for part in self.parts)

    @property
    def reach(self) -> int | None:
        reaches = [part.model.reach for part in self.parts]
        return None if None in reaches else max(filter(None, reaches), default=0)

    @property
    def attention_window(self) -> int | None:
        windows = (part.model.attention_window for part in self.parts)
        return max((each for each in windows if each is not None), default=None)

    def attended(self, state: list[State]) -> Floats:
        each = [part.model.attended(own) for part, own in zip(self.parts, state, strict=True)]
        total = np.zeros(max(map(len, each)), np.float32)
        for weight, weights in zip(self.weights, each, strict=True):
            total[len(total) - len(weights) :] += weight * weights
        return total

    def for_sampling(self, state: list[State]) -> list[State]:
        return [part.model.for_sampling(own) for part, own in zip(self.parts, state, strict=True)]

    def quantize(self, bits: int = 8, *, threads: int | None = None) -> "Mixture":
        """The same mixture of quantised copies of its models."""
        models = [
            cast(LanguageModel, part.model.quantize(bits, threads=threads)) for part in self.parts
        ]
        return Mixture(models, list(self.weights), self.history)

    def __str__(self) -> str:
        weights = " + ".join(
            f"{weight:.3f} {part.model.kind}"
            for weight, part in zip(self.weights, self.parts, strict=True)
        )
        return (
            f"mixture of {weights}, vocabulary {len(self.vocabulary):,}, tokenizer {self.tokenizer}"
        )

    def use_device(self, name: str | None) -> None:
        for part in self.parts:
            part.model.use_device(name)

    def start_state(self) -> list[State]:
        return [part.model.start_state() for part in self.parts]

    def advance(self, state: list[State], ids: Ids) -> tuple[Doubles, list[State]]:
        log_probs, state = self._advance_each(state, ids)
        return self._mixed(log_probs), state

    def score_sentences(self, ids: Ids) -> Doubles:
        ids = self.vocabulary.checked(ids)
        log_probs = [
            part.model.score_sentences(part.ids[ids]) + part.log_shares[ids] for part in self.parts
        ]
        return self._mixed(log_probs)

    def step(self, states: Sequence[list[State]], tokens: Sequence[int]) -> list[list[State]]:
        stepped = (
            part.model.step([state[index] for state in states], part.ids[list(tokens)].tolist())
            for index, part in enumerate(self.parts)
        )
        return list(map(list, zip(*stepped, strict=True)))

    def skip(self, state: list[State], ids: Ids) -> list[State]:
        pairs = zip(self.parts, state, strict=True)
        return [part.model.skip(part_state, part.ids[ids]) for part, part_state in pairs]

    def states_before(self, state: list[State], ids: Ids) -> list[list[State]]:
        pairs = zip(self.parts, state, strict=True)
        each = (part.model.states_before(part_state, part.ids[ids]) for part, part_state in pairs)
        return list(map(list, zip(*each, strict=True)))

    def estimate_after_each(self, state: list[State], ids: Ids) -> Doubles:
        log_probs = [
            part.model.estimate_after_each(part_state, part.ids[ids])[part.ids]
            + part.log_shares[ids].sum()
            for part, part_state in zip(self.parts, state, strict=True)
        ]
        return self._mixed(log_probs)

    def next_probabilities(self, state: list[State]) -> Floats:
        total = np.zeros(len(self.vocabulary), np.float32)
        for weight, part, part_state in zip(self.weights, self.parts, state, strict=True):
            probs = part.model.next_probabilities(part_state) * np.float32(weight)
            unknown = probs[UNKNOWN] * math.exp(part.log_shares[UNKNOWN])
            probs[UNKNOWN] = unknown / max(len(total) - len(probs), 1)
            total += probs.take(part.ids)
            total[UNKNOWN] += unknown - probs[UNKNOWN]
        return total

    def using_threads(self, threads: int | None) -> AbstractContextManager[None]:
        return slowest([part.model for part in self.parts]).using_threads(threads)

    def fitted(self, source: Source, threads: int | None) -> "Mixture":
        """Return a copy with the weights that maximise a text's likelihood, found by EM."""
        state, sentences = self.start_state(), 0

        def read(block: Block) -> Array:
            nonlocal state, sentences
            ids = self.vocabulary.encode(self.tokenizer.split(block))
            log_probs, state = self._advance_each(state, ids)
            sentences += int(np.count_nonzero(ids == END))
            return np.array(log_probs)

        blocks = source.sentences(self.tokenizer.unit, self.tokenizer.keeps_blank_lines)
        parts = track(self.map_blocks(read, blocks, threads, read_ahead=False), "Scoring")
        log_probs = np.hstack([np.empty((len(self.parts), 0)), *parts])  # [parts, tokens]
        if log_probs.shape[1] == sentences:
            raise source.empty_error()
        fitted = copy.copy(self)
        fitted.weights = _expectation_maximisation(log_probs)
        fitted.history = {"fitted_on_tokens": log_probs.shape[1]}
        return fitted

    def overlap(self) -> dict[str, Any]:
        """Return how many tokens all parts know, and the fraction of the union each knows."""
        is_known = np.array([part.ids != UNKNOWN for part in self.parts])[:, END + 1 :]
        shares = is_known.sum(1) / max(is_known.shape[1], 1)
        return {
            "known_to_all": int(is_known.all(0).sum()),
            "known_to_each": shares.round(4).tolist(),
        }

    def _advance_each(self, state: list[State], ids: Ids) -> tuple[list[Doubles], list[State]]:
        ids, log_probs, after = self.vocabulary.checked(ids), [], []
        for part, part_state in zip(self.parts, state, strict=True):
            scores, part_state = part.model.advance(part_state, part.ids[ids])
            log_probs.append(scores + part.log_shares[ids])
            after.append(part_state)
        return log_probs, after

    def _mixed(self, log_probs: list[Doubles]) -> Doubles:
        with np.errstate(divide="ignore"):
            weighted = np.log(self.weights)[:, None] + log_probs
        mixed: Doubles = np.logaddexp.reduce(weighted)
        return mixed

    def info(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "weights": self.weights.tolist(),
            "parts": [str(part.model) for part in self.parts],
            **self._text_info(),
            "overlap": self.overlap(),
            **self.history,
        }

    @classmethod
    def check_suffix(cls, path: Path) -> None:
        if files.format_suffix(path) in writers_for("ngram"):
            raise NextwordError(
                "An ARPA or KenLM file cannot hold a mixture. Its n-gram models can be merged into "
                f"one that comes close: nextword mix MIXTURE -o {path}"
            )
        super().check_suffix(path)

    def to_stored(self) -> StoredModel:
        settings = {"weights": self.weights.tolist(), "history": self.history}
        return StoredModel(self.kind, settings, {}, [part.model.to_stored() for part in self.parts])

    @classmethod
    def from_parts(cls, stored: StoredModel, parts: list[Model]) -> Self:
        models = [part for part in parts if isinstance(part, LanguageModel)]
        return cls(models, stored.settings["weights"], stored.settings["history"])

    def _reduce_by_value(self) -> tuple[Any, ...]:
        return Mixture, ([part.model for part in self.parts], self.weights.tolist(), self.history)


def slowest(models: Sequence[LanguageModel]) -> LanguageModel:
    """Choose the model that schedules the work for all: a neural one, if there is any."""
    return max(models, key=lambda model: model.is_slow)


def _checked_weights(weights: Sequence[float] | None, count: int) -> Doubles:
    if weights is None:
        return np.full(count, 1 / count)
    if len(weights) != count:
        raise NextwordError(f"There are {count} models, but {len(weights)} weights. Give one each.")
    given = np.array(weights, np.float64)
    if not (given >= 0).all():
        raise NextwordError(f"A weight must be a number from 0 to 1, not {given.min():g}.")
    if abs(given.sum() - 1) > _WEIGHT_TOLERANCE:
        raise NextwordError(f"The weights sum to {given.sum():g}. Give weights that sum to 1.")
    return given if math.isclose(given.sum(), 1, rel_tol=1e-12) else given / given.sum()


def common_tokenizer(models: Sequence[LanguageModel]) -> Tokenizer:
    """The tokenizer that the models share. It spaces text as the first model that can tell."""
    stated = [model.tokenizer for model in models if model.knows_its_tokenizer]
    chosen = (stated or [models[0].tokenizer])[0]
    for model in models:
        adopts = not (model.knows_its_tokenizer or chosen.splits_words)
        if not adopts and replace(model.tokenizer, unit=chosen.unit) != chosen:
            raise _different_tokenizers(chosen, model.tokenizer)
    if not isinstance(chosen, WordTokenizer):
        return chosen
    spacings = [each.spacing for each in stated if isinstance(each, WordTokenizer)]
    return replace(chosen, spacing=Spacing.merged(spacings))


def _different_tokenizers(first: Tokenizer, second: Tokenizer) -> NextwordError:
    other = "other pieces" if str(second) == str(first) else second
    if replace(second, unit=first.unit, rules=first.rules) == first:
        advice = "Train the older one again, or train or import the other with --tokenizer-rules 1"
    else:
        advice = "Train them with the same --tokenizer and --lowercase"
        advice += ", the second with --init" * (first.name == "subword")
    return NextwordError(
        f"These models cut text into different tokens ({first}; {other}), so they do not "
        f"predict the same things. {advice}."
    )


def _union(vocabularies: list[Vocabulary]) -> Vocabulary:
    table, spellings = TokenTable(), []
    for vocabulary in vocabularies:
        _, new = table.add(keys_of(vocabulary.tokens))
        spellings.append(vocabulary.tokens.select(new).pack())
    return Vocabulary(b"".join(spellings))


def _expectation_maximisation(log_probs: Array) -> Doubles:
    """Each round, a model's weight becomes its mean share of the tokens' probabilities."""
    best = log_probs.max(0)
    is_possible = best > -np.inf
    probs = np.exp(log_probs[:, is_possible] - best[is_possible])
    weights = np.full(len(probs), 1 / len(probs))
    for _ in range(_MOST_ROUNDS if is_possible.any() else 0):
        before, weights = weights, weights * (probs @ (1 / (weights @ probs))) / probs.shape[1]
        if np.abs(weights - before).max() < _CONVERGED:
            break
    return weights
