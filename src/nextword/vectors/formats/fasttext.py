"""Reading fastText's .bin files. The matrix is mapped, and vectors are composed when asked for."""

import struct
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nextword.core.arrays import Array, Bytes, Floats, Ints, read_only
from nextword.core.errors import NextwordError
from nextword.core.parallel import for_each, slices
from nextword.jit.intrinsics import load_eight, prefetch
from nextword.jit.kernels import kernel
from nextword.loading.options import LoadOptions
from nextword.storage import files
from nextword.storage.registry import Format
from nextword.text.hash_table import keys_of
from nextword.text.model import EmbeddingModel
from nextword.text.tokenizers.registry import tokenizer_for_import
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import Vocabulary
from nextword.vectors.model import WordVectors
from nextword.vectors.options import LONGEST_NGRAM, MAX_DIM
from nextword.vectors.subwords import Lengths, Subwords

_HEADER, _MATRIX_HEADER = struct.Struct("<4xi12id3i2q"), struct.Struct("<?2q")
_CLASSIFIER, _AFTER_WORD = 3, 10  # A word is followed by a NUL, its count and its type.
_WORDS_PER_TASK, _AHEAD = 1 << 13, 6


def read_fasttext(path: Path, file_format: Format, options: LoadOptions) -> "FasttextVectors":
    data = np.frombuffer(files.content_of(path), np.uint8)
    _require(len(data) >= _HEADER.size, path, "it is cut short")
    version, dim, *settings, buckets, least, most, _, _, entries, words, _, _, pruned = (
        _HEADER.unpack_from(data.data)
    )
    if version not in (11, 12):
        raise NextwordError(
            f"{path} has version {version} of fastText's format, not 11 or 12. Use its .vec file."
        )
    if settings[-1] == _CLASSIFIER:
        raise NextwordError(
            f"{path} is a fastText classifier{', and quantised' * (pruned >= 0)}, and only word "
            "vectors are read. Use fastText itself, or train one here: nextword train classifier"
        )
    is_sound = 0 < dim <= MAX_DIM and buckets >= 0 and least >= 0 and 0 <= most <= LONGEST_NGRAM
    _require(is_sound and 0 < words == entries, path, "its header is impossible")
    _require(
        words * (_AFTER_WORD + 4 * dim) < len(data),
        path,
        "it is too short for the words that its header counts",
    )
    starts, stops, counts = np.empty((3, words), np.int64)
    end = _find_words(data, _HEADER.size, starts, stops, counts) + 8 * min(
        max(pruned, 0), len(data)
    )
    _require(
        0 < end <= len(data) - _MATRIX_HEADER.size and (stops > starts).all(),
        path,
        "its list of words is cut short",
    )
    is_quantized, *shape = _MATRIX_HEADER.unpack_from(data.data, end)
    if is_quantized:
        raise NextwordError(
            f"{path} is a quantised fastText model, which is not read. Use the original."
        )
    _require(shape == [words + buckets, dim], path, "its matrix does not fit its header")
    matrix = data[end + _MATRIX_HEADER.size :][: 4 * shape[0] * dim]
    _require(len(matrix) == 4 * shape[0] * dim, path, "it is cut short")
    lengths = Lengths(least, most * (buckets > 0 and least <= most), False)
    written = Tokens(data[:end].tobytes(), starts, stops)
    return FasttextVectors(
        written, counts, matrix.view(np.float32).reshape(shape), lengths, options
    )


def _require(condition: object, path: Path, reason: str) -> None:
    if not condition:
        raise NextwordError(f"{path} is damaged: {reason}. Get a whole copy.")


class FasttextVectors(WordVectors):
    """A word's vector is the mean of its own row and the rows of its character n-grams."""

    def __init__(
        self, written: Tokens, counts: Ints, matrix: Floats, lengths: Lengths, options: LoadOptions
    ) -> None:
        packed = written.pack().decode(errors="backslashreplace").encode()
        EmbeddingModel.__init__(self, tokenizer_for_import(options), Vocabulary(packed))
        self._written, self._matrix, self._lengths, self._threads = (
            written,
            matrix,
            lengths,
            options.threads,
        )
        self.counts, self.context_vectors = counts.clip(0, 1 << 48), None
        self.history = {"imported": "fastText"}
        self.subwords = Subwords(lengths, matrix[len(written) :]) if lengths.most else None

    @property
    def vector_size(self) -> int:
        return int(self._matrix.shape[1])

    @cached_property
    def vectors(self) -> Floats:  # type: ignore[override]
        vectors = np.zeros((len(self), self.vector_size), np.float32)
        for_each(
            lambda part: self._compose_rows(part, vectors[part]),
            slices(len(self), _WORDS_PER_TASK),
            self._threads,
        )
        return read_only(vectors)

    def _row(self, row: int) -> Floats:
        vector: Floats = np.zeros(self.vector_size, np.float32)
        self._compose_rows(slice(row, row + 1), vector[None])
        return read_only(vector)

    def _compose_rows(self, part: slice, vectors: Floats) -> None:
        words = self._written.select(part)
        hashes, bounds = self._lengths.hashes_of(words)
        rows = len(self) + hashes % max(len(self._matrix) - len(self), 1)
        is_whole = keys_of(words) == keys_of(Tokens.of(["</s>"]))  # fastText gives this no n-grams.
        stops = np.where(is_whole, bounds[:-1], bounds[1:])
        _average(self._matrix.view(np.uint8), part.start, rows, bounds, stops, vectors)

    def size_in_bytes(self) -> int:
        return self._matrix.nbytes

    def _reduce_by_value(self) -> tuple[Any, ...]:
        return WordVectors.from_stored(self.to_stored()).__reduce__()


@kernel
def _find_words(data: Bytes, at: int, starts: Ints, stops: Ints, counts: Ints) -> int:
    """Return where the list of words ends, or a negative number if the file ends first."""
    for word in range(len(starts)):
        starts[word] = at
        while at < len(data) and data[at]:
            at += 1
        if at + _AFTER_WORD > len(data):
            return -(1 << 62)
        stops[word], counts[word], at = at, load_eight(data, at + 1), at + _AFTER_WORD
    return at


@kernel
def _average(
    matrix: Array, first_word: int, rows: Ints, starts: Ints, stops: Ints, vectors: Floats
) -> None:
    """The matrix comes as bytes, because the file does not align its floats."""
    for word in range(len(vectors)):
        vector, share = vectors[word], np.float32(1 / (1 + stops[word] - starts[word]))
        for at in range(starts[word] - 1, stops[word]):
            for byte in range(0, matrix.shape[1] if at + _AHEAD < len(rows) else 0, 64):
                prefetch(matrix, rows[at + _AHEAD] * matrix.shape[1] + byte)
            row = matrix[first_word + word if at < starts[word] else rows[at]].view(np.float32)
            for column in range(len(vector)):
                vector[column] += share * row[column]
