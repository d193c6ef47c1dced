"""Word vectors and their queries. Names and arguments follow gensim's."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self, Unpack, overload

import numpy as np

from nextword.core.arrays import Array, Doubles, Floats, Ints, read_only
from nextword.core.errors import NextwordError, excerpt
from nextword.core.options import require_count, takes
from nextword.core.progress import log
from nextword.keywords import QuestionKeywords
from nextword.records.options import ReadOptions
from nextword.records.questions import Analogies, WordPair, read_questions
from nextword.records.source import Files, Lines, Source
from nextword.storage.modelfile import StoredModel
from nextword.text.model import EmbeddingModel
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.joining import JOINER
from nextword.text.tokenizers.registry import stored_tokenizer
from nextword.text.vocabulary import Vocabulary
from nextword.vectors.evaluation import (
    AnalogyResult,
    CaselessWords,
    SimilarityResult,
    score_analogies,
)
from nextword.vectors.neighbours import Directions, cosine, nearest, unit_rows
from nextword.vectors.options import MAPPED_WORDS, MOST_MAPPED_WORDS, QuestionOptions
from nextword.vectors.projection import principal_plane
from nextword.vectors.subwords import Subwords

Key = str | int
"""A word, or its row."""
Term = Key | Array
Terms = Term | Iterable[Term | tuple[Term, float]] | None
"""One term or several. Each of several may have a weight."""
Neighbours = list[tuple[str, float]]

_KEY_TYPES = (str, int, np.integer)
_WORDS_TO_SUGGEST_FROM = 500_000
_LARGEST_COUNT = 1 << 48


class UnknownWordError(NextwordError, KeyError):
    word = ""
    suggestions: Sequence[str] = ()

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put quotes around it.


class EmptyListError(NextwordError, ZeroDivisionError):
    """Programs written for gensim catch this as a `ZeroDivisionError`."""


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
        subwords: Subwords | None = None,
    ) -> None:
        vocabulary = words if isinstance(words, Vocabulary) else Vocabulary.of(words)
        super().__init__(tokenizer or Tokenizer(), vocabulary)
        self.vectors = read_only(np.ascontiguousarray(vectors, np.float32))
        if (
            self.vectors.ndim != 2
            or len(self.vectors) != len(self.vocabulary)
            or not self.vector_size
        ):
            raise NextwordError(
                f"{len(self.vocabulary)} words need a matrix with as many rows, and with columns, "
                f"not one of shape {self.vectors.shape}."
            )
        if not isinstance(words, Vocabulary):  # Training and the readers do their own checks.
            self._check_content()
        self.counts = counts
        self.context_vectors = context_vectors
        """The output weights of word2vec, kept so that training can continue."""
        self.history, self.subwords = history or {}, subwords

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
        return len(self.vocabulary)

    def __iter__(self) -> Iterator[str]:
        return iter(self.index_to_key)

    def __contains__(self, key: object) -> bool:
        return self._find(key) is not None or self._composed(key) is not None

    def __getitem__(self, keys: Key | Iterable[Key]) -> Floats:
        """A word's vector, or a matrix for several words."""
        if isinstance(keys, _KEY_TYPES):
            return self.get_vector(keys)
        return np.array(list(map(self.get_vector, keys)), np.float32).reshape(-1, self.vector_size)

    def __str__(self) -> str:
        return f"{len(self):,} words, {self.vector_size} dimensions, tokenizer {self.tokenizer}"

    def get_index(self, key: Key | np.integer, default: int | None = None) -> int:
        if (index := self._find(key)) is not None:
            return index
        if default is not None:
            return default
        from nextword.vectors.spelling import similar_spellings

        near = similar_spellings(
            self.tokenizer.normalise(str(key)), self.index_to_key[:_WORDS_TO_SUGGEST_FROM]
        )
        hint = (
            f"Did you mean {' or '.join(map(repr, near))}?"
            if near
            else "Give words separately, or train with --phrases."
            if " " in str(key)
            else "It may have been too rare in the corpus."
        )
        error = UnknownWordError(
            f"{excerpt(key)} has no {'row' if key in self else 'vector'}. {hint}"
        )
        error.word, error.suggestions = str(key), near
        raise error

    def get_vector(self, key: Key | np.integer, norm: bool = False) -> Floats:
        """With character n-grams, a word that has no row gets the mean of theirs."""
        if norm:
            return self._vector_of(key)
        if (row := self._find(key)) is None and (composed := self._composed(key)) is not None:
            return composed
        return self._row(self.get_index(key) if row is None else row)

    def _row(self, row: int) -> Floats:
        return self.vectors[row]  # type: ignore[no-any-return]

    def get_normed_vectors(self) -> Floats:
        return unit_rows(self.vectors)

    def get_mean_vector(
        self,
        keys: str | Iterable[Term],
        weights: Iterable[float] | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Floats:
        """The mean over the known words of a text or a list; zeros if there are none."""
        terms = self.tokenizer.tokenize(keys) if isinstance(keys, str) else list(keys)
        if self.subwords:
            terms = [
                self.get_vector(term, pre_normalize)
                if isinstance(term, str) and self._find(term) is None and term in self
                else term
                for term in terms
            ]
        rows, vectors = [], []
        for term in terms:
            if (row := self._find(term)) is not None:
                rows.append(row)
            elif not (ignore_missing and isinstance(term, _KEY_TYPES)):
                vectors.append(self._vector_of(term))
        # Dividing the weights by their total, and not the sum, prevents overflow.
        if weights is None:
            shares = np.empty(len(rows) + len(vectors), np.float32)
            shares.fill(1 / max(len(shares), 1))
        else:
            shares = self._shares_of(terms, list(weights))
        matrix, factors = self.vectors, shares[: len(rows)]
        if pre_normalize:
            matrix, inverses = self._directions
            factors = factors * inverses.take(rows)
        mean: Floats = factors.dot(matrix.take(rows, axis=0))
        if vectors:
            mean += shares[len(rows) :].dot(vectors)
        return unit_rows(mean) if post_normalize else mean

    def _shares_of(self, terms: Sequence[Term], weights: list[float]) -> Floats:
        """The weights of the known words and then of the vectors, divided by their total size."""
        if len(weights) != len(terms):
            raise NextwordError(f"There are {len(terms)} keys but {len(weights)} weights.")
        pairs = list(zip(terms, weights, strict=True))
        used = [weight for term, weight in pairs if term in self]
        used += [weight for term, weight in pairs if not isinstance(term, _KEY_TYPES)]
        return np.array(used, np.float32) / np.float32(sum(map(abs, used)) or 1)

    def similarity(self, w1: Key, w2: Key) -> float:
        return cosine(self.get_vector(w1), self.get_vector(w2))

    def distance(self, w1: Key, w2: Key) -> float:
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: str | Iterable[Term], ws2: str | Iterable[Term]) -> float:
        """The cosine between the means of two texts or lists."""
        first = ws1 if isinstance(ws1, str) else list(ws1)
        second = ws2 if isinstance(ws2, str) else list(ws2)
        if not (first and second):
            raise EmptyListError("One of the two lists is empty. Give words on both sides.")
        return cosine(
            self.get_mean_vector(first, pre_normalize=False),
            self.get_mean_vector(second, pre_normalize=False),
        )

    def doesnt_match(self, words: Iterable[str]) -> str:
        """The odd one out: the word farthest from the mean of all. Unknown words are skipped."""
        if isinstance(words, str):
            raise NextwordError(f"Expected a list of words, not {excerpt(words)}.")
        listed = list(words)
        if unknown := [word for word in listed if word not in self]:
            log.warning(f"These words have no vector, and are skipped: {excerpt(unknown)}")
        known = [word for word in listed if word in self]
        if not known:
            raise NextwordError(f"No word in {excerpt(listed)} has a vector. Give some that do.")
        rows = unit_rows(self[known])
        return min(zip((rows @ rows.sum(0)).tolist(), known, strict=True))[1]

    def analogy(self, a: str, b: str, c: str, topn: int = 10) -> Neighbours:
        """`a` is to `b` as `c` is to what?"""
        return self.most_similar([b, c], [a], topn)

    @overload
    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
    ) -> Neighbours: ...
    @overload
    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: None = ...,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
    ) -> Floats: ...
    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
    ) -> Neighbours | Floats:
        """The words nearest to the sum of `positive` minus `negative`, except those given.

        Only the rows from `clip_start` to `clip_end` are searched, or the first `restrict_vocab`.
        With `topn=None`, the result is an array with the cosine of each of those rows.
        """
        searched = _searched_rows(restrict_vocab, clip_start, clip_end)
        if topn is not None:
            return self._neighbours([positive], [negative], topn, searched)[0]
        query = np.zeros(self.vector_size)
        self._compose(positive, negative, query)
        rows, inverses = self._directions.select(searched)
        return rows.dot(unit_rows(query)) * inverses  # type: ignore[no-any-return]

    def similar_by_word(
        self, word: Term, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.most_similar([word], None, topn, restrict_vocab=restrict_vocab)

    def similar_by_vector(
        self, vector: Term, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.similar_by_word(vector, topn, restrict_vocab)

    def most_similar_batch(
        self,
        positives: Iterable[Terms],
        negatives: Iterable[Terms] | None = None,
        topn: int = 10,
        restrict_vocab: int | None = None,
    ) -> list[Neighbours]:
        """`most_similar` for each of many queries. This is much faster than a loop."""
        if isinstance(positives, str):
            raise NextwordError("Expected a list of queries, but got one string. Use most_similar.")
        positives = list(positives)
        negatives = [()] * len(positives) if negatives is None else list(negatives)
        if len(negatives) != len(positives):
            raise NextwordError(
                f"There are {len(positives)} positives but {len(negatives)} negatives."
            )
        return self._neighbours(positives, negatives, topn, _searched_rows(restrict_vocab))

    def _neighbours(
        self, positives: Sequence[Terms], negatives: Sequence[Terms], topn: int, searched: slice
    ) -> list[Neighbours]:
        if not isinstance(topn, Integral):
            raise NextwordError(f"topn must be a whole number, not {excerpt(topn)}.")
        if topn < 1:
            return [[] for _ in positives]
        queries = np.zeros((len(positives), self.vector_size))
        given = list(map(self._compose, positives, negatives, queries))
        spare = max(map(len, given), default=0)  # A query's words may be among its nearest.
        rows, cosines = nearest(self._directions.select(searched), queries, topn + spare)
        rows += searched.indices(len(self))[0]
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
        given = list(dict.fromkeys([words] if isinstance(words, str) else words))
        if max(count, len(given)) > MOST_MAPPED_WORDS:
            raise NextwordError(f"A map holds up to {MOST_MAPPED_WORDS} words. Ask for fewer.")
        shown = [
            word if (row := self._find(word)) is None else self.index_to_key[row] for word in given
        ]
        near = (
            self.nearest(self[given], count, None)[0].T
            if given
            else np.arange(min(count, len(self)))
        )
        others = map(self.index_to_key.__getitem__, near.ravel().tolist())
        shown = list(dict.fromkeys([*shown, *others]))[: max(count, len(set(shown)))]
        points = principal_plane(self[shown]).tolist()
        return {word: (x, y) for word, (x, y) in zip(shown, points, strict=True)}

    def nearest(
        self, queries: Floats, count: int, restrict_vocab: int | None
    ) -> tuple[Ints, Floats]:
        """Each query's nearest rows and their cosines, among the first `restrict_vocab` words."""
        return nearest(self._directions.select(_searched_rows(restrict_vocab)), queries, count)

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
        questions_read = read_questions(source)
        if isinstance(questions_read, Analogies):
            return score_analogies(self, questions_read, settings.restrict_vocab, str(source))
        similarities = self.similarities(questions_read, settings.restrict_vocab)
        return SimilarityResult.of(questions_read, similarities, str(source))

    def similarities(self, pairs: list[WordPair], restrict_vocab: int) -> Doubles:
        """Each pair's cosine, or NaN if it is not covered. Case is ignored."""
        words = [word for pair in pairs for word in pair[:2]]
        rows = CaselessWords(self, restrict_vocab).rows([words], len(words))[0]
        vectors = np.full((len(words), self.vector_size), np.nan, np.float32)
        for at, (word, row) in enumerate(zip(words, rows.tolist(), strict=True)):
            if row >= 0 or (self.subwords and word in self):
                vectors[at] = self.get_vector(row if row >= 0 else word)
        is_covered = ~np.isnan(vectors[::2, 0] + vectors[1::2, 0])
        return np.where(is_covered, list(map(cosine, vectors[::2], vectors[1::2])), np.nan)

    @cached_property
    def _directions(self) -> Directions:
        with np.errstate(invalid="ignore"):
            directions = Directions.of(self.vectors)
        if np.isnan(directions.inverses).any():  # Opening a `.nw` file does not check the numbers.
            self._check_content()
        return directions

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
        if (index := self.key_to_index.get(key)) is None:
            index = self.key_to_index.get(self.tokenizer.normalise(key))
        if index is None and self.tokenizer.phrases:
            index = self.key_to_index.get(JOINER.join(self.tokenizer.tokenize(key)))
        return index

    def _composed(self, key: object) -> Floats | None:
        if not (self.subwords and isinstance(key, str) and key):
            return None
        vector = self.subwords.vector_of(self.tokenizer.normalise(key))
        return None if vector is None else read_only(vector)

    def _vector_of(self, term: Any) -> Array:
        """A word's unit vector, or a given vector as it is."""
        if isinstance(term, _KEY_TYPES):
            if self.subwords and self._find(term) is None:
                return unit_rows(self.get_vector(term))
            row, (rows, inverses) = self.get_index(term), self._directions
            return np.asarray(rows[row] * inverses[row])
        if _is_vector(term) and len(term) == self.vector_size and np.isfinite(term).all():
            return np.asarray(term, np.float64)
        raise NextwordError(
            f"Expected a word or {self.vector_size} finite floats, not {excerpt(term)}."
        )

    def _compose(self, positive: Any, negative: Any, query: Array) -> set[int]:
        """Add the terms into `query`, and return the rows of the words among them."""
        rows = set()
        for terms, sign in ((positive, 1), (negative, -1)):
            is_single = isinstance(terms, _KEY_TYPES) or _is_vector(terms)
            for item in [terms] if is_single else () if terms is None else terms:
                is_pair = isinstance(item, tuple | list) and len(item) == 2
                term, weight = item if is_pair and isinstance(item[1], Real) else (item, sign)
                query += self._vector_of(term) * np.float64(weight)
                if (row := self._find(term)) is not None:
                    rows.add(row)
        if not query.any():
            raise NextwordError("These terms add up to nothing. Give a word to find neighbours of.")
        if not np.isfinite(query).all():
            raise NextwordError("The sum of these terms is not finite. Check their weights.")
        return rows

    def info(self) -> dict[str, Any]:
        ngrams = {"char_ngrams": list(self.subwords.lengths[:2])} if self.subwords else {}
        return {
            "kind": self.kind,
            "dim": self.vector_size,
            **ngrams,
            **self._text_info(),
            **self.history,
        }

    def to_stored(self) -> StoredModel:
        held = {name: getattr(self, name) for name in ("vectors", "counts", "context_vectors")}
        arrays = {name: array for name, array in held.items() if array is not None}
        if self.subwords is None:
            return self._stored({"history": self.history}, arrays)
        settings = {"history": self.history, "char_ngrams": list(self.subwords.lengths)}
        return self._stored(settings, arrays | self.subwords.arrays())

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        vectors, counts = stored.arrays["vectors"], stored.arrays.get("counts")
        contexts = stored.arrays.get("context_vectors")
        if vectors.dtype != np.float32 or not vectors.size:
            raise ValueError("it has no vectors")
        if contexts is not None and contexts.shape != vectors.shape:
            raise ValueError("the context vectors do not fit the vectors")
        if counts is not None and not (
            counts.shape == vectors.shape[:1]
            and counts.dtype == np.int64
            and 0 <= counts.min() <= counts.max() <= _LARGEST_COUNT
        ):
            raise ValueError("the counts do not fit the words")
        history = stored.settings["history"]
        if (type(history.get("options", {})), type(history.get("losses", []))) != (dict, list):
            raise ValueError("its history cannot be read")
        return cls(
            Vocabulary.from_array(stored.arrays["vocabulary"]),
            vectors,
            stored_tokenizer(stored),
            counts=counts,
            context_vectors=contexts,
            history=history,
            subwords=Subwords.from_stored(stored) if "ngram_vectors" in stored.arrays else None,
        )


def _searched_rows(restrict_vocab: int | None, start: int = 0, stop: int | None = None) -> slice:
    """As in gensim, a limit of zero is no limit."""
    if not restrict_vocab:
        return slice(start, stop or None)
    require_count("restrict_vocab", restrict_vocab)
    return slice(restrict_vocab)


def _is_vector(term: object) -> bool:
    return isinstance(term, np.ndarray) and term.ndim == 1 and term.dtype.kind in "fiu"
