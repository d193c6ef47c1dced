"""The interface of the kenlm Python module, on nextword's n-gram models. Scores are log10.

import nextword.compat.kenlm

nextword.compat.kenlm.install()  # from here on, `import kenlm` gives this module
"""

import enum
import functools
import importlib.metadata
import math
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from nextword.core.arrays import Ints
from nextword.core.errors import NextwordError
from nextword.jit.kernels import bind_arguments
from nextword.lm.scores import perplexity_of
from nextword.loading.load import load_as
from nextword.loading.options import LoadOptions
from nextword.ngram.lines import LONGEST_LINE
from nextword.ngram.lookup import score_word
from nextword.ngram.model import NgramModel
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import UNKNOWN

_LOG10_PER_NAT = 1 / math.log(10)


def install() -> None:
    """Make `import kenlm` give this module. Call it before importing what uses kenlm."""
    sys.modules["kenlm"] = sys.modules[__name__]
    if not any(importlib.metadata.distributions(name="kenlm")):
        sys.meta_path.append(_Finder())


class _Distribution(importlib.metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        return "Name: kenlm\nVersion: 0.3.0+nextword\n" if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parent / path


class _Finder(importlib.metadata.DistributionFinder):
    """Lists kenlm among the installed packages, since datatrove checks that before it imports."""

    def find_spec(self, *_: Any) -> None:
        return None

    def find_distributions(self, context: Any = None) -> list[_Distribution]:
        return [_Distribution()] if getattr(context, "name", None) in (None, "kenlm") else []


class LoadMethod(enum.IntEnum):
    LAZY, POPULATE_OR_LAZY, POPULATE_OR_READ, READ, PARALLEL_READ = range(5)


class ARPALoadComplain(enum.IntEnum):
    ALL, EXPENSIVE, NONE = range(3)


@dataclass
class Config:
    """These settings are accepted and ignored. A binary file is always mapped; loading is quiet."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


class FullScoreReturn(NamedTuple):
    log_prob: float
    ngram_length: int
    oov: bool


@functools.total_ordering
class State:
    """What a model remembers of the words so far. It starts as the empty context."""

    __slots__ = ("context",)

    def __init__(self) -> None:
        self.context: Ints | None = None  # It is never changed in place, so copies may share it.

    def _key(self) -> tuple[int, ...]:
        nodes = () if self.context is None else self.context[:-3].tolist()
        return tuple(node for node in nodes if node >= 0)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._key() == other._key()

    def __lt__(self, other: "State") -> bool:
        return self._key() < other._key()

    def __hash__(self) -> int:
        return hash(self._key())


class Model:
    """An ARPA, binary or `.nw` file. Text is split at spaces, or by a `.nw` file's tokenizer."""

    def __init__(self, path: str | bytes | os.PathLike[str], config: Config | None = None) -> None:
        file = Path(os.fsdecode(path)).absolute()
        try:
            self._model = load_as(NgramModel, file, LoadOptions())
        except NextwordError as error:
            raise OSError(str(error)) from error
        self.path, self.order = os.fsencode(os.path.normpath(file)), self._model.order
        self._no_context = self._model.empty_state()
        # The kernel is loaded now, so that each worker that a decoder forks need not load it.
        tables = self._model.tables, self._model.state_limits, self._model.fingerprint
        self._longest_line = LONGEST_LINE if self._model.vocabulary.has_spellings else -1
        self._score_word = bind_arguments(score_word, tables, (self._no_context, UNKNOWN))

    @functools.cached_property
    def _id_of(self) -> Callable[[str, int], int]:
        """Takes a word, and the id to return if it is unknown."""
        vocabulary = self._model.vocabulary
        if vocabulary.has_spellings:
            return {word: index for index, word in enumerate(vocabulary)}.get
        return lambda word, unknown: int(vocabulary.encode(Tokens.of([word or " "]), unknown)[0])

    def score(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> float:
        return self._total(_text(sentence), bos, eos)[0] * _LOG10_PER_NAT

    def perplexity(self, sentence: str | bytes) -> float:
        log_prob, count = self._total(_text(sentence), True, True)
        return perplexity_of(-log_prob / count)

    def full_scores(
        self, sentence: str | bytes, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        """For each word: its score, the length of the n-gram found, and whether it is unknown."""
        if _has_marks(text := _text(sentence)) or len(text) > self._longest_line:
            return self._word_by_word(text, bos, eos)
        ids, log_probs, lengths = self._model.line_scorer.by_token(text, bos, eos)
        scores, is_unknown = (log_probs * _LOG10_PER_NAT).tolist(), (ids == UNKNOWN).tolist()
        return zip(scores, lengths.tolist(), is_unknown, strict=True)

    def BeginSentenceWrite(self, state: State) -> None:  # noqa: N802
        state.context = self._model.start_state()

    def NullContextWrite(self, state: State) -> None:  # noqa: N802
        state.context = None

    def BaseScore(self, in_state: State, word: str, out_state: State) -> float:  # noqa: N802
        return self._advance(in_state, word, out_state)[0] * _LOG10_PER_NAT

    def BaseFullScore(self, in_state: State, word: str, out_state: State) -> FullScoreReturn:  # noqa: N802
        log_prob, length = self._advance(in_state, word, out_state)
        return FullScoreReturn(log_prob * _LOG10_PER_NAT, length, word not in self)

    def __contains__(self, word: str | bytes) -> bool:
        return self._id_of(_decoded(word), UNKNOWN) != UNKNOWN

    def __repr__(self) -> str:
        return f"<Model from {os.fsdecode(self.path).rpartition(os.sep)[2]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path,)

    def _advance(self, in_state: State, word: str, out_state: State) -> tuple[float, int]:
        before = in_state.context
        out_state.context = context = (self._no_context if before is None else before).copy()
        return self._score_word(context, self._id_of(word, UNKNOWN))

    def _total(self, text: str, bos: bool, eos: bool) -> tuple[float, int]:
        """The text's log-probability in nats, and the number of words scored."""
        if not _has_marks(text):
            if len(text) <= self._longest_line:
                return self._model.line_scorer.score(text, bos, eos)[:2]
            if bos and eos:
                (scored,) = self._model.score(lines=[text])
                return float(scored.log_probs()[0]), len(scored.ids)
        scores = [score for score, _, _ in self._word_by_word(text, bos, eos)]
        return sum(scores) / _LOG10_PER_NAT, len(scores)

    def _word_by_word(self, text: str, bos: bool, eos: bool) -> Iterator[tuple[float, int, bool]]:
        state = State()
        if bos:
            self.BeginSentenceWrite(state)
        for word in self._words(text) + ["</s>"] * bool(eos):
            yield self.BaseFullScore(state, word, state)[:]

    def _words(self, text: str) -> list[str]:
        tokenizer = self._model.tokenizer
        if tokenizer.name != "whitespace":
            return tokenizer.tokenize(text)
        # Here `<s>` and `</s>` are words, and only ASCII white space separates.
        return [word.decode() for word in tokenizer.normalise(text).encode().split()]


LanguageModel = Model


def _has_marks(text: str) -> bool:
    """Whether the text may contain `<s>` or `</s>`, which kenlm scores as words."""
    return "s>" in text or "S>" in text


def _text(sentence: str | bytes) -> str:
    return _decoded(sentence).replace("\n", " ").replace("\r", " ").replace("\0", " ")


def _decoded(text: str | bytes) -> str:
    """Escape bytes that are not UTF-8, as the reader of ARPA files does."""
    return text.decode(errors="backslashreplace") if isinstance(text, bytes) else text
