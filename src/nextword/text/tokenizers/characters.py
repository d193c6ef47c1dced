"""The classes of characters that decide where a word ends.

They follow the Word_Break property of Unicode's word boundaries (UAX #29). Python does not offer
that property, so it is derived from the general category and a list of exceptions.
"""

import functools
import unicodedata

import numpy as np

from nextword.core.arrays import Bytes
from nextword.jit.intrinsics import signed
from nextword.jit.kernels import helper

# Words are made of the first four classes. Kernels compare classes, so the order matters.
LETTER, HEBREW_LETTER, DIGIT, MARK = range(4)
# A joiner is inside a word if it comes between any two of those, or between two letters, two
# digits, or two of a kind. An invisible character joins too, and is otherwise a space.
JOINER, LETTER_JOINER, DIGIT_JOINER, LIKE_JOINER, FLAG_HALF, SYMBOL, INVISIBLE, SPACE = range(4, 12)


def _between(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


_CATEGORIES_1 = (
    dict.fromkeys(["Lu", "Ll", "Lt", "Lm", "Lo", "Nl", "No", "Pc", "Cn", "Co"], LETTER)
    | dict.fromkeys(["Mn", "Mc", "Me"], MARK)
    | dict.fromkeys(["Zs", "Zl", "Zp", "Cc", "Cf"], SPACE)
    | {"Nd": DIGIT}
)
_EXCEPTIONS_1 = [
    (JOINER, "'’-‐‑."),  # These join don't, well-known, 3.14 and example.org.
    (DIGIT_JOINER, ",:"),  # These join 1,000 and 23:40.
    (MARK, "\u200c\u200d🏻🏼🏽🏾🏿"),  # These are zero-width joiners and skin tones.
]

_CATEGORIES_2 = _CATEGORIES_1 | {"No": SYMBOL, "Co": SYMBOL, "Cf": INVISIBLE}
_EXCEPTIONS_2 = [
    (SYMBOL, _between(0x1F000, 0x1FAFF)),  # This covers emoji that are newer than Python's tables.
    *_EXCEPTIONS_1,
    # Unicode counts these signs as letters: modifiers, enclosed letters, and some punctuation.
    (LETTER, _between(0x2C2, 0x2D7) + _between(0x2DE, 0x2FF) + _between(0xA708, 0xA721)),
    (LETTER, _between(0x24B6, 0x24E9) + _between(0x1F130, 0x1F149)),
    (LETTER, _between(0x1F150, 0x1F169) + _between(0x1F170, 0x1F189)),
    (LETTER, "\xb8\u055a\u055b\u055c\u055e\u058a\u05f3\u070f\u309b\u309c\ua789\ua78a\uab5b"),
    (HEBREW_LETTER, _between(0x5D0, 0x5F2) + _between(0xFB1F, 0xFB28) + _between(0xFB2A, 0xFB4F)),
    (DIGIT, _between(0x600, 0x605) + "\u066b\u06dd\u0890\u0891\u08e2\u19da\U000110bd\U000110cd"),
    (LIKE_JOINER, ":‘\u2024\ufe52\uff07\uff0e"),
    (LETTER_JOINER, "·\u0387\u055f\u05f4\u2027\ufe13\ufe55\uff1a"),  # The first joins col·legi.
    (DIGIT_JOINER, ";\u037e\u0589\u060c\u060d\u066c\u07f8\u2044\ufe50\ufe54\uff0c\uff1b"),
    (FLAG_HALF, _between(0x1F1E6, 0x1F1FF)),
    (INVISIBLE, "\u202f"),  # A narrow no-break space joins groups of digits, and Mongolian words.
    (SPACE, "\u200b"),
]
_VERSIONS = {1: (_CATEGORIES_1, _EXCEPTIONS_1), 2: (_CATEGORIES_2, _EXCEPTIONS_2)}


@functools.cache
def class_table(rules: int, count: int) -> Bytes:
    """The class of each of the first `count` code points, in one version of the rules."""
    by_category, exceptions = _VERSIONS[rules]
    categories = map(unicodedata.category, map(chr, range(count)))
    classes = np.array([by_category.get(name, SYMBOL) for name in categories], np.uint8)
    for kind, characters in exceptions:
        classes[[code for code in map(ord, characters) if code < count]] = kind
    return classes


@helper
def class_at(data: bytes, position: int, classes: Bytes) -> tuple[int, int]:
    """The character's class, and the position after it."""
    code, after = character_at(data, position)
    if code < len(classes):
        return signed(classes[code]), after
    return MARK if (code >> 16) == 14 else LETTER, after  # Plane 14 holds selectors and tags.


@helper
def character_at(data: bytes, position: int) -> tuple[int, int]:
    """The code point, and the position after it."""
    lead = signed(data[position])
    if lead < 0x80:
        return lead, position + 1
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code = lead & (0x7F >> length)
    for offset in range(1, length):
        code = (code << 6) | (data[position + offset] & 0x3F)
    return code, position + length
