"""Opening a KenLM binary file. It is mapped and queried in place, and converted only on demand."""

import contextlib
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from nextword.core.arrays import Array, Floats, Ints, read_only
from nextword.core.errors import NextwordError
from nextword.lm.model import LanguageModel
from nextword.loading.options import LoadOptions
from nextword.ngram.formats.kenlm.conversion import converted
from nextword.ngram.formats.kenlm.words import read_words
from nextword.ngram.kenlm.layout import BadFileError, Layout
from nextword.ngram.kenlm.queries import KenlmTables, fill_probabilities
from nextword.ngram.model import NgramModel
from nextword.ngram.options import BACKS_OFF
from nextword.ngram.trie.packed import Trie
from nextword.storage import files
from nextword.storage.model import Origin
from nextword.storage.registry import Format
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.registry import tokenizer_for_import
from nextword.text.vocabulary import START

_SAMPLED_PIECES, _PIECE_BYTES = 64, 1024


def read_kenlm(path: Path, file_format: Format, options: LoadOptions) -> "KenlmModel":
    return KenlmModel(path, tokenizer=tokenizer_for_import(options), options=options)


class KenlmModel(NgramModel):
    """An n-gram model in a KenLM file. Pruning, merging or saving it builds a trie first."""

    tables: KenlmTables

    def __init__(self, path: Path, *, tokenizer: Tokenizer, options: LoadOptions) -> None:
        self._path, self._threads, status = path, options.threads, path.stat()
        data = np.frombuffer(files.content_of(path), np.uint8)
        with self._naming_the_file():
            layout = Layout.of_file(data)
            vocabulary, file_ids = read_words(path, data, layout, tokenizer, options)
        LanguageModel.__init__(self, tokenizer, vocabulary)
        self.tables = KenlmTables(data, layout.columns, layout.is_trie, read_only(file_ids))
        self.sizes, self.miss_rule = [len(vocabulary), *layout.counts[1:]], BACKS_OFF
        self.state_limits = np.full(self.order, file_ids.max() + 1, np.int64)
        self.quantized_bits = layout.packing.prob_bits
        self.history = {"imported": f"KenLM, {layout.name}"}
        reopen = partial(KenlmModel, tokenizer=tokenizer, options=options)
        self.origin = Origin(path.resolve(), str(self.fingerprint), status, reopen)

    @contextlib.contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except BadFileError as error:
            raise NextwordError(f"{self._path} {error}") from None

    @cached_property
    def trie(self) -> Trie:
        self.vocabulary.tokens  # noqa: B018 (a file without words fails here, and not after the work)
        with self._naming_the_file():
            return converted(self.tables, self.sizes, self._threads)

    @cached_property
    def fingerprint(self) -> int:
        """Only a few pieces are hashed, so that opening a large file reads little of it."""
        data = self.tables.records
        starts = range(0, len(data), len(data) // _SAMPLED_PIECES + 1)
        sample = b"".join(data[start : start + _PIECE_BYTES].tobytes() for start in starts)
        return xxhash.xxh3_64_intdigest(sample) >> 1

    def start_state(self) -> Ints:
        state = super().start_state()
        state[0] = self.tables.file_ids[START]
        return state

    def next_probabilities(self, state: Ints) -> Floats:
        probabilities = np.empty(len(self.vocabulary), np.float32)
        fill_probabilities(self.tables, self._checked(state), probabilities)
        probabilities[START] = 0
        return probabilities

    def best_next(self, state: Ints, top: int, allow_unknown: bool) -> tuple[Ints, Array]:
        return LanguageModel.best_next(self, state, top, allow_unknown)

    def size_in_bytes(self) -> int:
        return len(self.tables.records)

    def _reduce_by_value(self) -> tuple[Any, ...]:
        return NgramModel(self.tokenizer, self.vocabulary, self.trie, self.history).__reduce__()
