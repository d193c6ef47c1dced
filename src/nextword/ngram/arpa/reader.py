"""Reading an ARPA file in any writer's dialect.

The header's counts are only advisory, blank lines and the order of lines within a section mean
nothing, spaces do for tabs, and a missing backoff is zero.
"""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from nextword.core import files
from nextword.core.arrays import Ids, Ints
from nextword.core.errors import NextwordError
from nextword.core.formats import ARPA_HEADER
from nextword.core.intrinsics import signed
from nextword.core.kernels import helper, kernel
from nextword.core.parallel import ordered_map
from nextword.core.progress import log, track
from nextword.ngram.arpa.spelling import with_spaces_restored
from nextword.ngram.building import ConflictError, build_trie
from nextword.ngram.model import NgramModel
from nextword.ngram.options import MAX_ORDER
from nextword.ngram.trie import NEVER, UNITS_PER_LOG10, scattered_order
from nextword.text import splitting
from nextword.text.decoding import byte_lines, undecodable
from nextword.text.numbers import parse_number
from nextword.text.options import LoadOptions
from nextword.text.registry import tokenizer_for_import
from nextword.text.table import TokenTable, keys_of
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import END, SPECIAL_TOKENS, START, UNKNOWN, Vocabulary

_HEADER, _AFTER_END = 0, -1  # the sections that are not an order
_HEADING = re.compile(rb"\\(?:(\d{1,9})-grams:|end\\)[ \t]*(?=\n)")
_COUNT = re.compile(rb"ngram[ \t]+(\d{1,9})[ \t]*=[ \t]*(\d{1,18})")
_COST_OF_UNLISTED_UNKNOWN = 100 * UNITS_PER_LOG10  # as in KenLM


def read_arpa(path: Path, options: LoadOptions) -> NgramModel:
    tokenizer = tokenizer_for_import(options)
    parser = _Parser(path, options.encoding)
    sections = groupby(track(_sections(path), "Reading"), key=lambda piece: piece[0])
    levels: list[Ids] = []
    for order, pieces in sections:
        blocks = (block for _, block in pieces)
        if order == _HEADER and not levels:
            declared = parser.counts(b"".join(blocks))
        elif order == _AFTER_END and levels:
            break
        elif order != len(levels) + 1 or order > MAX_ORDER:
            raise parser.error(0, f"expected the heading \\{len(levels) + 1}-grams: here")
        elif order == 1:
            spelled, costs, listed = parser.unigrams(blocks)
            aliases = {} if "<unk>" in spelled else {"<UNK>": "<unk>"}
            vocabulary = with_spaces_restored(spelled.renamed(aliases), tokenizer)
            ids = scattered_order(vocabulary)
            spelled, vocabulary = spelled.select(ids), vocabulary.select(ids)
            levels.append(np.column_stack([np.arange(len(ids), dtype=np.int32), costs[ids]]))
        else:
            levels.append(parser.ngrams(blocks, order, spelled))
    else:
        raise NextwordError(
            f"{path} is cut short: it lacks its last line, \\end\\. Get a whole copy."
        )
    _compare_counts(path, declared, [listed, *map(len, levels[1:])])
    try:
        return NgramModel(tokenizer, vocabulary, build_trie(levels, None), {"imported": "ARPA"})
    except ConflictError as conflict:
        ngram = " ".join(spelled[word] for word in conflict.words)
        raise NextwordError(
            f"{path} lists the n-gram {ngram!r} twice, with different values. Delete one line."
        ) from None


def _sections(path: Path) -> Iterator[tuple[int, bytes]]:
    """Blocks of whole lines, with the section of each. A heading's line is left blank."""
    section, skip = _HEADER, None
    for block in byte_lines(path):
        if skip is None:
            header = ARPA_HEADER.search(block)
            skip = header.start() if header else 0
        start = 0
        for heading in _HEADING.finditer(block, skip) if b"\\" in block else ():
            line_start = block.rfind(b"\n", 0, heading.start()) + 1
            if not block[line_start : heading.start()].strip():
                yield section, block[start:line_start]
                section, start = int(heading[1] or _AFTER_END), heading.end()
        yield section, block[start:]
        skip = 0


def _compare_counts(path: Path, declared: dict[int, int], found: list[int]) -> None:
    for order, count in declared.items():
        if count and order > len(found):
            raise NextwordError(
                f"{path} announces {count:,} {order}-grams but has no section for them. "
                "Get a whole copy, or take that line out of the header."
            )
        if count and count != found[order - 1]:
            log.warning(f"{path} announces {count:,} {order}-grams but lists {found[order - 1]:,}.")


class _BadLineError(Exception):
    """A problem, and its line counted from the start of its block."""

    def __init__(self, block: bytes, position: int, problem: str) -> None:
        self.line, self.problem = block.count(b"\n", 0, position), problem


class _Parser:
    """Parses the sections in turn, and keeps count of the lines for its messages."""

    def __init__(self, path: Path, encoding: str) -> None:
        self._path, self._encoding = path, encoding
        self._line = 1

    def error(self, lines_ahead: int, problem: str) -> NextwordError:
        return NextwordError(
            f"{self._path}, line {self._line + lines_ahead}: {problem}. "
            "Mend that line, or write the model again."
        )

    def counts(self, header: bytes) -> dict[int, int]:
        self._line += header.count(b"\n")
        listed = _COUNT.findall(header, header.rfind(b"\\data\\"))
        return {int(order): int(count) for order, count in listed if int(order)}

    def unigrams(self, blocks: Iterable[bytes]) -> tuple[Vocabulary, Ids, int]:
        """The words, with the specials first; their two costs; and how many the file lists."""
        section = b"".join(blocks)
        try:
            section = section.decode(self._encoding).encode()
            words, rows, lines = _parse(section, 1)
        except UnicodeDecodeError as error:
            line = self._line + section.count(b"\n", 0, error.start)
            raise NextwordError(
                f"{undecodable(str(self._path), line, error, self._encoding)} For a model, give "
                f"it once, to: nextword convert {self._path} model.nw"
            ) from None
        except _BadLineError as bad:
            raise self.error(bad.line, bad.problem) from None

        listed = Vocabulary(words.pack())
        unknown = "<UNK>" if "<UNK>" in listed and "<unk>" not in listed else "<unk>"
        specials = Tokens.of([unknown, *SPECIAL_TOKENS[1:]])
        table = TokenTable(len(words))
        table.add(keys_of(specials))
        ids, firsts = table.add(keys_of(words))
        costs = np.zeros((table.size, 2), np.int32)
        costs[UNKNOWN, 0] = _COST_OF_UNLISTED_UNKNOWN
        costs[ids] = rows[:, 1:]
        for conflict in np.flatnonzero((costs[ids] != rows[:, 1:]).any(axis=1))[:1]:
            line = section.count(b"\n", 0, words.starts[conflict])
            raise self.error(line, f"{listed[conflict]!r} is listed again below, with other values")
        if END not in ids:
            raise self.error(0, "this section lacks </s>, so no sentence could end")
        costs[START, 0] = 0
        self._line += lines
        return Vocabulary(specials.data + words.select(firsts).pack()), costs, len(words)

    def ngrams(self, blocks: Iterable[bytes], order: int, vocabulary: Vocabulary) -> Ids:
        """A row for each line: its ids, then its two costs."""
        spellings = vocabulary.tokens.data.decode().encode(self._encoding, "replace")
        in_file_encoding = (
            vocabulary if spellings == vocabulary.tokens.data else Vocabulary(spellings)
        )

        def parse(block: bytes) -> tuple[Ids, int]:
            words, rows, lines = _parse(block, order)
            ids = in_file_encoding.encode(words, missing=-1)
            if ids.min(initial=0) < 0:
                start, stop = words.starts[ids.argmin()], words.stops[ids.argmin()]
                word = block[start:stop].decode(self._encoding, "replace")
                raise _BadLineError(block, start, f"{word!r:.60} is not among the 1-grams")
            _put_ids(ids, rows)
            return rows, lines

        content = bytearray()
        try:
            for rows, lines in ordered_map(parse, blocks, None):
                content += rows.reshape(-1).data
                self._line += lines
        except _BadLineError as bad:
            raise self.error(bad.line, bad.problem) from None
        return np.frombuffer(content, np.int32).reshape(-1, order + 2)


def _parse(block: bytes, order: int) -> tuple[Tokens, Ids, int]:
    """A block's words, a row for each n-gram with only its costs filled in, and its line count."""
    fields = splitting.split(block, splitting.AT_SPACES, keep_blank=True)
    rows = np.empty((len(fields) // (order + 2) + 1, order + 2), np.int32)
    count, lines, bad = _take_numbers(block, fields.starts, fields.stops, rows)
    if bad >= 0:
        line = block[bad : block.index(b"\n", bad)].decode(errors="replace")
        expected = f"a log-probability, {order} word{'s' * (order > 1)} and perhaps a backoff"
        raise _BadLineError(block, bad, f"expected {expected}, but found {line!r:.80}")
    return fields.select(slice(count * order)), rows[:count], lines


@kernel
def _take_numbers(data: bytes, starts: Ints, stops: Ints, rows: Ids) -> tuple[int, int, int]:
    """Move the numbers into `rows`, and leave only the words at the front of the spans.

    Returns the rows filled, the lines read, and where a malformed line starts, or -1.
    """
    order = rows.shape[1] - 2
    row = lines = first = 0
    while first < len(starts):
        end = first
        while starts[end] != stops[end]:
            end += 1
        if end > first:
            log_prob, log_backoff = parse_number(data, starts[first], stops[first]), 0.0
            if end - first == order + 2:
                log_backoff = parse_number(data, starts[end - 1], stops[end - 1])
            is_sound = log_prob < math.inf and log_backoff * UNITS_PER_LOG10 < NEVER
            if not (is_sound and order + 1 <= end - first <= order + 2):
                return row, lines, starts[first]
            # IRSTLM's rounding can take a probability just above one.
            rows[row, order], rows[row, order + 1] = _cost(min(log_prob, 0.0)), _cost(log_backoff)
            for word in range(order):
                starts[row * order + word] = starts[first + 1 + word]
                stops[row * order + word] = stops[first + 1 + word]
            row += 1
        first, lines = end + 1, lines + 1
    return row, lines, -1


@helper
def _cost(log10: float) -> int:
    return signed(np.rint(min(-log10 * UNITS_PER_LOG10, NEVER)))


@kernel
def _put_ids(ids: Ids, rows: Ids) -> None:
    order = rows.shape[1] - 2
    for row in range(len(rows)):
        for column in range(order):
            rows[row, column] = ids[row * order + column]
