"""Comparing language models on one text, or models of word meaning on one list of pairs."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from nextword.core.arrays import Array, Doubles
from nextword.core.errors import NextwordError
from nextword.core.options import takes
from nextword.core.progress import log
from nextword.keywords import CompareKeywords
from nextword.lm.model import LanguageModel
from nextword.loading.load import ModelOrPath, checked_kind, load_as
from nextword.records.options import ReadOptions
from nextword.records.questions import Analogies, read_questions
from nextword.records.source import Files, Lines, Source
from nextword.storage import files
from nextword.storage.model import Model
from nextword.tasks.options import CompareOptions
from nextword.vectors.evaluation import SimilarityResult
from nextword.vectors.options import QuestionOptions


@dataclass(frozen=True)
class Standing:
    model: str
    kind: str
    bits_per_byte: float
    """The main measure. It includes the cost of spelling each unknown word."""
    perplexity: float
    perplexity_is_comparable: bool
    """Whether all the models have the same tokenizer and the same vocabulary."""
    oov_rate: float
    oov: int
    tokens: int
    tokenizer: str
    vocabulary: int
    running_text: bool
    bytes: int
    tokens_per_second: float


@dataclass(frozen=True)
class SimilarityStanding:
    model: str
    spearman: float
    coverage: float
    shared_spearman: float
    """Spearman's correlation on the `shared_pairs`, which all the models cover."""
    shared_pairs: int


@takes(CompareOptions)
def compare(
    models: Sequence[ModelOrPath],
    corpus: Files | None = None,
    *,
    lines: Lines | None = None,
    **options: Unpack[CompareKeywords],
) -> list[Standing] | list[SimilarityStanding]:
    """Measure models, or their files, on one text. The result is in the order given.

    For word vectors and WordNet, the text is pairs of words with scores for their similarity.
    """
    settings = CompareOptions.from_keywords(options)
    if isinstance(models, str) or not isinstance(models, Sequence) or not models:
        raise NextwordError("Give the models to compare in a list, and then the text.")
    lines = list(lines) if isinstance(lines, Iterator) else lines  # Each model reads them.
    if not all(map(files.can_be_reread, Source(corpus, lines, settings).paths)):
        raise NextwordError("Each model reads the text anew, so name its file.")
    reading = ReadOptions.taken_from(settings).keywords()
    standings, setups, cases = list[Standing](), set(), set()
    loaded = (load_as(Model, given, settings, only_if_imported=True) for given in models)
    for given, opened in zip(models, loaded, strict=False):
        if not standings and hasattr(opened, "similarities"):
            return _compare_meanings(models, [opened, *loaded], Source(corpus, lines, settings))
        model = checked_kind(LanguageModel, opened, given)
        model.log_probs(["Compiling and paging in are not timed."])
        started = time.perf_counter()
        result = model.evaluate(corpus, lines=lines, **reading)
        seconds = time.perf_counter() - started
        is_file = not isinstance(given, Model) and Path(given).is_file()
        standings.append(
            Standing(
                model=str(given),
                kind=model.kind,
                bits_per_byte=result.bits_per_byte,
                perplexity=result.perplexity,
                perplexity_is_comparable=True,
                oov_rate=result.oov / result.tokens,
                oov=result.oov,
                tokens=result.tokens,
                tokenizer=str(model.tokenizer),
                vocabulary=len(model.vocabulary),
                running_text=result.running_text,
                bytes=Path(str(given)).stat().st_size if is_file else model.size_in_bytes(),
                tokens_per_second=result.tokens / seconds,
            )
        )
        setups.add((str(model.tokenizer), result.tokens, hash(frozenset(model.vocabulary))))
        cases.add(model.tokenizer.lowercase)
    if len(setups) > 1:
        cause = "tokenizers" if len({each[:2] for each in setups}) > 1 else "vocabularies"
        log.warning(f"The {cause} differ, so perplexities cannot be compared. Go by bits per byte.")
    if any(math.isnan(each.perplexity) for each in standings):
        log.warning("Stupid backoff's scores are not probabilities, so it has no figures here.")
    if len(cases) > 1:
        log.warning("A lower-case model is not charged for case, which flatters it on cased text.")
    return [replace(each, perplexity_is_comparable=len(setups) == 1) for each in standings]


def _compare_meanings(
    names: Sequence[ModelOrPath], models: list[Any], source: Source
) -> list[SimilarityStanding]:
    if isinstance(pairs := read_questions(source), Analogies):
        raise NextwordError("compare takes pairs of words, with scores. For analogies, use eval.")
    for name, model in zip(names, models, strict=True):
        if not hasattr(model, "similarities"):
            raise NextwordError(
                f"{name} holds {model.noun}, which cannot be compared with word vectors."
            )
    similarities = np.array(
        [model.similarities(pairs, QuestionOptions.restrict_vocab) for model in models]
    )
    is_shared = ~np.isnan(similarities).any(0)

    def spearman(own: Doubles, is_counted: Array) -> float:
        if is_counted.sum() < 2:
            return math.nan
        return SimilarityResult.of(pairs, np.where(is_counted, own, np.nan), str(source)).spearman

    def standing(name: ModelOrPath, own: Doubles) -> SimilarityStanding:
        is_covered = ~np.isnan(own)
        figures = spearman(own, is_covered), float(is_covered.mean()), spearman(own, is_shared)
        return SimilarityStanding(str(name), *figures, int(is_shared.sum()))

    return list(map(standing, names, similarities))


def best_first(standings: list[Standing]) -> list[Standing]:
    return sorted(standings, key=lambda each: (math.isnan(each.bits_per_byte), each.bits_per_byte))
