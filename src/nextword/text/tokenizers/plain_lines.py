"""Finding the few lines that need work before they are cut into words.

A plain line has only Latin letters and common punctuation. Normalising and segmenting would leave
it as it is, so it can skip them.
"""

from itertools import pairwise

import numpy as np

from nextword.core.arrays import Ints
from nextword.jit.intrinsics import bytes_between, signed, trailing_zeros
from nextword.jit.kernels import helper, kernel
from nextword.text.tokenizers.characters import character_at

_LINE_FEED, _ANGLE_CLOSE, _LOWER_S = b"\n>s"
_SOFT_HYPHEN, _FIRST_MARK, _APOSTROPHE = map(ord, "\xad\u0300’")
_FIRST_PUNCTUATION, _LAST_PUNCTUATION = map(ord, "‐…")


def around_complex_lines(data: bytes) -> list[bytes]:
    """Cut UTF-8 lines so that each second part is one complex line, without its line feed."""
    edges = np.empty(len(data), np.int64)
    count = _find_complex_lines(data, edges)
    return [data[start:stop] for start, stop in pairwise([0, *edges[:count].tolist(), len(data)])]


@kernel
def _find_complex_lines(data: bytes, edges: Ints) -> int:
    count = position = signed(0)
    while position < len(data):
        suspects = bytes_between(data, position, 0xC0, 0xFF)  # These begin non-ASCII characters.
        suspects |= bytes_between(data, position, _ANGLE_CLOSE, _ANGLE_CLOSE)
        position += trailing_zeros(suspects)
        if suspects and _is_complex(data, position):
            start = position
            while start and data[start - 1] != _LINE_FEED:
                start -= 1
            while data[position] != _LINE_FEED:
                position += trailing_zeros(bytes_between(data, position, _LINE_FEED, _LINE_FEED))
            edges[count], edges[count + 1] = start, position
            count += 2
        position += suspects != 0
    return count


@helper
def _is_complex(data: bytes, position: int) -> bool:
    code = character_at(data, position)[0]
    if code == _ANGLE_CLOSE:  # It may end <s> or </s>.
        return position > 0 and data[position - 1] == _LOWER_S
    is_plain = code < _FIRST_MARK or _FIRST_PUNCTUATION <= code <= _LAST_PUNCTUATION
    return not is_plain or code in (_SOFT_HYPHEN, _APOSTROPHE)
