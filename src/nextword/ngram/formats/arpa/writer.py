"""A trie as the text of an ARPA file, in the layout of KenLM's lmplz."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from nextword.core.arrays import Bytes, Ids, Ints
from nextword.core.parallel import ordered_map
from nextword.core.progress import log, track
from nextword.jit.decimals import put_decimal
from nextword.jit.intrinsics import signed, store_eight, unsigned
from nextword.jit.kernels import helper, kernel
from nextword.ngram.formats.listing import Spellings, put_words, runs_of, words_of
from nextword.ngram.model import NgramModel
from nextword.ngram.options import require_backoff_rule
from nextword.ngram.trie.columns import BACKOFF, PROB
from nextword.ngram.trie.packed import NEVER
from nextword.storage import outputs
from nextword.text.tokenizers.registry import import_advice

_BYTES_FOR_NUMBERS = 32
_TAB, _LINE_FEED, _ZERO = b"\t\n0"
_LOG_OF_ZERO = int.from_bytes(b"-999", "little")  # KenLM rejects a backoff of -inf.


def write_arpa(model: NgramModel, path: Path, threads: int | None) -> None:
    require_backoff_rule(model.miss_rule, "written as ARPA")
    outputs.write(path, arpa_text(model, threads))
    if b"\0<UNK>\0" in model.vocabulary.tokens.data:
        log.warning("This model has the word <UNK>, which readers of ARPA files take for <unk>.")
    log.info(f"An ARPA file does not store its tokenizer. {import_advice(model.tokenizer)}")


def arpa_text(model: NgramModel, threads: int | None) -> Iterator[bytes | memoryview]:
    trie = model.trie
    spellings = Spellings.of(model.vocabulary, model.tokenizer, "An ARPA file")

    def lines(piece: tuple[int, slice | None]) -> bytes | memoryview:
        level, nodes = piece
        if nodes is None:
            return b"\n\\%d-grams:\n" % (level + 1)
        words = words_of(trie, level, nodes)
        probs = trie.read(level, PROB, nodes.start, nodes.stop)
        stop = nodes.stop if level + 1 < trie.order else nodes.start
        backoffs = trie.read(level, BACKOFF, nodes.start, stop)
        text = spellings.buffer_for(words, _BYTES_FOR_NUMBERS)
        return text[: _format(words, probs, backoffs, *spellings, text)].data

    counts = "".join(f"ngram {order}={size}\n" for order, size in enumerate(trie.sizes, 1))
    pieces = [(level, run) for level in range(trie.order) for run in (None, *runs_of(trie, level))]
    body = track(ordered_map(lines, pieces, threads), "Writing", len(pieces))
    return chain([f"\\data\\\n{counts}".encode()], body, [b"\n\\end\\\n"])


@kernel
def _format(
    words: Ids, probs: Ids, backoffs: Ids, spellings: bytes, offsets: Ints, text: Bytes
) -> int:
    position = 0
    for line in range(len(probs)):
        position = _put_cost(text, position, probs[line])
        text[unsigned(position)] = _TAB
        position = put_words(text, position + 1, words, line, spellings, offsets) - 1
        if len(backoffs):
            text[unsigned(position)] = _TAB
            position = _put_cost(text, position + 1, backoffs[line])
        text[unsigned(position)] = _LINE_FEED
        position += 1
    return position


@helper
def _put_cost(text: Bytes, position: int, cost: int) -> int:
    if cost == NEVER:
        store_eight(text, position, _LOG_OF_ZERO)
        return position + 4
    if cost == 0:
        text[position] = _ZERO
        return position + 1
    return put_decimal(text, position, -signed(cost))
