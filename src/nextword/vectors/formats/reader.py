"""Reading word2vec text (fastText's `.vec` too), word2vec binary, and GloVe text.

A file that gensim reads gets gensim's meaning: only a space ends a word, the first vector of a word
counts, and the rows after those that the header announces are ignored.
"""

import codecs
import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Bytes, Floats, Ints
from nextword.core.errors import NextwordError, excerpt
from nextword.core.parallel import ordered_map, slices
from nextword.core.progress import log, track
from nextword.jit.decimals import parse_number
from nextword.jit.intrinsics import signed
from nextword.jit.kernels import helper, kernel
from nextword.loading.options import LoadOptions
from nextword.records.decoding import byte_lines, undecodable_model
from nextword.storage import files
from nextword.storage.growing import GrowingArray
from nextword.storage.registry import Format
from nextword.storage.signatures import VECTORS_HEADER, count_final_numbers, has_line_feeds
from nextword.text.hash_table import TokenTable, keys_of
from nextword.text.tokenizers import splitting
from nextword.text.tokenizers.registry import tokenizer_for_import
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import Vocabulary, with_nuls_escaped
from nextword.vectors.model import WordVectors

_OR_HEADER = "; or else the dimensions in the header, on line 1, are wrong"
_OVERFLOWS = 2.0**128 - 2.0**103  # From here up, a number rounds to infinity in float32.
_LONGEST_BINARY_WORD = 1 << 16
_SPACE, _LINE_FEED, _PLUS, _MINUS, _N, _A = b" \n+-na"
_TO_LOWER = 0x20


class _Rows(NamedTuple):
    words: bytes
    """The words are packed, and not yet decoded."""
    vectors: Floats
    lines: Ints
    is_finite: Array

    @classmethod
    def of(cls, words: Tokens, vectors: Floats, lines: Ints, is_finite: Array) -> "_Rows":
        packed = words.pack()
        if packed.count(0) > len(words):
            spans = map(slice, words.starts, words.stops)
            packed = b"".join(with_nuls_escaped(words.data[span]) + b"\0" for span in spans)
        return cls(packed, vectors, lines, is_finite)

    def first(self, count: int) -> "_Rows":
        words = Tokens.unpack(self.words).select(slice(count))
        return _Rows.of(words, self.vectors[:count], self.lines[:count], self.is_finite[:count])


def read_vectors(path: Path, file_format: Format, options: LoadOptions) -> WordVectors:
    tokenizer = tokenizer_for_import(options)
    header = VECTORS_HEADER.match(files.head_of(path))
    count, dim = map(int, header.groups()) if header else (None, 0)
    if header and not (count and dim):
        raise _bad(path, 1, "the header should give the number of words and of dimensions")
    is_binary = ".bin" in file_format.suffixes
    pieces = (
        _binary_rows(path, header.end(), count or 0, dim)
        if header and is_binary
        else _text_rows(path, count, dim, options.threads)
    )

    # The header may be wrong, so reserve no more than the file could hold.
    capacity = min((count or 1 << 40) * (dim or 1), path.stat().st_size // 4)
    numbers = GrowingArray(np.float32, capacity)
    packed_words, line_numbers, finite_masks = [], [np.empty(0, np.int64)], []
    for rows in track(pieces, "Reading"):
        numbers.extend(rows.vectors)
        packed_words.append(rows.words)
        line_numbers.append(rows.lines)
        finite_masks.append(rows.is_finite)
    lines = np.concatenate(line_numbers)
    if len(lines) < (count or 0):
        raise NextwordError(
            f"{path}, line 1: the header announces {count:,} words, but the file holds "
            f"{len(lines):,}. If it is cut short, get a whole copy; otherwise correct the header."
        )
    vocabulary = _decoded(path, b"".join(packed_words), lines, options)
    vectors = numbers.array().reshape(len(lines), -1)
    kept = _usable_rows(path, vocabulary, np.concatenate(finite_masks), lines, options.keep_first)
    if len(kept) < len(lines):
        vocabulary, vectors = vocabulary.select(kept), _compacted(vectors, kept)
    return WordVectors(vocabulary, vectors, tokenizer, history={"imported": file_format.name})


def _usable_rows(
    path: Path, words: Vocabulary, is_finite: Array, lines: Ints, expects_repeats: bool
) -> Ints:
    """Leave out the rows that a model cannot hold, with a warning for each kind."""
    is_empty = words.tokens.starts == words.tokens.stops
    named, is_repeated = np.flatnonzero(~is_empty), ~is_empty
    is_repeated[named[TokenTable(len(named)).add(keys_of(words.tokens)[named])[1]]] = False
    kept = np.flatnonzero(is_finite & ~is_empty & ~is_repeated)
    if not len(kept):
        raise _bad(path, lines[0], "no row has both a word and finite numbers")
    for is_skipped, problem in [
        (is_empty, "has no word"),
        (~is_finite, "has numbers that are not finite"),
        (is_repeated & (not expects_repeats), "repeats an earlier word"),
    ]:
        if len(skipped := np.flatnonzero(is_skipped)):
            log.warning(
                f"{path}, line {lines[skipped[0]]}: the row of {excerpt(words[skipped[0]])} "
                f"{problem}, and is skipped. Rows of this kind: {len(skipped):,}."
            )
    return kept


def _compacted(vectors: Floats, kept: Ints) -> Floats:
    """Move the kept rows to the front, in place, since a copy would double the memory."""
    for part in slices(len(kept), files.BLOCK_BYTES // vectors[0].nbytes + 1):
        vectors[part] = vectors[kept[part]]
    return vectors[: len(kept)]


def _decoded(path: Path, packed: bytes, lines: Ints, options: LoadOptions) -> Vocabulary:
    encoding, errors = options.encoding, "backslashreplace" if options.escape_bytes else "strict"
    try:
        vocabulary = Vocabulary(packed.decode(encoding, errors).encode())
    except UnicodeDecodeError as error:
        line = lines[min(packed.count(0, 0, error.start), len(lines) - 1)]
        raise NextwordError(
            f"{undecodable_model(path, line, error, encoding)} "
            "If only some words are broken, give --escape-bytes instead."
        ) from None
    if len(vocabulary) != len(lines):
        raise NextwordError(f"The words in {path} are not {encoding}. Check --encoding.")
    return vocabulary


def _bad(path: Path, line: int, problem: str) -> NextwordError:
    return NextwordError(f"{path}, line {line}: {problem}. Fix that line, or get a whole copy.")


def _warn_of_more(path: Path, count: int) -> None:
    log.warning(
        f"{path} goes on after the {count:,} words that its header announces. As in gensim, the "
        "rest is ignored. To read it, correct the header, on line 1."
    )


def _text_rows(path: Path, count: int | None, dim: int, threads: int | None) -> Iterator[_Rows]:
    """Parse a text file. Without a header, `dim` is 0, and is then taken from the first line."""
    blocks = map(with_nuls_escaped, _lines(path))
    head, line, source = next(blocks).removeprefix(codecs.BOM_UTF8), 1, "the header says"
    if dim:
        head, line = head.partition(b"\n")[2], 2
    else:
        first = next(filter(bytes.strip, head.split(b"\n")), b"")
        dim, source = count_final_numbers(first), "on the first line"

    def parse(block: bytes) -> tuple[bytes, _Rows, int, bool]:
        fields = splitting.split(block, splitting.AT_SPACES, keep_blank=True)
        capacity = len(fields) // (dim + 1)
        vectors = np.empty((capacity, dim if capacity else 0), np.float32)
        lines, is_finite = np.empty(capacity, np.int64), np.ones(capacity, bool)
        size, read, is_valid = _take_rows(
            block, fields.starts, fields.stops, dim, vectors, lines, is_finite
        )
        words = fields.select(slice(size))
        return (
            block,
            _Rows.of(words, vectors[:size], lines[:size], is_finite[:size]),
            read,
            is_valid,
        )

    wanted = math.inf if count is None else count
    for block, rows, read, is_valid in ordered_map(parse, chain([head], blocks), threads):
        rows = rows._replace(lines=rows.lines + line)
        if len(rows.lines) + (not is_valid) > wanted:
            _warn_of_more(path, count or 0)
            yield rows.first(int(wanted))
            return
        if not is_valid:
            found = block.split(b"\n")[read]
            raise _bad(
                path,
                line + read,
                f"expected a word and {dim:,} finite numbers, as {source}, but the line ends in "
                f"{count_final_numbers(found):,}: {excerpt(found.decode(errors='replace'))}",
            )
        yield rows
        line, wanted = line + read, wanted - len(rows.lines)


def _lines(path: Path) -> Iterator[bytes]:
    if has_line_feeds(files.head_of(path)):
        return files.cut_at(files.read_chunks(path), b"\n")
    return byte_lines(path)


@kernel
def _take_rows(
    data: bytes, starts: Ints, stops: Ints, dim: int, vectors: Floats, lines: Ints, is_finite: Array
) -> tuple[int, int, bool]:
    """Parse the numbers into `vectors`, and move the words to the front of `starts` and `stops`.

    Returns the number of rows filled, the number of valid lines read, and whether all were valid.
    """
    row = line = first = line_start = 0
    while first < len(starts):
        end = first
        while starts[end] != stops[end]:
            end += 1
        next_line = starts[end] + 1
        if end > first:
            numbers = end - dim
            if numbers < first or starts[numbers] == line_start:
                return row, line, False
            start, stop = line_start, starts[numbers] - 1
            if not _ends_at_first_space(data, start, stop):
                # Other writers use tabs, and GloVe's own files have a few words with spaces.
                if numbers == first:
                    return row, line, False
                start, stop = starts[first], stops[numbers - 1]
                for field in range(first + 1, numbers):
                    if _is_number(data, starts[field], stops[field]):
                        return row, line, False
            for column in range(dim):
                field = numbers + column
                value = parse_number(data, starts[field], stops[field])
                if not abs(value) < _OVERFLOWS:
                    if not _is_number(data, starts[field], stops[field]):
                        return row, line, False
                    is_finite[row] = False
                vectors[row, column] = value
            starts[row], stops[row], lines[row] = start, stop, line
            row += 1
        first, line, line_start = end + 1, line + 1, next_line
    return row, line, True


@helper
def _ends_at_first_space(data: bytes, start: int, stop: int) -> bool:
    while start < stop and data[start] != _SPACE:
        start += 1
    return start == stop and data[stop] == _SPACE


@helper
def _is_number(data: bytes, start: int, stop: int) -> bool:
    """Whether a field is a decimal, an infinity or NaN."""
    first = start + ((data[start] == _MINUS) | (data[start] == _PLUS))
    return not math.isnan(parse_number(data, start, stop)) or (
        stop - first == 3
        and (data[first] | _TO_LOWER) == (data[first + 2] | _TO_LOWER) == _N
        and (data[first + 1] | _TO_LOWER) == _A
    )


def _binary_rows(path: Path, header_size: int, count: int, dim: int) -> Iterator[_Rows]:
    """Parse a binary file. In messages, each word and its vector count as one line."""
    held, done, skip = bytearray(), 0, header_size
    for chunk in files.read_chunks(path):
        held += chunk[skip:]
        skip = 0
        if capacity := min(len(held) // (4 * dim + 1), count - done):
            data, vectors = bytes(held), np.empty((capacity, dim), "<f4")
            starts, stops = np.empty((2, capacity), np.int64)
            size, used = _take_binary_rows(data, starts, stops, vectors.view(np.uint8))
            del held[:used]
            words = Tokens(data, starts[:size], stops[:size])
            is_finite = np.asarray(np.isfinite(vectors[:size]).all(axis=1))
            yield _Rows.of(words, vectors[:size], 2 + done + np.arange(size), is_finite)
            done += size
        if done == count and held.strip():
            if not _starts_as_a_row(held):
                raise _bad(path, 2 + done, f"expected the end of the file{_OR_HEADER}")
            _warn_of_more(path, count)
            return
        if len(held) > 4 * dim + _LONGEST_BINARY_WORD:
            raise _bad(path, 2 + done, f"expected a word and {dim:,} finite numbers{_OR_HEADER}")
    if held.strip():
        raise _bad(path, 2 + done, f"the file ends before the {dim:,} numbers{_OR_HEADER}")


def _starts_as_a_row(rest: bytearray) -> bool:
    """If the header gives too few dimensions, the bytes of floats stand where a word should."""
    word = rest[:_LONGEST_BINARY_WORD].lstrip(b"\n").partition(b" ")[0].decode(errors="replace")
    return "\ufffd" not in word[:-1] and "\0" not in word


@kernel
def _take_binary_rows(data: bytes, starts: Ints, stops: Ints, raw: Bytes) -> tuple[int, int]:
    """Returns the number of complete rows found, and the number of bytes that they used."""
    used, width = 0, raw.shape[1]
    for row in range(len(raw)):
        start = used
        while start < len(data) and data[start] == _LINE_FEED:  # Some tools end a row with one.
            start += 1
        stop = start
        while stop < len(data) and data[stop] != _SPACE:
            stop += 1
        if stop == start and stop + 2 + width <= len(data) and data[stop + 1] == _SPACE:
            # Either the word is a space, or it is empty and a float starts with the same byte.
            stop += _usual_floats(data, stop + 2, width) > _usual_floats(data, stop + 1, width)
        if stop + 1 + width > len(data):
            return row, used
        starts[row], stops[row], used = start, stop, stop + 1 + width
        for index in range(width):
            raw[row, index] = data[stop + 1 + index]
    return len(raw), used


@helper
def _usual_floats(data: bytes, start: int, width: int) -> int:
    """Count the floats whose exponents give a size from about 1e-7 to 1e2."""
    count = 0
    for last_byte in range(start + 3, start + width, 4):
        count += 0x34 <= (signed(data[last_byte]) & 0x7F) <= 0x42
    return count
