"""The two matrices that word2vec trains: how they start, and how they become word vectors."""

import math
from typing import Any

import numpy as np

from nextword.core.arrays import Array, Floats, Ids, aligned_zeros
from nextword.jit.simd import WIDE
from nextword.text.corpus.encoded import Corpus
from nextword.vectors.model import WordVectors
from nextword.vectors.subwords import ABSENT, Lengths, Subwords
from nextword.vectors.train.composition import NO_PARTS, compose_all, parts_of
from nextword.vectors.train.tables import FIRST_WORD


class Matrices:
    """Rows are the corpus's ids. Under the hierarchical softmax, output rows are tree nodes."""

    def __init__(
        self,
        corpus: Corpus,
        base: WordVectors | None,
        dim: int,
        is_tree: bool,
        seed: int,
        lengths: Lengths | None = None,
    ) -> None:
        self._corpus, self._is_tree = corpus, is_tree
        size, self.width = len(corpus.vocabulary), math.ceil(dim / WIDE) * WIDE
        self.flat_inputs = aligned_zeros(size * self.width)
        self.flat_outputs = aligned_zeros(size * self.width)
        self._inputs = self.flat_inputs.reshape(size, -1)[:, :dim]
        self._outputs = self.flat_outputs.reshape(size, -1)[:, :dim]
        uniform = np.random.default_rng(seed).random((size, dim), np.float32)
        self._inputs[:] = (2 * uniform - 1) / dim

        self.counts = corpus.counts.copy()
        """The word counts in this corpus and in any that the vectors were trained on before."""
        self.counts[:FIRST_WORD] = 0
        rows = np.arange(FIRST_WORD, size)
        if base is not None:
            known = corpus.vocabulary.encode(base.vocabulary.tokens)  # fastText's may hold </s>.
            self._inputs[known] = base.vectors
            if base.context_vectors is not None and not is_tree:
                self._outputs[known] = base.context_vectors
            if base.counts is not None:
                self.counts[known] += base.counts
            rows = np.concatenate([known, np.setdiff1d(rows, known)])
        if base is None or base.counts is not None:  # Without counts, keep the base's order.
            rows = rows[np.argsort(-self.counts[rows], kind="stable")]
        self._ranked, self._lengths, self.parts = rows, lengths, NO_PARTS
        if lengths:
            self._add_ngrams(lengths, base)

    def _add_ngrams(self, lengths: Lengths, base: WordVectors | None) -> None:
        """Put the rows that n-grams share after the words' own. Each word keeps its vector."""
        self.parts, self._hashes, self._ngram_rows = parts_of(
            self._corpus.vocabulary.tokens, lengths
        )
        wanted, size = self._inputs, int(self.parts.rows.max()) + 1
        self.flat_inputs = aligned_zeros(size * self.width)
        self._inputs = self.flat_inputs.reshape(size, -1)[:, : wanted.shape[1]]
        known: slice | Ids = slice(None)
        if base is not None and base.subwords:
            theirs = base.subwords.rows_of(self._hashes)
            self._inputs[self._ngram_rows[theirs != ABSENT]] = base.subwords.table[
                theirs[theirs != ABSENT]
            ]
            known = self._corpus.vocabulary.encode(base.vocabulary.tokens)
        own_shares = self.parts.shares[self.parts.bounds[:-1], None] if base else 1
        self._inputs[: len(wanted)][known] += ((wanted - self._composed()) / own_shares)[known]

    def _composed(self) -> Floats:
        if not self._lengths:
            return self._inputs
        flat = aligned_zeros(len(self.flat_outputs))
        compose_all(self.parts, self.flat_inputs, self.width, flat)
        return flat.reshape(-1, self.width)[:, : self._inputs.shape[1]]

    def _subwords(self) -> Subwords | None:
        if not (self._lengths and len(self._hashes)):
            return None
        used, rows = np.unique(self._ngram_rows, return_inverse=True)
        return Subwords(self._lengths, self._inputs[used], self._hashes, rows.astype(np.int32))

    def are_finite(self) -> bool:
        return bool(np.isfinite(self.flat_inputs).all() and np.isfinite(self.flat_outputs).all())

    def as_vectors(self, history: dict[str, Any]) -> WordVectors:
        rows = self._ranked
        return WordVectors(
            self._corpus.vocabulary.select(rows),
            self._composed()[rows],
            self._corpus.tokenizer,
            counts=self.counts[rows],
            context_vectors=None if self._is_tree else self._outputs[rows],
            history=history,
            subwords=self._subwords(),
        )

    def running_arrays(self) -> dict[str, Array]:
        """What a checkpoint needs besides the vectors."""
        arrays = {"running.nodes": self._outputs.copy()} if self._is_tree else {}
        return arrays | ({"running.parts": self._inputs.copy()} if self._lengths else {})

    def restore(self, arrays: dict[str, Array]) -> None:
        if self._lengths:
            self._inputs[:] = arrays["running.parts"]
        else:
            self._inputs[self._ranked] = arrays["vectors"]
        if self._is_tree:
            self._outputs[:] = arrays["running.nodes"]
        else:
            self._outputs[self._ranked] = arrays["context_vectors"]
