"""Finding the tokens in UTF-8 bytes. One kernel serves every tokenizer, by one of four rules."""

import functools
import unicodedata

import numpy as np

from nextword.core.arrays import Bytes, Ints
from nextword.jit.intrinsics import bytes_between, choose, signed, trailing_zeros, unsigned
from nextword.jit.kernels import helper, kernel
from nextword.text.tokens import Tokens

AT_SPACES, AT_NULS, INTO_WORDS, INTO_CHARACTERS = range(4)

# These are the classes of characters. Words are made of the first three.
_LETTER, _DIGIT, _MARK, _JOINER, _DIGIT_JOINER, _SYMBOL, _SPACE = range(7)
_CLASS_OF_CATEGORY = (
    dict.fromkeys(["Lu", "Ll", "Lt", "Lm", "Lo", "Nl", "No", "Pc", "Cn", "Co"], _LETTER)
    | dict.fromkeys(["Mn", "Mc", "Me"], _MARK)
    | dict.fromkeys(["Zs", "Zl", "Zp", "Cc", "Cf"], _SPACE)
    | {"Nd": _DIGIT}
)
_EXCEPTIONS = {
    _JOINER: "'’-‐‑.",  # These join don't, well-known, 3.14 and example.org.
    _DIGIT_JOINER: ",:",  # These join 1,000 and 23:40.
    _MARK: "\u200c\u200d🏻🏼🏽🏾🏿",  # These are zero-width joiners and skin tones.
}
_TAB, _LINE_FEED, _RETURN, _BLANK, _ANGLE_OPEN, _SQUARE_OPEN, _SLASH = b"\t\n\r <[/"
_LOWER_A, _LOWER_Z, _UPPER_A, _UPPER_Z = b"azAZ"
_ZERO_WIDTH_JOINER = 0x200D


def split(data: bytes, rule: int, keep_blank: bool) -> Tokens:
    """The tokens of some lines, with an empty one for each line feed that ends a sentence."""
    starts, stops = np.empty((2, len(data)), np.int64)
    count = find_spans(data, rule, character_classes(data, rule), keep_blank, starts, stops)
    return Tokens(data, starts[:count], stops[:count])


def character_classes(data: bytes, rule: int) -> Bytes:
    """The class table for `find_spans`. The large one is built only for non-ASCII words."""
    return _classes(0x20000 if rule == INTO_WORDS and not data.isascii() else 0x80)


@functools.cache
def _classes(count: int) -> Bytes:
    categories = map(unicodedata.category, map(chr, range(count)))
    classes = np.array([_CLASS_OF_CATEGORY.get(name, _SYMBOL) for name in categories], np.uint8)
    for kind, characters in _EXCEPTIONS.items():
        classes[[code for code in map(ord, characters) if code < count]] = kind
    return classes


@kernel
def find_spans(
    data: bytes, rule: int, classes: Bytes, keep_blank: bool, starts: Ints, stops: Ints
) -> int:
    """Fill `starts` and `stops`, and return how many. The data must end in a line feed."""
    if rule in (AT_SPACES, AT_NULS):
        return _find_separated(data, rule == AT_SPACES, keep_blank, starts, stops)
    count = position = signed(0)
    while position < len(data):
        if data[position] == _LINE_FEED:
            count = _end_sentence(position, keep_blank, starts, stops, count)
            position += 1
            continue
        after = _character_at(data, position)[1]
        stop = _end_of_word(data, position, classes) if rule == INTO_WORDS else after
        if stop == position:
            position = after
            continue
        starts[count], stops[count] = position, stop
        count += 1
        # Skipping the usual single space here saves one iteration.
        position = stop + ((data[stop] == _BLANK) & (rule == INTO_WORDS))
    return count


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


@helper
def _end_of_word(data: bytes, start: int, classes: Bytes) -> int:
    """Where the word, tag or symbol at `start` ends; at a space, that is `start` itself."""
    position, previous = start, _SPACE
    while True:
        if position + 64 <= len(data):  # This fast path skips ASCII letters.
            letters = bytes_between(data, position, _LOWER_A, _LOWER_Z)
            letters |= bytes_between(data, position, _UPPER_A, _UPPER_Z)
            position += trailing_zeros(~letters)
            previous = choose(letters & 1, _LETTER, previous)
        kind, after = _class_at(data, position, classes)
        if kind > _MARK:
            if kind == _SPACE:
                return position
            if position == start:
                return _end_of_symbol(data, start, classes)
            following = _class_at(data, after, classes)[0]
            joins_word = kind == _JOINER and following <= _DIGIT
            joins_number = kind == _DIGIT_JOINER and previous == _DIGIT and following == _DIGIT
            if not (joins_word or joins_number):
                return position
        position, previous = after, kind


@helper
def _end_of_symbol(data: bytes, start: int, classes: Bytes) -> int:
    """A tag such as <unk> or [noise] is one token, and so is an emoji of several parts."""
    code, position = _character_at(data, start)
    if code in (_ANGLE_OPEN, _SQUARE_OPEN):
        name_start = name_end = position + (data[position] == _SLASH)
        while True:
            kind, after = _class_at(data, name_end, classes)
            if kind > _JOINER:
                break
            name_end = after
        # In ASCII, each closing bracket comes two places after its opening bracket.
        if name_end > name_start and data[name_end] == code + 2:
            return name_end + 1
    while True:
        kind, after = _class_at(data, position, classes)
        if kind != _MARK and not (code == _ZERO_WIDTH_JOINER and kind == _SYMBOL):
            return position
        code, position = _character_at(data, position)


@helper
def _class_at(data: bytes, position: int, classes: Bytes) -> tuple[int, int]:
    code, after = _character_at(data, position)
    if code < len(classes):
        return signed(classes[code]), after
    return _MARK if (code >> 16) == 14 else _LETTER, after  # Plane 14 holds selectors and tags.


@helper
def _character_at(data: bytes, position: int) -> tuple[int, int]:
    """The code point, and the position after it."""
    lead = signed(data[position])
    if lead < 0x80:
        return lead, position + 1
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code = lead & (0x7F >> length)
    for offset in range(1, length):
        code = (code << 6) | (data[position + offset] & 0x3F)
    return code, position + length
