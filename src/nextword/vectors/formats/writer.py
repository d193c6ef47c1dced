"""Writing vectors as word2vec text (`.vec`), word2vec binary (`.bin`) or GloVe text (`.glove`)."""

from itertools import chain
from pathlib import Path

import numpy as np

from nextword.core.arrays import Bytes, Floats, Ints
from nextword.core.errors import NextwordError
from nextword.core.parallel import ordered_map, slices
from nextword.core.progress import log
from nextword.jit.decimals import LARGEST_WRITTEN, LONGEST_FLOAT, put_float
from nextword.jit.kernels import kernel
from nextword.storage import files, outputs
from nextword.text.tokenizers.registry import import_advice
from nextword.vectors.model import WordVectors

_NUMBERS_PER_PIECE = 1 << 16
_SPACE, _LINE_FEED = b" \n"


def write_vectors(model: WordVectors, path: Path, threads: int | None) -> None:
    vocabulary, vectors = model.vocabulary, model.vectors
    suffix, dim = files.format_suffix(path), vectors.shape[1]
    vocabulary.refuse_white_space(f"A {suffix} file")
    limit = np.inf if suffix == ".bin" else LARGEST_WRITTEN
    if not -limit < vectors.min(initial=0) <= vectors.max(initial=0) < limit:
        raise NextwordError(
            f"Cannot write {path}: these vectors hold NaN, or numbers too large for this format. "
            "Save them as .nw."
        )

    def lines(part: slice) -> memoryview:
        words, rows = vocabulary.tokens.select(part), vectors[part]
        size = (words.stops - words.starts).sum() + len(rows) * (2 + dim * (LONGEST_FLOAT + 1))
        text = np.empty(size, np.uint8)
        raw = rows.view(np.uint8)
        end = _format(words.data, words.starts, words.stops, rows, raw, suffix == ".bin", text)
        return text[:end].data

    header = b"" if suffix == ".glove" else b"%d %d\n" % vectors.shape
    parts = slices(len(vectors), _NUMBERS_PER_PIECE // dim + 1)
    outputs.write(path, chain([header], ordered_map(lines, parts, threads)), keep_cached=True)
    if model.subwords or model.tokenizer.phrases:
        log.info(
            "This format holds only whole words, so keep a .nw file for unknown words and phrases."
        )
    log.info(f"This format does not store the tokenizer. {import_advice(model.tokenizer)}")


@kernel
def _format(
    words: bytes, starts: Ints, stops: Ints, rows: Floats, raw: Bytes, is_binary: bool, text: Bytes
) -> int:
    position = 0
    for row in range(len(rows)):
        for index in range(starts[row], stops[row]):
            text[position] = words[index]
            position += 1
        if is_binary:
            text[position] = _SPACE
            for index in range(raw.shape[1]):
                text[position + 1 + index] = raw[row, index]
            position += 1 + raw.shape[1]
        else:
            for value in rows[row]:
                text[position] = _SPACE
                position = put_float(text, position + 1, value)
        text[position] = _LINE_FEED
        position += 1
    return position
