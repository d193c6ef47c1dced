"""Word vectors and their queries. The method names follow gensim's."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from numbers import Real
from typing import Any, Self, Unpack

import numpy as np

from nextword.core.arrays import Array, Floats, Ints, read_only
from nextword.core.errors import NextwordError, did_you_mean, excerpt
from nextword.core.options import require_count, takes
from nextword.keywords import QuestionKeywords
from nextword.records.options import ReadOptions
from nextword.records.source import Files, Lines, Source
from nextword.storage.modelfile import StoredModel
from nextword.text.model import EmbeddingModel
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.registry import stored_tokenizer
from nextword.text.vocabulary import Vocabulary
from nextword.vectors.evaluation import AnalogyResult, SimilarityResult, evaluate_vectors
from nextword.vectors.neighbours import cosine, inverse_lengths, nearest, unit_rows
from nextword.vectors.options import MAPPED_WORDS, MOST_MAPPED_WORDS, QuestionOptions
from nextword.vectors.projection import principal_plane

Key = str | int
"""A word, or its row."""
Term = Key | Array
Terms = Term | Iterable[Term | tuple[Term, float]] | None
"""One term or several. Each of several may have a weight."""
Neighbours = list[tuple[str, float]]

_KEY_TYPES = (str, int, np.integer)
_WORDS_TO_SUGGEST_FROM = 100_000


class UnknownWordError(NextwordError, KeyError):
    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put quotes around it.


class WordVectors(EmbeddingModel):
    """A vector for each word, commonest word first. Similarity is the cosine."""

    kind = "vectors"

    def __init__(
        self,
        words: Vocabulary | Iterable[str],
        vectors: Array,
        tokenizer: Tokenizer | None = None,
        *,
        counts: Ints | None = None,
        context_vectors: Floats | None = None,
        history: dict[str, Any] | None = None,
    ) -> None:
        vocabulary = words if isinstance(words, Vocabulary) else Vocabulary.of(words)
        super().__init__(tokenizer or Tokenizer(), vocabulary)
        self.vectors = read_only(np.ascontiguousarray(vectors, np.float32))
        if self.vectors.ndim != 2 or len(self.vectors) != len(self.vocabulary):
            raise NextwordError(
                f"{len(self.vocabulary)} words need a matrix with as many rows, "
                f"not one of shape {self.vectors.shape}."
            )
        if not isinstance(words, Vocabulary):  # Training and the readers do their own checks.
            self._check_content()
        self.counts = counts
        self.context_vectors = context_vectors
        """The output weights of word2vec, kept so that training can continue."""
        self.history = history or {}

    @property
    def vector_size(self) -> int:
        return int(self.vectors.shape[1])

    @property
    def losses(self) -> list[float]:
        """The mean loss of a prediction in each epoch of training, in nats."""
        return list(self.history.get("losses", ()))

    @cached_property
    def index_to_key(self) -> list[str]:
        return list(self.vocabulary)

    @cached_property
    def key_to_index(self) -> dict[str, int]:
        return dict(zip(self.index_to_key, range(len(self)), strict=True))

    def __len__(self) -> int:
        return len(self.vectors)

    def __iter__(self) -> Iterator[str]:
        return iter(self.index_to_key)

    def __contains__(self, key: object) -> bool:
        return self._find(key) is not None

    def __getitem__(self, keys: Key | Iterable[Key]) -> Floats:
        """A word's vector, or a matrix for several words."""
        if isinstance(keys, _KEY_TYPES):
            return self.get_vector(keys)
        return self.vectors[list(map(self.get_index, keys))]

    def __str__(self) -> str:
        return f"{len(self):,} words, {self.vector_size} dimensions, tokenizer {self.tokenizer}"

    def get_index(self, key: Key | np.integer, default: int | None = None) -> int:
        if (index := self._find(key)) is not None:
            return index
        if default is not None:
            return default
        hint = did_you_mean(str(key), islice(self, _WORDS_TO_SUGGEST_FROM))
        raise UnknownWordError(
            f"{excerpt(key)} has no vector.{hint or ' It may have been too rare in the corpus.'}"
        )

    def get_vector(self, key: Key | np.integer, norm: bool = False) -> Floats:
        vector = self.vectors[self.get_index(key)]
        return unit_rows(vector) if norm else vector

    def get_normed_vectors(self) -> Floats:
        return unit_rows(self.vectors)

    def get_mean_vector(
        self,
        text: str | Iterable[Term],
        *,
        pre_normalize: bool = True,
        post_normalize: bool = False,
    ) -> Floats:
        """The mean over the known words of a text or a list; zeros if there are none."""
        terms = self.tokenizer.tokenize(text) if isinstance(text, str) else text
        rows, vectors = [], []
        for term in terms:
            if (row := self._find(term)) is not None:
                rows.append(row)
            elif not isinstance(term, str):
                vectors.append(self._vector_of(term, norm=False))
        weights = self._inverses.take(rows) if pre_normalize else np.ones(len(rows), np.float32)
        total: Floats = sum(vectors, weights.dot(self.vectors.take(rows, axis=0)))
        count = np.float32(max(len(rows) + len(vectors), 1))
        return unit_rows(total) if post_normalize else total / count

    def similarity(self, first: Key, second: Key) -> float:
        return cosine(self.get_vector(first), self.get_vector(second))

    def distance(self, first: Key, second: Key) -> float:
        return 1 - self.similarity(first, second)

    def n_similarity(self, first: str | Iterable[Term], second: str | Iterable[Term]) -> float:
        """The cosine between the means of two texts or lists."""
        means = [self.get_mean_vector(words, pre_normalize=False) for words in (first, second)]
        return cosine(*means)

    def doesnt_match(self, words: Iterable[str]) -> str:
        """The odd one out: the word farthest from the mean of all."""
        listed = [] if isinstance(words, str) else list(words)
        if len(listed) < 2:
            raise NextwordError(f"Expected a list of two or more words, not {excerpt(words)}.")
        rows = unit_rows(self[listed])
        return listed[int((rows @ rows.mean(0)).argmin())]

    def analogy(self, a: str, b: str, c: str, topn: int = 10) -> Neighbours:
        """`a` is to `b` as `c` is to what?"""
        return self.most_similar([b, c], [a], topn)

    def most_similar(
        self,
        positive: Terms = (),
        negative: Terms = (),
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> Neighbours:
        """The words nearest to the sum of `positive` minus `negative`, except those given."""
        (found,) = self.most_similar_batch([positive], [negative], topn, restrict_vocab)
        return found

    def similar_by_word(
        self, term: Term, topn: int = 10, restrict_vocab: int | None = None
    ) -> Neighbours:
        return self.most_similar([term], None, topn, restrict_vocab=restrict_vocab)

    similar_by_vector = similar_by_word

    def most_similar_batch(
        self,
        positives: Iterable[Terms],
        negatives: Iterable[Terms] | None = None,
        topn: int = 10,
        restrict_vocab: int | None = None,
    ) -> list[Neighbours]:
        """`most_similar` for each of many queries. This is much faster than a loop."""
        require_count("top", topn)
        if isinstance(positives, str):
            raise NextwordError("Expected a list of queries, but got one string. Use most_similar.")
        positives = list(positives)
        negatives = [()] * len(positives) if negatives is None else list(negatives)
        if len(negatives) != len(positives):
            raise NextwordError(
                f"There are {len(positives)} positives but {len(negatives)} negatives."
            )
        queries = np.zeros((len(positives), self.vector_size), np.float32)
        given = list(map(self._compose, positives, negatives, queries))
        spare = max(map(len, given), default=0)  # A query's words may be among its nearest.
        rows, cosines = self.nearest(queries, topn + spare, restrict_vocab)
        answers = []
        for skip, near, near_cosines in zip(given, rows.tolist(), cosines.tolist(), strict=True):
            pairs = zip(near, near_cosines, strict=True)
            answers.append([(self.index_to_key[r], c) for r, c in pairs if r not in skip][:topn])
        return answers

    def word_map(
        self, words: Iterable[str] = (), count: int | None = None
    ) -> dict[str, tuple[float, float]]:
        """2D coordinates of these words and their neighbours, or else of the commonest words."""
        require_count("count", count := MAPPED_WORDS if count is None else count)
        rows = list(map(self.get_index, [words] if isinstance(words, str) else words))
        if max(count, len(rows)) > MOST_MAPPED_WORDS:
            raise NextwordError(f"A map holds up to {MOST_MAPPED_WORDS} words. Ask for fewer.")
        near = (
            self.nearest(self.vectors[rows], count, None)[0].T
            if rows
            else np.arange(min(count, len(self)))
        )
        rows = list(dict.fromkeys([*rows, *near.ravel().tolist()]))[: max(count, len(set(rows)))]
        points = principal_plane(self.vectors[rows]).tolist()
        return {self.index_to_key[row]: (x, y) for row, (x, y) in zip(rows, points, strict=True)}

    def nearest(
        self, queries: Floats, count: int, restrict_vocab: int | None
    ) -> tuple[Ints, Floats]:
        """Each query's nearest rows and their cosines, among the first `restrict_vocab` words."""
        if restrict_vocab is not None:
            require_count("restrict_vocab", restrict_vocab)
        vectors, inverses = self.vectors[:restrict_vocab], self._inverses[:restrict_vocab]
        return nearest(vectors, inverses, queries, count)

    @takes(QuestionOptions)
    def evaluate(
        self,
        questions: Files | None = None,
        *,
        lines: Lines | None = None,
        **options: Unpack[QuestionKeywords],
    ) -> AnalogyResult | SimilarityResult:
        """Score on analogies or on word pairs, using the commonest words and ignoring case."""
        settings = QuestionOptions.from_keywords(options)
        source = Source(questions, lines, ReadOptions.taken_from(settings))
        return evaluate_vectors(self, source, settings.restrict_vocab)

    @cached_property
    def _inverses(self) -> Floats:
        return inverse_lengths(self.vectors)

    def _check_content(self) -> None:
        for row, word in enumerate(self):
            if not word or self.key_to_index[word] != row:
                raise NextwordError(f"The word {word!r}, at row {row}, is empty or comes twice.")
        for row in np.flatnonzero(~np.isfinite(self.vectors).all(axis=1)).tolist():
            raise NextwordError(f"The vector of {self.vocabulary[row]!r} is not finite.")

    def _find(self, key: object) -> int | None:
        if not isinstance(key, str):
            is_row = isinstance(key, int | np.integer) and 0 <= key < len(self)
            return int(key) if is_row else None  # type: ignore[call-overload]
        index = self.key_to_index.get(key)
        return self.key_to_index.get(self.tokenizer.normalise(key)) if index is None else index

    def _vector_of(self, term: Any, norm: bool) -> Floats:
        if isinstance(term, _KEY_TYPES):
            row = self.get_index(term)
            return np.asarray(self.vectors[row] * (self._inverses[row] if norm else 1))
        if _is_vector(term) and len(term) == self.vector_size and np.isfinite(term).all():
            return np.asarray(term, np.float32)
        raise NextwordError(
            f"Expected a word or {self.vector_size} finite floats, not {excerpt(term)}."
        )

    def _compose(self, positive: Any, negative: Any, query: Floats) -> set[int]:
        """Add the terms into `query`, and return the rows of the words among them."""
        rows = set()
        for terms, sign in ((positive, 1), (negative, -1)):
            is_single = isinstance(terms, _KEY_TYPES) or _is_vector(terms)
            for item in [terms] if is_single else () if terms is None else terms:
                is_weighted = isinstance(item, tuple) and isinstance(item[-1], Real)
                term, weight = item if is_weighted else (item, sign)
                query += self._vector_of(term, norm=True) * weight
                if isinstance(term, _KEY_TYPES):
                    rows.add(self.get_index(term))
        if not query.any():
            raise NextwordError("These terms add up to nothing. Give a word to find neighbours of.")
        return rows

    def info(self) -> dict[str, Any]:
        return {"kind": self.kind, "dim": self.vector_size, **self._text_info(), **self.history}

    def to_stored(self) -> StoredModel:
        held = {name: getattr(self, name) for name in ("vectors", "counts", "context_vectors")}
        arrays = {name: array for name, array in held.items() if array is not None}
        return self._stored({"history": self.history}, arrays)

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        return cls(
            Vocabulary.from_array(stored.arrays["vocabulary"]),
            stored.arrays["vectors"],
            stored_tokenizer(stored),
            counts=stored.arrays.get("counts"),
            context_vectors=stored.arrays.get("context_vectors"),
            history=stored.settings["history"],
        )


def _is_vector(term: object) -> bool:
    return isinstance(term, np.ndarray) and term.ndim == 1 and term.dtype.kind == "f"
