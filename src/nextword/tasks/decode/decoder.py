"""The CTC decoder."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self, Unpack

import numpy as np

from nextword.core.errors import NextwordError
from nextword.core.options import require_count, takes
from nextword.core.parallel import ordered_map
from nextword.keywords import DecodeKeywords
from nextword.lm.mixture import Mixture
from nextword.lm.model import LanguageModel
from nextword.loading.load import ModelOrPath, load_as
from nextword.ngram.model import NgramModel
from nextword.records.emissions import is_time_major
from nextword.tasks.decode.fitting import NO_MODEL, DecodingErrors, ErrorCounter, best_options
from nextword.tasks.decode.frames import Emissions
from nextword.tasks.decode.hotwords import automaton_of, read_hotwords
from nextword.tasks.decode.labels import Alphabet, Labels
from nextword.tasks.decode.lexicon import case_folding, lexicon_of
from nextword.tasks.decode.options import DecodeOptions
from nextword.tasks.decode.scoring import Scorer
from nextword.tasks.decode.stream import CtcStream, Transcript
from nextword.tasks.mix import mix

Batch = Any
"""A list of emissions, or an array or tensor of the shape [recordings, frames, labels]."""

_ORACLE_LIST = 30


class CtcDecoder:
    """Turns a recogniser's output into text, with an n-gram model. Threads can share one.

    The output may be log-probabilities, logits or probabilities.
    """

    @takes(DecodeOptions)
    def __init__(
        self, labels: Labels, model: ModelOrPath, **options: Unpack[DecodeKeywords]
    ) -> None:
        self.options = DecodeOptions.from_keywords(options)
        self.alphabet = Alphabet.of(labels, self.options.blank)
        self.model = _as_ngrams(load_as(LanguageModel, model, threads=self.options.threads))
        self._start = self.model.start_state()
        self._learn_words()

    @takes(DecodeOptions)
    def with_options(self, **options: Unpack[DecodeKeywords]) -> Self:
        """A copy with some options changed. It is made at once, unless the hotwords change."""
        changed = copy.copy(self)
        changed.options = DecodeOptions.from_keywords(self.options.keywords() | options)
        if "blank" in options:
            raise NextwordError("A decoder's blank cannot change. Make a new decoder.")
        if "hotwords" in options:
            changed._learn_words()
        return changed

    def decode(self, emissions: Emissions | Batch, lengths: Sequence[int] | None = None) -> Any:
        """The text of one recording; or, for a batch, a list of texts."""
        if _is_batch(emissions):
            return [best.text for (best,) in self.n_best_batch(emissions, 1, lengths)]
        if lengths is not None:
            raise NextwordError("`lengths` is for a batch. Cut one recording with [:length].")
        return self.transcribe(emissions).text

    def transcribe(self, emissions: Emissions) -> Transcript:
        """The best text of one recording, with its scores and its `words`."""
        return self.n_best(emissions, 1)[0]

    def n_best(
        self, emissions: Emissions, count: int = 10, name: str = "The input"
    ) -> list[Transcript]:
        """Up to `count` different texts, best first. Error messages use the `name`."""
        stream = self.stream(count, name)
        stream.feed(emissions)
        if not stream.frames:
            raise NextwordError(f"{name} has no frames. Check that the recording is not empty.")
        return stream.n_best()

    def n_best_batch(
        self,
        batch: Batch,
        count: int = 10,
        lengths: Sequence[int] | None = None,
        names: Sequence[str] = (),
    ) -> Iterator[list[Transcript]]:
        """Yield `n_best` of each recording, computed on all cores. `lengths` cuts off padding."""
        if lengths is not None and len(lengths) != len(batch):
            raise NextwordError(
                f"There are {len(batch):,} recordings, but {len(lengths):,} lengths."
            )

        if getattr(batch, "ndim", 0) == 3 and lengths is None and is_time_major(batch.shape):
            raise NextwordError(
                f"The batch has the shape {tuple(batch.shape)}, so it looks transposed. It must be "
                "[recordings, frames, labels]. If it is, give it as a list."
            )

        def search(index: int) -> list[Transcript]:
            frames, name = batch[index], names[index] if names else f"Recording {index + 1:,}"
            length = len(frames) if lengths is None else int(lengths[index])
            if not 0 <= length <= len(frames):
                raise NextwordError(
                    f"{name} has {len(frames):,} frames, but a length of {length:,}."
                )
            return self.n_best(frames[:length], count, name)

        return ordered_map(search, range(len(batch)), self.options.threads)

    def stream(self, count: int = 1, name: str = "The input") -> CtcStream:
        """Begin a recording whose frames will come in pieces. `count` is for its `n_best`."""
        require_count("n_best", count)
        options = (
            self.options
            if count == 1
            else replace(self.options, beam=max(self.options.beam, count))
        )
        weights = (
            options.weight,
            options.length_bonus,
            options.unknown_cost,
            options.letter_cost,
            options.hotword_bonus,
        )
        scorer = Scorer(self.model.tables, self._lexicon, self._hotwords, *weights)
        return CtcStream(self.alphabet, scorer, self._start, options, count, name)

    def evaluate(
        self, batch: Batch, references: Sequence[str], lengths: Sequence[int] | None = None
    ) -> DecodingErrors:
        """Word error rates against these texts: without the model, with it, and at best."""
        counter = ErrorCounter(references, len(batch))
        greedy, own = (
            each.decode(list(batch), lengths) for each in (self.with_options(**NO_MODEL), self)
        )
        lists = self.n_best_batch(batch, _ORACLE_LIST, lengths)
        choices = (
            [*texts, *(each.text for each in found)]
            for *texts, found in zip(greedy, own, lists, strict=True)
        )
        return DecodingErrors(
            counter.rate(greedy), counter.rate(own), counter.best_rate(choices), counter.words
        )

    def fitted(
        self, batch: Batch, references: Sequence[str], lengths: Sequence[int] | None = None
    ) -> Self:
        """A copy with the weights that make the fewest word errors on these recordings."""
        counter = ErrorCounter(references, len(batch))

        def error_rate(changes: dict[str, Any]) -> float:
            return counter.rate(self.with_options(**changes).decode(list(batch), lengths))

        return self.with_options(**best_options(error_rate, self.options))

    def _learn_words(self) -> None:
        fold = case_folding(self.alphabet, self.model)
        phrases = read_hotwords(self.options.hotwords, "".join(self.alphabet.texts), fold)
        words = sorted({word for phrase in phrases for word in phrase.split()})
        self._lexicon = lexicon_of(self.alphabet, self.model, words)
        self._hotwords = automaton_of(phrases)


def _is_batch(emissions: Emissions | Batch) -> bool:
    if isinstance(emissions, list | tuple):
        return (
            not emissions or len(getattr(emissions[0], "shape", None) or np.shape(emissions[0])) > 1
        )
    return getattr(emissions, "ndim", 2) == 3


def _as_ngrams(model: LanguageModel) -> NgramModel:
    if isinstance(model, Mixture) and not model.is_slow:
        model = mix([model], merge=True)
    if not isinstance(model, NgramModel):
        raise NextwordError(
            "Decoding needs an n-gram model. To use a neural model too, write lists with --n-best "
            "and give them to `nextword rescore`."
        )
    return model
