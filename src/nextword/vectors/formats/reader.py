"""Reading word2vec text (fastText's `.vec` too), word2vec binary, and GloVe text."""

import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Bytes, Floats, Ints
from nextword.core.errors import NextwordError, excerpt
from nextword.core.parallel import ordered_map
from nextword.core.progress import track
from nextword.jit.decimals import parse_number
from nextword.jit.kernels import helper, kernel
from nextword.loading.options import LoadOptions
from nextword.records.decoding import byte_lines, undecodable_model
from nextword.storage import files
from nextword.storage.growing import GrowingArray
from nextword.storage.registry import Format
from nextword.storage.signatures import VECTORS_HEADER, count_final_numbers
from nextword.text.hash_table import TokenTable, keys_of
from nextword.text.tokenizers import splitting
from nextword.text.tokenizers.registry import tokenizer_for_import
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import Vocabulary
from nextword.vectors.model import WordVectors

_OR_HEADER = "; or else the dimensions in the header, on line 1, are wrong"
_LARGEST = float(np.finfo(np.float32).max)
_LONGEST_BINARY_WORD = 1 << 16
_SPACE, _LINE_FEED, _N, _A = b" \nna"


class _Rows(NamedTuple):
    words: bytes
    """The words are packed, and not yet decoded."""
    vectors: Floats
    lines: Ints


def read_vectors(path: Path, file_format: Format, options: LoadOptions) -> WordVectors:
    tokenizer = tokenizer_for_import(options)
    header = VECTORS_HEADER.match(files.head_of(path))
    count, dim = map(int, header.groups()) if header else (None, 0)
    if header and not (count and dim):
        raise _bad(path, 1, "the header should give the number of words and of dimensions")
    is_binary = file_format.suffix == ".bin"
    pieces = (
        _binary_rows(path, header.end(), dim)
        if header and is_binary
        else _text_rows(path, dim, options.threads)
    )

    # The header may be wrong, so reserve no more than the file could hold.
    capacity = min((count or 1 << 40) * (dim or 1), path.stat().st_size // 4)
    numbers = GrowingArray(np.float32, capacity)
    packed_words, line_numbers = [], []
    for rows in track(pieces, "Reading"):
        numbers.extend(rows.vectors)
        packed_words.append(rows.words)
        line_numbers.append(rows.lines)
    lines = np.concatenate([np.empty(0, np.int64), *line_numbers])
    if count not in (None, len(lines)):
        raise NextwordError(
            f"{path}, line 1: the header announces {count:,} words, but the file holds "
            f"{len(lines):,}. If it is cut short, get a whole copy; otherwise correct the header."
        )
    vocabulary = _decoded(path, b"".join(packed_words), lines, options)
    vectors = numbers.array().reshape(len(lines), -1)
    ids, firsts = TokenTable(len(lines)).add(keys_of(vocabulary.tokens))
    if len(firsts) < len(lines):
        if not options.keep_first:
            repeat = int(np.flatnonzero(ids != np.arange(len(ids)))[0])
            raise NextwordError(
                f"{path}, line {lines[repeat]}: {vocabulary[repeat]!r} already has a vector, "
                f"on line {lines[ids[repeat]]}. Delete one, or keep each word's first with: "
                f"nextword convert {path} vectors.nw --keep-first"
            )
        vocabulary, vectors = vocabulary.select(firsts), vectors[firsts]
    return WordVectors(vocabulary, vectors, tokenizer, history={"imported": file_format.name})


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
        raise NextwordError(f"The words in {path} hold NUL bytes, or are not {encoding}.")
    return vocabulary


def _bad(path: Path, line: int, problem: str) -> NextwordError:
    return NextwordError(f"{path}, line {line}: {problem}. Fix that line, or get a whole copy.")


def _text_rows(path: Path, dim: int, threads: int | None) -> Iterator[_Rows]:
    """Parse a text file. Without a header, `dim` is 0, and is then taken from the first line."""
    blocks = byte_lines(path)
    head, line, source = next(blocks), 1, "the header says"
    if dim:
        head, line = head.partition(b"\n")[2], 2
    else:
        dim, source = count_final_numbers(head.lstrip().partition(b"\n")[0]), "on the first line"

    def parse(block: bytes) -> tuple[bytes, _Rows, int, int]:
        fields = splitting.split(block, splitting.AT_SPACES, keep_blank=True)
        capacity = len(fields) // (dim + 2)
        vectors = np.empty((capacity, dim if capacity else 0), np.float32)
        lines = np.empty(capacity, np.int64)
        count, read, is_valid = _take_rows(block, fields.starts, fields.stops, dim, vectors, lines)
        rows = _Rows(fields.select(slice(count)).pack(), vectors[:count], lines[:count])
        return block, rows, read, is_valid

    for block, rows, read, is_valid in ordered_map(parse, chain([head], blocks), threads):
        if not is_valid:
            found = block.split(b"\n")[read]
            raise _bad(
                path,
                line + read,
                f"expected a word and {dim:,} finite numbers, as {source}, but the line ends in "
                f"{count_final_numbers(found):,}: {excerpt(found.decode(errors='replace'))}",
            )
        yield rows._replace(lines=rows.lines + line)
        line += read


@kernel
def _take_rows(
    data: bytes, starts: Ints, stops: Ints, dim: int, vectors: Floats, lines: Ints
) -> tuple[int, int, bool]:
    """Parse the numbers into `vectors`, and move the words to the front of `starts` and `stops`.

    Returns the number of rows filled, the number of valid lines read, and whether all were valid.
    """
    row = line = first = 0
    while first < len(starts):
        end = first
        while starts[end] != stops[end]:
            end += 1
        if end > first:
            last_of_word = end - dim - 1  # GloVe's own files have a few words with spaces.
            if last_of_word < first:
                return row, line, False
            for field in range(first + 1, last_of_word + 1):
                if _looks_numeric(data, starts[field], stops[field]):
                    return row, line, False
            for column in range(dim):
                field = last_of_word + 1 + column
                value = parse_number(data, starts[field], stops[field])
                if not abs(value) <= _LARGEST:
                    return row, line, False
                vectors[row, column] = value
            starts[row], stops[row], lines[row] = starts[first], stops[last_of_word], line
            row += 1
        first, line = end + 1, line + 1
    return row, line, True


@helper
def _looks_numeric(data: bytes, start: int, stop: int) -> bool:
    is_nan = stop - start == 3 and data[start] == data[start + 2] == _N and data[start + 1] == _A
    return is_nan or not math.isnan(parse_number(data, start, stop))


def _binary_rows(path: Path, header_size: int, dim: int) -> Iterator[_Rows]:
    """Parse a binary file. In messages, each word and its vector count as one line."""
    held, line, skip = bytearray(), 2, header_size
    for chunk in files.read_chunks(path):
        held += chunk[skip:]
        skip = 0
        capacity = len(held) // (4 * dim + 2)
        if not capacity:
            continue
        data, vectors = bytes(held), np.empty((capacity, dim), "<f4")
        starts, stops = np.empty((2, capacity), np.int64)
        count, used = _take_binary_rows(data, starts, stops, vectors.view(np.uint8))
        del held[:used]
        is_valid = np.isfinite(vectors[:count]).all(axis=1)
        if not is_valid.all() or len(held) > 4 * dim + _LONGEST_BINARY_WORD:
            bad = line + (count if is_valid.all() else int(is_valid.argmin()))
            raise _bad(path, bad, f"expected a word and {dim:,} finite numbers{_OR_HEADER}")
        words = Tokens(data, starts[:count], stops[:count]).pack()
        yield _Rows(words, vectors[:count], line + np.arange(count))
        line += count
    if held.strip():
        raise _bad(path, line, f"the file ends before the {dim:,} numbers{_OR_HEADER}")


@kernel
def _take_binary_rows(data: bytes, starts: Ints, stops: Ints, raw: Bytes) -> tuple[int, int]:
    """Returns the number of complete rows found, and the number of bytes that they used."""
    used = 0
    for row in range(len(raw)):
        start = used
        while start < len(data) and data[start] == _LINE_FEED:  # Some tools end a row with one.
            start += 1
        stop = start + 1
        while stop < len(data) and data[stop] != _SPACE:
            stop += 1
        if stop + 1 + raw.shape[1] > len(data):
            return row, used
        starts[row], stops[row], used = start, stop, stop + 1 + raw.shape[1]
        for index in range(raw.shape[1]):
            raw[row, index] = data[stop + 1 + index]
    return len(raw), used
