"""Word vectors and the questions they answer. Where gensim has a name for one, it is used."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from nextword.core import files
from nextword.core.arrays import Array, Floats, Ints, read_only
from nextword.core.errors import NextwordError, did_you_mean
from nextword.core.model import Model
from nextword.core.modelfile import StoredModel
from nextword.core.options import require_count
from nextword.core.progress import log
from nextword.text.registry import import_advice, stored_tokenizer
from nextword.text.tokenizers import Tokenizer
from nextword.text.vocabulary import Vocabulary
from nextword.vectors.neighbours import inverse_lengths, nearest, unit_rows
from nextword.vectors.options import EVALUATED_WORDS

if TYPE_CHECKING:
    from nextword.vectors.evaluation import AnalogyResult, SimilarityResult

Term = str | Array
"""A word, or a vector."""
Terms = Term | Iterable[Term | tuple[Term, float]]
"""One term, or several, each perhaps with a weight."""
Neighbours = list[tuple[str, float]]

_WORDS_TO_SUGGEST_FROM = 100_000


class UnknownWordError(NextwordError, KeyError):
    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put quotes around it


class WordVectors(Model):
    """A vector for each word, commonest word first. Similarity is the cosine."""

    kind = "vectors"
    noun = "word vectors"
    export_suffixes = (".vec", ".bin", ".glove")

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
        self.vocabulary = words if isinstance(words, Vocabulary) else Vocabulary.of(words)
        self.vectors: Floats = read_only(np.ascontiguousarray(vectors, np.float32))
        if self.vectors.ndim != 2 or len(self.vectors) != len(self.vocabulary):
            raise NextwordError(
                f"{len(self.vocabulary)} words need a matrix with as many rows, "
                f"not one of shape {self.vectors.shape}."
            )
        self.tokenizer = tokenizer or Tokenizer()
        self.counts = counts
        self.context_vectors = context_vectors
        """The other half of word2vec's weights, kept so that training can go on."""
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

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._find(word) is not None

    def __getitem__(self, words: str | Iterable[str]) -> Floats:
        """A word's vector, or a matrix for several words."""
        if isinstance(words, str):
            return self.get_vector(words)
        return self.vectors[list(map(self.get_index, words))]

    def __str__(self) -> str:
        return f"{len(self):,} words, {self.vector_size} dimensions, tokenizer {self.tokenizer}"

    def get_index(self, word: str) -> int:
        index = self._find(word)
        if index is None:
            hint = did_you_mean(str(word), islice(self, _WORDS_TO_SUGGEST_FROM))
            raise UnknownWordError(
                f"{word!r} has no vector.{hint or ' It may have been too rare in the corpus.'}"
            )
        return index

    def get_vector(self, word: str, norm: bool = False) -> Floats:
        vector = self.vectors[self.get_index(word)]
        return unit_rows(vector) if norm else vector

    def get_mean_vector(
        self, text: str | Iterable[str], *, pre_normalize: bool = True, post_normalize: bool = False
    ) -> Floats:
        """The mean over the known words of a text or a token list; zeros if there are none."""
        tokens = self.tokenizer.tokenize(text) if isinstance(text, str) else text
        rows = self[[token for token in tokens if token in self]]
        mean: Floats = (unit_rows(rows) if pre_normalize else rows).sum(0) / max(len(rows), 1)
        return unit_rows(mean) if post_normalize else mean

    def similarity(self, first: str, second: str) -> float:
        return float(self.get_vector(first, norm=True) @ self.get_vector(second, norm=True))

    def doesnt_match(self, words: Sequence[str]) -> str:
        """The odd one out: the word farthest from the mean of all."""
        if isinstance(words, str) or len(words) < 2:
            raise NextwordError(f"Expected a list of two or more words, not {words!r}.")
        rows = unit_rows(self[words])
        return words[int((rows @ rows.mean(0)).argmin())]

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
        """The words nearest to the sum of `positive` less `negative`, apart from those given."""
        return self.most_similar_batch([positive], [negative], topn, restrict_vocab=restrict_vocab)[
            0
        ]

    def most_similar_batch(
        self,
        positives: Iterable[Terms],
        negatives: Iterable[Terms] | None = None,
        topn: int = 10,
        *,
        restrict_vocab: int | None = None,
    ) -> list[Neighbours]:
        """`most_similar` for each of many queries, many times quicker than a loop."""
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
        rows, cosines = self.nearest(
            queries, topn + max(map(len, given), default=0), restrict_vocab
        )
        words = self.index_to_key
        return [
            [(words[row], cosine) for row, cosine in zip(*found, strict=True) if row not in own][
                :topn
            ]
            for own, *found in zip(given, rows.tolist(), cosines.tolist(), strict=True)
        ]

    def nearest(
        self, queries: Floats, count: int, restrict_vocab: int | None
    ) -> tuple[Ints, Floats]:
        """Row numbers and cosines, among the first `restrict_vocab` words."""
        if restrict_vocab is not None:
            require_count("restrict_vocab", restrict_vocab)
        return nearest(
            self.vectors[:restrict_vocab], self._inverses[:restrict_vocab], queries, count
        )

    def evaluate(
        self,
        path: files.PathLike,
        *,
        restrict_vocab: int = EVALUATED_WORDS,
        encoding: str = "utf-8",
    ) -> "AnalogyResult | SimilarityResult":
        """Score on a file of analogies or of word pairs, using the commonest words, in any case."""
        from nextword.vectors.evaluation import evaluate

        require_count("restrict_vocab", restrict_vocab)
        return evaluate(self, Path(path), restrict_vocab, encoding)

    @cached_property
    def _inverses(self) -> Floats:
        return inverse_lengths(self.vectors)

    def _find(self, word: str) -> int | None:
        index = self.key_to_index.get(word)
        return (
            self.key_to_index.get(self.tokenizer.normalise(str(word))) if index is None else index
        )

    def _compose(self, positive: Terms, negative: Terms, query: Floats) -> set[int]:
        """Add the terms into `query`, and return the rows of the words among them."""
        rows, count = set(), 0
        for terms, sign in ((positive, 1), (negative, -1)):
            is_single = isinstance(terms, str) or (
                isinstance(terms, np.ndarray) and terms.ndim == 1
            )
            for item in [terms] if is_single else terms:
                term, weight = item if isinstance(item, tuple) else (item, sign)
                count += 1
                if isinstance(term, str):
                    rows.add(row := self.get_index(term))
                    query += self.vectors[row] * (weight * self._inverses[row])
                elif np.shape(term) == query.shape and np.isfinite(term).all():
                    query += np.asarray(term) * weight
                else:
                    raise NextwordError(
                        f"Expected a word or {self.vector_size} finite numbers, not {term!r:.60}."
                    )
        if not count:
            raise NextwordError("Give at least one word to find the neighbours of.")
        return rows

    def info(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "vocabulary": len(self),
            "dim": self.vector_size,
            **self.tokenizer.settings(),
            **self.history,
        }

    def export(self, path: Path, threads: int | None) -> None:
        from nextword.vectors.writer import write_vectors

        write_vectors(path, self.vocabulary, self.vectors, threads)
        log.info(f"This format does not store the tokenizer. {import_advice(self.tokenizer)}")

    def to_stored(self) -> StoredModel:
        arrays: dict[str, Array] = {
            "vocabulary": self.vocabulary.to_array(),
            "vectors": self.vectors,
        }
        for name in ("counts", "context_vectors"):
            if (array := getattr(self, name)) is not None:
                arrays[name] = array
        settings = {"text": self.tokenizer.settings(), "history": self.history}
        return StoredModel(self.kind, settings, arrays | self.tokenizer.arrays())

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
