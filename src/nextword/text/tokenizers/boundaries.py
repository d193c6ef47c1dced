"""Where a token of the `words` tokenizer ends.

The rules are Unicode's word boundaries (UAX #29), with additions that keep hyphenated words,
abbreviations, addresses and tags whole. The data is UTF-8 and ends in a line feed, which stops
every scan.
"""

from nextword.core.arrays import Bytes
from nextword.jit.intrinsics import bytes_between, choose, trailing_zeros
from nextword.jit.kernels import helper, kernel
from nextword.text.tokenizers.characters import (
    DIGIT,
    DIGIT_JOINER,
    FLAG_HALF,
    HEBREW_LETTER,
    INVISIBLE,
    JOINER,
    LETTER,
    LETTER_JOINER,
    LIKE_JOINER,
    MARK,
    SPACE,
    SYMBOL,
    character_at,
    class_at,
)

_LOWER_A, _LOWER_Z, _UPPER_A, _UPPER_Z = b"azAZ"
_DOT, _HYPHEN, _APOSTROPHE, _QUOTE, _COLON, _SLASH, _AT, _PLUS = b".-'\":/@+"
_ANGLE_OPEN, _SQUARE_OPEN, _ZERO_WIDTH_JOINER = ord("<"), ord("["), 0x200D
_OPENING, _CLOSING = tuple(b"(["), tuple(b")]")
_WITHIN_URL, _AT_END_OF_URL = tuple(b".,:;!?'*@$"), tuple(b"/=#-~%+&")
_WITHIN_MAILBOX = tuple(b".-+%=")
_LONGEST_MAILBOX = 64  # RFC 5321 sets this limit.
_LONGEST_INITIALS = 2  # An abbreviation has up to this many letters between dots, as in Ph.D.


@helper
def end_of_token(data: bytes, start: int, classes: Bytes, rules: int) -> int:
    """Where the word, tag or symbol at `start` ends; at a space, that is `start` itself."""
    position = part = start  # A new part of the word starts after an abbreviation.
    previous = SPACE
    while True:
        if position + 64 <= len(data):  # This fast path skips ASCII letters.
            letters = bytes_between(data, position, _LOWER_A, _LOWER_Z)
            letters |= bytes_between(data, position, _UPPER_A, _UPPER_Z)
            position += trailing_zeros(~letters)
            previous = choose(letters & 1, LETTER, previous)
        kind, after = class_at(data, position, classes)
        if kind <= MARK:
            position, previous = after, previous if kind == MARK and rules > 1 else kind
            continue
        if kind == SPACE:
            return position
        if position == start:
            return start if kind == INVISIBLE else _end_of_symbol(data, start, classes)
        following, beyond = class_at(data, after, classes)
        while kind == INVISIBLE and following == INVISIBLE:
            after = beyond
            following, beyond = class_at(data, after, classes)
        sign = data[position]
        if _joins(previous, kind, sign, following):
            position, previous = after, kind
        elif rules == 1:
            return position
        elif sign == _APOSTROPHE and previous == HEBREW_LETTER:
            return after
        elif sign == _DOT and _is_abbreviation(data, part, position, classes):
            position, part, previous = after, after, kind
        elif sign in (_COLON, _SLASH, _AT, _PLUS):
            return _end_of_address(data, start, position, classes)
        else:
            return position


@helper
def _joins(previous: int, kind: int, sign: int, following: int) -> bool:
    """Whether a character of class `kind`, whose first byte is `sign`, is inside a word."""
    if kind in (JOINER, INVISIBLE):
        return following <= DIGIT
    if previous == DIGIT and following == DIGIT:
        return kind in (DIGIT_JOINER, LIKE_JOINER)
    if sign == _QUOTE:
        return previous == HEBREW_LETTER and following == HEBREW_LETTER
    return kind in (LETTER_JOINER, LIKE_JOINER) and max(previous, following) <= HEBREW_LETTER


@helper
def _end_of_symbol(data: bytes, start: int, classes: Bytes) -> int:
    """A tag such as <unk> or [noise] is one token, and so is a flag or an emoji of many parts."""
    code, position = character_at(data, start)
    if code in (_ANGLE_OPEN, _SQUARE_OPEN):
        name_start = name_end = position + (data[position] == _SLASH)
        while True:
            kind, after = class_at(data, name_end, classes)
            if kind > JOINER:
                break
            name_end = after
        # In ASCII, each closing bracket comes two places after its opening bracket.
        if name_end > name_start and data[name_end] == code + 2:
            return name_end + 1
    is_half_a_flag = code < len(classes) and classes[code] == FLAG_HALF
    while True:
        kind, after = class_at(data, position, classes)
        if is_half_a_flag and kind == FLAG_HALF:
            is_half_a_flag = False
        elif kind != MARK and not (code == _ZERO_WIDTH_JOINER and kind == SYMBOL):
            return position
        code, position = character_at(data, position)


@kernel
def _is_abbreviation(data: bytes, position: int, stop: int, classes: Bytes) -> bool:
    """Whether a word ends in initials with dots between them, as U.S and non-U.S do."""
    letters = dots = 0
    is_initials = True
    while position < stop:
        kind, after = class_at(data, position, classes)
        if data[position] == _DOT:
            letters, dots = 0, dots + 1
        elif JOINER <= kind < INVISIBLE:
            letters, dots, is_initials = 0, 0, True
        elif kind != MARK:
            letters += 1
            is_initials &= kind <= HEBREW_LETTER and letters <= _LONGEST_INITIALS
        position = after
    return is_initials and dots > 0


@kernel
def _end_of_address(data: bytes, start: int, stop: int, classes: Bytes) -> int:
    """Extend a word to the end of the URL or e-mail address that it begins, if there is one."""
    if data[stop] in (_AT, _PLUS):
        return _end_of_email(data, start, stop, classes)
    if data[stop] == _SLASH:
        is_url = _is_host(data, start, stop)
    elif data[stop + 1] == _SLASH:
        is_url = data[stop + 2] == _SLASH and data[stop - 1] < 0x80
    else:  # The colon may come before a port number.
        is_url = class_at(data, stop + 1, classes)[0] == DIGIT and _is_host(data, start, stop)
    return _end_of_url(data, stop, classes) if is_url else stop


@helper
def _is_host(data: bytes, start: int, stop: int) -> bool:
    """Whether a word ends in a dot and at least two small letters, as example.org does."""
    dot = stop - 1
    while dot > start and _LOWER_A <= data[dot] <= _LOWER_Z:
        dot -= 1
    return data[dot] == _DOT and stop - dot > 2


@helper
def _end_of_url(data: bytes, position: int, classes: Bytes) -> int:
    """Punctuation at the end belongs to the sentence, and so does a bracket that never opened."""
    end, depth = position, 0
    while True:
        kind, after = class_at(data, position, classes)
        sign = data[position]
        if sign in _OPENING:
            depth += 1
        elif sign in _CLOSING and depth:
            depth -= 1
        elif kind > MARK and sign not in _WITHIN_URL and sign not in _AT_END_OF_URL:
            return end
        if sign not in _WITHIN_URL and sign not in _OPENING:
            end = after
        position = after


@helper
def _end_of_email(data: bytes, start: int, stop: int, classes: Bytes) -> int:
    """The end of an address such as name+tag@example.org, or else `stop`."""
    position = stop
    while data[position] != _AT:
        kind, after = class_at(data, position, classes)
        is_allowed = kind <= MARK or data[position] in _WITHIN_MAILBOX
        if not is_allowed or position - start >= _LONGEST_MAILBOX:
            return stop
        position = after
    end, position = stop, position + 1
    has_dot = is_in_label = may_end = False
    while True:
        kind, after = class_at(data, position, classes)
        if kind <= MARK:
            if not is_in_label:  # The last label starts with a letter, unlike that of 5@3.50.
                is_in_label, may_end = True, has_dot and kind != DIGIT
            end = after if may_end else end
        elif data[position] == _DOT and is_in_label:
            has_dot, is_in_label = True, False
        elif data[position] != _HYPHEN or not is_in_label:
            return end
        position = after
