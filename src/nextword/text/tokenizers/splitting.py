"""Finding the tokens in UTF-8 bytes. One kernel serves every tokenizer, by one of five rules."""

import numpy as np

from nextword.core.arrays import Bytes, Ints
from nextword.jit.intrinsics import bytes_between, signed, trailing_zeros, unsigned
from nextword.jit.kernels import helper, kernel
from nextword.text.tokenizers.boundaries import end_of_token
from nextword.text.tokenizers.characters import character_at, class_table
from nextword.text.tokens import Tokens

# The last two are versions 1 and 2 of the rules for words.
AT_SPACES, AT_NULS, INTO_CHARACTERS, INTO_OLD_WORDS, INTO_WORDS = range(5)

_TAB, _LINE_FEED, _RETURN, _BLANK = b"\t\n\r "


def split(data: bytes, rule: int, keep_blank: bool) -> Tokens:
    """The tokens of some lines, with an empty one for each line feed that ends a sentence."""
    starts, stops = np.empty((2, len(data)), np.int64)
    count = find_spans(data, rule, character_classes(data, rule), keep_blank, starts, stops)
    return Tokens(data, starts[:count], stops[:count])


def character_classes(data: bytes, rule: int) -> Bytes:
    """The class table for `find_spans`. The large one is built only for non-ASCII words."""
    is_large = rule >= INTO_OLD_WORDS and not data.isascii()
    return class_table(1 if rule == INTO_OLD_WORDS else 2, 0x20000 if is_large else 0x80)


@kernel
def find_spans(
    data: bytes, rule: int, classes: Bytes, keep_blank: bool, starts: Ints, stops: Ints
) -> int:
    """Fill `starts` and `stops`, and return how many. The data must end in a line feed."""
    if rule in (AT_SPACES, AT_NULS):
        return _find_separated(data, rule == AT_SPACES, keep_blank, starts, stops)
    into_words, rules = rule != INTO_CHARACTERS, 1 if rule == INTO_OLD_WORDS else 2
    count = position = signed(0)
    while position < len(data):
        if data[position] == _LINE_FEED:
            count = _end_sentence(position, keep_blank, starts, stops, count)
            position += 1
            continue
        after = character_at(data, position)[1]
        stop = end_of_token(data, position, classes, rules) if into_words else after
        if stop == position:
            position = after
            continue
        starts[count], stops[count] = position, stop
        count += 1
        # Skipping the usual single space here saves one iteration.
        position = stop + ((data[stop] == _BLANK) & into_words)
    return count


@kernel
def stripped_size(data: bytes, keeps_indents: bool) -> int:
    """The bytes of the lines that are not blank, without outer spaces, and with a line end each."""
    size = start = signed(0)
    for window in range(0, len(data) + 1, 64):
        line_ends = bytes_between(data, window, _LINE_FEED, _LINE_FEED)
        line_ends |= 1 << (len(data) - window) if len(data) - window < 64 else 0
        while line_ends:
            offset = trailing_zeros(line_ends)
            line_ends ^= 1 << offset
            stop = window + offset
            while stop > start and _is_space(data[stop - 1]):
                stop -= 1
            while start < stop and not keeps_indents and _is_space(data[start]):
                start += 1
            size, start = size + stop - start + (stop > start), window + offset + 1
    return size


@helper
def _is_space(byte: int) -> bool:
    return byte in (0, _BLANK) or _TAB <= byte <= _RETURN


@helper
def _find_separated(
    data: bytes, at_spaces: bool, keep_blank: bool, starts: Ints, stops: Ints
) -> int:
    count = start = signed(0)
    for window in range(0, len(data), 64):
        line_feeds = bytes_between(data, window, _LINE_FEED, _LINE_FEED)
        separators = line_feeds | bytes_between(data, window, 0, 0)
        if at_spaces:
            separators |= bytes_between(data, window, _TAB, _RETURN)
            separators |= bytes_between(data, window, _BLANK, _BLANK)
        while separators:
            offset = trailing_zeros(separators)
            separators ^= 1 << offset
            stop = window + offset
            starts[unsigned(count)], stops[unsigned(count)] = start, stop
            count += stop > start
            start = stop + 1
            if (line_feeds >> offset) & 1:
                count = _end_sentence(stop, keep_blank, starts, stops, count)
    return count


@helper
def _end_sentence(position: int, keep_blank: bool, starts: Ints, stops: Ints, count: int) -> int:
    if not keep_blank and (count == 0 or starts[count - 1] == stops[count - 1]):
        return count
    starts[count] = stops[count] = position
    return count + 1
