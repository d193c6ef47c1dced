"""The n-gram model."""

from functools import cached_property
from typing import Any, Self, Unpack

import numpy as np
import xxhash

from nextword.core.arrays import Array, Doubles, Floats, Ids, Ints
from nextword.core.errors import NextwordError
from nextword.core.options import takes
from nextword.core.parallel import slices
from nextword.keywords import PruneKeywords
from nextword.lm.interface import Text
from nextword.lm.model import LanguageModel
from nextword.ngram import queries
from nextword.ngram.lines import LineScorer, is_one_line
from nextword.ngram.lookup import Tables, is_state_of, score_ids
from nextword.ngram.options import (
    BACKS_OFF,
    IS_STUPID,
    MAX_ORDER,
    MISS_RULES,
    PruneOptions,
    require_backoff_rule,
)
from nextword.ngram.queries import TrieTables
from nextword.ngram.trie.columns import ABSENT, PROB
from nextword.ngram.trie.packed import QUANTIZED_BITS, Trie, probabilities_of
from nextword.storage.modelfile import StoredModel
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.registry import stored_tokenizer
from nextword.text.vocabulary import END, START, Vocabulary

_MAX_INSERTION_TOP = 256  # Insertion into a sorted list takes quadratic time.
_IDS_PER_CALL = 1 << 20
_FINGERPRINTED_BYTES = 1 << 12
_NO_LENGTHS = np.empty(0, np.int64)
_STATE_TYPE = np.dtype(np.int64)


class NgramModel(LanguageModel):
    """An n-gram model, trained here or read from another tool's file."""

    tables: Tables
    sizes: list[int]
    """The number of n-grams of each order."""

    kind = "ngram"
    noun = "an n-gram model"

    def __init__(
        self,
        tokenizer: Tokenizer,
        vocabulary: Vocabulary,
        trie: Trie,
        history: dict[str, Any],
        miss_rule: int = BACKS_OFF,
    ) -> None:
        super().__init__(tokenizer, vocabulary)
        self._trie, self.history, self.miss_rule = trie, history, miss_rule
        self.tables, self.sizes = TrieTables(trie.records, trie.layout, miss_rule), trie.sizes
        self.state_limits, self.quantized_bits = np.array(trie.sizes), trie.bits
        self.is_normalised = self.miss_rule != IS_STUPID

    @property
    def trie(self) -> Trie:
        return self._trie

    @property
    def order(self) -> int:
        return len(self.sizes)

    @property
    def reach(self) -> int:
        return self.order - 1

    @property
    def knows_its_tokenizer(self) -> bool:
        return "imported" not in self.history or self.tokenizer != Tokenizer()

    @cached_property
    def fingerprint(self) -> int:
        """A hash that marks this model's states. A copy of the model has the same one."""
        records, layout, *_ = self.tables
        sample = records[:: len(records) // _FINGERPRINTED_BYTES + 1]
        parts = layout.tobytes(), sample.tobytes(), self.vocabulary.tokens.data
        return xxhash.xxh3_64_intdigest(b"".join(parts), seed=self.miss_rule) >> 1

    def __str__(self) -> str:
        return (
            f"order {self.order}, {sum(self.sizes):,} n-grams, "
            f"vocabulary {len(self.vocabulary):,}, tokenizer {self.tokenizer}"
        )

    def start_state(self) -> Ints:
        return np.array([START] + [ABSENT] * (self.order - 1) + [self.order > 1, self.fingerprint])

    def empty_state(self) -> Ints:
        """Return a state with no context, not even `<s>`."""
        return np.array([ABSENT] * self.order + [0, self.fingerprint])

    def advance(self, state: Ints, ids: Ids) -> tuple[Doubles, Ints]:
        ids = self.vocabulary.checked(ids)
        context, log_probs = self._checked(state).copy(), np.empty(len(ids))
        for part in slices(len(ids), _IDS_PER_CALL):
            score_ids(self.tables, END, context, ids[part], log_probs[part], _NO_LENGTHS)
        return log_probs, context

    def score_sentences(self, ids: Ids) -> Doubles:
        return self.advance(self.start_state(), ids)[0]  # No n-gram spans two sentences.

    def next_probabilities(self, state: Ints) -> Floats:
        probabilities = np.empty_like(self._unigrams)
        trie, state = self.trie, self._checked(state)
        queries.fill_probabilities(
            trie.records, trie.layout, self.miss_rule, state, self._unigrams, probabilities
        )
        probabilities[START] = 0
        return probabilities

    def best_next(self, state: Ints, top: int, allow_unknown: bool) -> tuple[Ints, Array]:
        if top > _MAX_INSERTION_TOP or self.miss_rule != BACKS_OFF:
            return super().best_next(state, top, allow_unknown)
        ids, logs = np.empty(top, np.int64), np.full(top, -np.inf)
        records, layout, state = self.trie.records, self.trie.layout, self._checked(state)
        queries.find_best(records, layout, state, self._ranked, bool(allow_unknown), ids, logs)
        found = np.count_nonzero(logs > -np.inf)
        return ids[:found], np.exp(logs[:found])

    def states_before(self, state: Ints, ids: Ids) -> list[Ints]:
        return super().states_before(self._checked(state), ids)

    def _checked(self, state: Ints) -> Ints:
        is_array = isinstance(state, np.ndarray) and state.ndim == 1 and state.dtype == _STATE_TYPE
        if not (is_array and is_state_of(self.state_limits, self.fingerprint, state)):
            raise NextwordError(
                "This state is another model's. Begin with this model's start_state()."
            )
        return state

    def log_prob(self, line: Text) -> float:
        is_whole = isinstance(line, str) and self.tokenizer.unit != "sentence"
        is_quick = is_whole and self.vocabulary.has_spellings
        if is_quick and is_one_line(text := str(line).removesuffix("\n")):
            return self.line_scorer.score(text, True, True)[0]
        return super().log_prob(line)

    @cached_property
    def line_scorer(self) -> LineScorer:
        return LineScorer(self.tokenizer, self.vocabulary, self.tables, self.start_state())

    @takes(PruneOptions)
    def prune(self, **options: Unpack[PruneKeywords]) -> "NgramModel":
        """Return a model pruned by relative entropy. Give `threshold`, or a `size` in n-grams."""
        from nextword.ngram.transform.pruning import pruned

        settings = PruneOptions.from_keywords(options)
        self.require_exact_backoffs("pruned by entropy")
        history = self.history | {"pruned": settings.record() | {"from": sum(self.trie.sizes)}}
        return NgramModel(self.tokenizer, self.vocabulary, pruned(self.trie, settings), history)

    def quantize(self, bits: int = 8, *, threads: int | None = None) -> "NgramModel":
        """Return a compact model that stores each probability in `bits` bits."""
        from nextword.ngram.transform.quantizing import quantized

        if not isinstance(bits, int) or bits not in QUANTIZED_BITS:
            least, *_, most = QUANTIZED_BITS
            raise NextwordError(f"--quantize takes from {least} to {most} bits, not {bits!r}.")
        trie = quantized(self.trie, bits, threads)
        return NgramModel(self.tokenizer, self.vocabulary, trie, self.history, self.miss_rule)

    def require_exact_backoffs(self, purpose: str) -> None:
        require_backoff_rule(self.miss_rule, purpose)
        if self.trie.bits:
            raise NextwordError(
                f"A quantised model cannot be {purpose}, because its probabilities sum to one "
                "only roughly. Use the model that it was made from, and quantise last."
            )

    @cached_property
    def _unigrams(self) -> Floats:
        return probabilities_of(self.trie.read(0, PROB, 0, len(self.vocabulary)))

    @cached_property
    def _ranked(self) -> Ints:
        size = len(self.vocabulary)
        costs = self.trie.read(0, PROB, 0, size).astype(np.int64)
        return np.sort(costs * size + np.arange(size)) % size

    def info(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "order": self.order,
            "ngrams": self.sizes,
            **({"quantized_bits": self.quantized_bits} if self.quantized_bits else {}),
            **self._text_info(),
            **self.history,
        }

    def to_stored(self) -> StoredModel:
        settings = {
            "ngrams": self.trie.sizes,
            "bits": self.trie.bits,
            **({"compact": True} if self.trie.is_compact else {}),
            "miss_rule": MISS_RULES[self.miss_rule],
            "history": self.history,
        }
        return self._stored(settings, {"records": self.trie.records})

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        vocabulary, sizes = cls._stored_vocabulary(stored), stored.settings["ngrams"]
        if sizes[0] != len(vocabulary) or len(sizes) > MAX_ORDER:
            raise ValueError("the n-gram counts do not fit the vocabulary")
        bits, is_compact = stored.settings.get("bits"), bool(stored.settings.get("compact"))
        trie = Trie(sizes, stored.arrays["records"], bits, is_compact)
        miss_rule = MISS_RULES.index(stored.settings.get("miss_rule", "backoff"))
        return cls(
            stored_tokenizer(stored), vocabulary, trie, stored.settings["history"], miss_rule
        )
