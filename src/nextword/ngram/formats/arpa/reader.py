"""Reading an ARPA file in any writer's dialect.

The header's counts are only hints. Blank lines and the order of lines within a section are
ignored, spaces may replace tabs, and a missing backoff is zero. Whatever KenLM reads gets
KenLM's meaning: the first of repeated entries counts, and `<UNK>` is `<unk>`.
"""

import contextlib
import re
from collections.abc import Generator, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from nextword.core.arrays import Ids
from nextword.core.errors import NextwordError, excerpt
from nextword.core.parallel import ordered_map
from nextword.core.progress import log, track
from nextword.loading.options import LoadOptions
from nextword.ngram.formats.arpa.entries import BadLineError, enter_ids, parse_entries
from nextword.ngram.formats.spelling import decoded_words, with_spaces_restored
from nextword.ngram.model import NgramModel
from nextword.ngram.options import MAX_ORDER
from nextword.ngram.trie.building import build_trie
from nextword.ngram.trie.packed import UNITS_PER_LOG10, scattered_order
from nextword.records.decoding import byte_lines
from nextword.storage.growing import GrowingArray
from nextword.storage.registry import Format
from nextword.storage.signatures import ARPA_HEADER
from nextword.text.hash_table import TokenTable, keys_of
from nextword.text.tokenizers.registry import tokenizer_for_import
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import END, SPECIAL_TOKENS, UNKNOWN, Vocabulary

_HEADER, _AFTER_END = 0, -1  # Other sections are numbered by their order.
_HEADING = re.compile(rb"\\(?:(\d{1,9})-grams:|end\\)[ \t]*(?=\n)")
_COUNT = re.compile(rb"ngram[ \t]+\+?\d+[ \t]*=[ \t]*\+?(\d{1,18})")
_COST_OF_UNLISTED_UNKNOWN = 100 * UNITS_PER_LOG10  # KenLM does the same.
_UNKNOWN_ALIAS = b"<UNK>\0"


def read_arpa(path: Path, file_format: Format, options: LoadOptions) -> NgramModel:
    tokenizer = tokenizer_for_import(options)
    parser = _ArpaParser(path, options.threads)
    declared, written, costs = parser.opening()
    vocabulary = with_spaces_restored(decoded_words(path, written, options.encoding), tokenizer)
    ids = scattered_order(vocabulary)
    vocabulary = vocabulary.select(ids)
    written = Vocabulary(written.tokens.select(ids).pack() + _UNKNOWN_ALIAS)

    def read_levels() -> Iterator[Ids]:
        yield np.column_stack([np.arange(len(ids), dtype=np.int32), costs[ids]])
        yield from parser.higher_orders(written, declared)

    conflicts: list[Ids] = []
    trie = build_trie(read_levels, [len(ids), *declared[1:]], conflicts.append, options.threads)
    _check_counts(path, declared, parser.listed, sum(parser.positives.values()))
    if conflicts:
        ngram = " ".join(vocabulary[word] for word in conflicts[0])
        log.warning(
            f"{path} repeats n-grams with different values, such as {excerpt(ngram)}. "
            "As in KenLM, the first entry is used."
        )
    return NgramModel(tokenizer, vocabulary, trie, {"imported": file_format.name})


def _check_counts(path: Path, declared: list[int], listed: dict[int, int], positives: int) -> None:
    for order, count in enumerate(declared, 1):
        if count and not listed.get(order):
            raise NextwordError(
                f"{path} announces {count:,} {order}-grams but lists none. "
                "Get a whole copy, or take that line out of the header."
            )
        if count > listed.get(order, 0):
            log.warning(f"{path} announces {count:,} {order}-grams but lists {listed[order]:,}.")
    if 2 * positives > sum(listed.values()):
        raise NextwordError(
            f"Most values in {path} are positive, so they are not log-probabilities. "
            "Write the model again, as an ARPA file with log10 values."
        )
    if positives:  # IRSTLM's rounding can take a probability just above one.
        log.warning(f"{path} has positive log-probabilities ({positives:,}). They are read as 0.")


def _pieces(path: Path) -> Iterator[tuple[int, bytes]]:
    """Yield blocks of whole lines, each with its section. A heading's line is left blank."""
    section = _HEADER
    for block in byte_lines(path):
        header = ARPA_HEADER.search(block) if section == _HEADER else None
        start, after_preamble = 0, header.start() if header else 0
        for heading in _HEADING.finditer(block, after_preamble) if b"\\" in block else ():
            line_start = block.rfind(b"\n", 0, heading.start()) + 1
            if not block[line_start : heading.start()].strip():
                yield section, block[start:line_start]
                section, start = int(heading[1] or _AFTER_END), heading.end()
        yield section, block[start:]


class _ArpaParser:
    """Reads the sections in turn, and keeps count of the lines for its messages."""

    def __init__(self, path: Path, threads: int | None) -> None:
        self._path, self._threads = path, threads
        self._line = 1
        self.listed: dict[int, int] = {}
        self.positives: dict[int, int] = {}

    def opening(self) -> tuple[list[int], Vocabulary, Ids]:
        """Return the header's counts, the undecoded words (special ones first) and their costs."""
        with contextlib.closing(self._sections()) as sections:
            header = b"".join(next(sections)[1])
            self._line += header.count(b"\n")
            counts = _COUNT.findall(header, header.rfind(b"\\data\\"))
            vocabulary, costs = self._unigrams(b"".join(next(sections)[1]))
        return list(map(int, counts[:MAX_ORDER])), vocabulary, costs

    def higher_orders(self, vocabulary: Vocabulary, declared: list[int]) -> Iterator[Ids]:
        """Yield a matrix for each order from two up. A row has a line's ids and two costs."""
        for order, blocks in self._sections():
            if order < 2:
                self._line += sum(block.count(b"\n") for block in blocks)
            else:
                yield self._ngrams(blocks, order, vocabulary, sum(declared[order - 1 : order]))

    def _sections(self) -> Generator[tuple[int, Iterator[bytes]], None, None]:
        """Yield the header, then the section of each order."""
        self._line = 1
        groups = groupby(_pieces(self._path), key=itemgetter(0))
        for expected, (section, pieces) in enumerate(groups):
            if section == _AFTER_END and expected > 1:
                return
            if section != expected or section > MAX_ORDER:
                raise self._error(0, f"expected the heading \\{expected}-grams: here")
            yield section, map(itemgetter(1), pieces)
        raise NextwordError(
            f"{self._path} is cut short: it stops at line {self._line - 1}, without \\end\\. "
            "Get a whole copy."
        )

    def _unigrams(self, section: bytes) -> tuple[Vocabulary, Ids]:
        try:
            words, rows, lines, self.positives[1] = parse_entries(section, 1)
        except BadLineError as bad:
            raise self._error(bad.line, bad.problem) from None

        specials, keys = Tokens.of(SPECIAL_TOKENS), keys_of(words)
        keys[keys == keys_of(Tokens.unpack(_UNKNOWN_ALIAS))] = keys_of(specials)[UNKNOWN]
        table = TokenTable(len(words))
        table.add(keys_of(specials))
        ids, firsts = table.add(keys)
        if END not in ids:
            raise self._error(0, "this section lacks </s>, or the file is cut short within it")
        costs = np.zeros((table.size, 2), np.int32)
        costs[UNKNOWN, 0] = _COST_OF_UNLISTED_UNKNOWN
        costs[len(specials) :] = rows[firsts, 1:]
        for special in range(len(specials)):
            if len(entries := rows[ids == special, 1:]):
                costs[special] = entries[-1 if special == UNKNOWN else 0]
        for ignored in np.flatnonzero((costs[ids] != rows[:, 1:]).any(axis=1))[:1]:
            start, stop = words.starts[ignored], words.stops[ignored]
            line = self._line + words.data.count(b"\n", 0, start)
            word = words.data[start:stop].decode(errors="replace")
            log.warning(
                f"{self._path}, line {line}: {excerpt(word)} has another entry, with other values. "
                "As in KenLM, this line is ignored."
            )
        self._line += lines
        self.listed[1] = len(words)
        return Vocabulary(specials.data + words.select(firsts).pack()), costs

    def _ngrams(
        self, blocks: Iterable[bytes], order: int, vocabulary: Vocabulary, likely_size: int
    ) -> Ids:
        def parse(block: bytes) -> tuple[Ids, int, int]:
            words, rows, lines, positives = parse_entries(block, order)
            enter_ids(words, vocabulary, rows)
            return rows, lines, positives

        self.positives[order] = 0
        level = GrowingArray(np.int32, likely_size * (order + 2))
        parsed = ordered_map(parse, blocks, self._threads)
        try:
            for rows, lines, positives in track(parsed, f"Reading {order}-grams"):
                level.extend(rows)
                self.positives[order] += positives
                self._line += lines
        except BadLineError as bad:
            raise self._error(bad.line, bad.problem) from None
        self.listed[order] = level.size // (order + 2)
        return level.array().reshape(-1, order + 2)

    def _error(self, lines_ahead: int, problem: str) -> NextwordError:
        return NextwordError(
            f"{self._path}, line {self._line + lines_ahead}: {problem}. "
            "Fix that line, or get a whole copy of the model."
        )
