"""A sample of a corpus's distinct lines, of bounded size.

It keeps the lines with the smallest hashes (a bottom-k sample). So it covers the whole corpus
evenly, and it is the same however the corpus is divided among threads or machines.
"""

import re
from collections.abc import Iterable

import numpy as np

from nextword.core.arrays import Ints
from nextword.text.hash_table import keys_of
from nextword.text.tokens import Tokens

FEWEST_BYTES, MOST_BYTES = 1 << 20, 1 << 22
APOSTROPHE = re.compile("['’]")
_TOKENS_PER_BYTE = 4  # Between those limits, the sample grows with the corpus.
_LONGEST_LINE = 1 << 19
_SHORTEST_LINE = 64  # A shorter line counts as this long, for the memory that any line takes.
_LINE_FEED = ord("\n")

SampledLines = dict[int, bytes]
"""Lines by their hashes. Each is as the tokenizer prepared it, and ends in a line feed.

If the original line had a ’, then each ' and ’ that it had comes after the line feed, in order.
"""


class LineSample:
    def __init__(self) -> None:
        self._lines: SampledLines = {}
        self._size = 0
        self._largest_hash = np.iinfo(np.int64).max  # A line with a larger one cannot be kept.

    def candidates(self, text: str, data: bytes) -> SampledLines:
        """The lines that may enter the sample. `data` is the text as the tokenizer prepared it.

        Any thread may call this. The result may hold more than `add` will keep, but never less.
        """
        stops = np.flatnonzero(np.frombuffer(data, np.uint8) == _LINE_FEED) + 1
        starts = np.concatenate([[0], stops])[:-1]
        hashes = keys_of(Tokens(data, starts, stops))
        chosen = np.flatnonzero((hashes <= self._largest_hash) & (stops > starts + 1))
        chosen = chosen[np.unique(hashes[chosen], return_index=True)[1]]
        bounds = zip(starts[chosen].tolist(), stops[chosen].tolist(), strict=True)
        lines = [data[start:stop] for start, stop in bounds]
        for at in np.flatnonzero((stops - starts)[chosen] > _LONGEST_LINE).tolist():
            lines[at] = lines[at][:_LONGEST_LINE].decode(errors="ignore").encode() + b"\n"
        if lines and "’" in text:
            originals = text.split("\n")
            for at, original in enumerate(map(originals.__getitem__, chosen.tolist())):
                if "’" in original:
                    lines[at] += "".join(APOSTROPHE.findall(original)[:_LONGEST_LINE]).encode()
        return dict(zip(hashes[chosen].tolist(), lines, strict=True))

    def add(self, lines: SampledLines) -> None:
        """Add lines in the corpus's order. Of lines with the same hash, the first is kept."""
        new = {key: line for key, line in lines.items() if key not in self._lines}
        self._lines |= new
        self._size += int(_sizes(new.values()).sum())
        if self._size > 1.5 * MOST_BYTES:
            self._lines = self.lines()
            self._size, self._largest_hash = MOST_BYTES, next(reversed(self._lines))

    def lines(self) -> SampledLines:
        return self._smallest(MOST_BYTES)

    def _smallest(self, size: int) -> SampledLines:
        """The lines in the order of their hashes, up to the one that reaches this many bytes."""
        keys = np.sort(np.fromiter(self._lines, np.int64)).tolist()
        lines = list(map(self._lines.__getitem__, keys))
        count = np.searchsorted(np.cumsum(_sizes(lines)), size) + 1
        return dict(zip(keys[:count], lines, strict=False))

    def for_corpus(self, tokens: int) -> list[bytes]:
        """As many lines as a corpus of this size can afford to learn from."""
        size = min(max(tokens // _TOKENS_PER_BYTE, FEWEST_BYTES), MOST_BYTES)
        return list(self._smallest(size).values())


def _sizes(lines: Iterable[bytes]) -> Ints:
    return np.maximum(np.fromiter(map(len, lines), np.int64), _SHORTEST_LINE)
