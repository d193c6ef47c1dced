"""Reading and writing decimal numbers in kernels, for the text formats of models."""

import math

import numpy as np

from nextword.core.arrays import Bytes
from nextword.jit.intrinsics import load_eight, signed, store_eight
from nextword.jit.kernels import helper

LARGEST_WRITTEN = 1e11
_MAX_DECIMALS = 54  # This is enough for nine digits of the smallest float32.
_DECIMALS_READ = 200  # Later ones are skipped, so that the digits cannot overflow a float.
LONGEST_FLOAT = _MAX_DECIMALS + 3

_EACH_BYTE = 0x0101010101010101
_PLUS, _MINUS, _POINT, _ZERO, _LOWER_E, _LOWER_I, _LOWER_N, _LOWER_F = b"+-.0einf"
_TO_LOWER = 0x20
_POWERS_OF_TEN = 10.0 ** np.arange(309)


@helper
def parse_number(data: bytes, start: int, stop: int) -> float:
    """The value of a decimal such as -1.5e-3 or -inf; NaN for anything else."""
    sign = -1.0 if data[start] == _MINUS else 1.0
    first = start + ((data[start] == _MINUS) | (data[start] == _PLUS))
    value, position = _digits(data, first, stop, 0.0)
    digit_count, exponent = position - first, 0
    if position < stop and data[position] == _POINT:
        fraction = position + 1
        value, position = _eight_digits(data, fraction, stop, value)
        value, position = _digits(data, position, min(stop, fraction + _DECIMALS_READ), value)
        digit_count, exponent = digit_count + position - fraction, fraction - position
        _, position = _digits(data, position, stop, 0.0)
    if digit_count == 0:
        return sign * math.inf if _is_inf(data, first, stop) else math.nan
    if position + 1 < stop and (data[position] | _TO_LOWER) == _LOWER_E:
        is_negative = data[position + 1] == _MINUS
        first = position + 1 + (is_negative or data[position + 1] == _PLUS)
        power, position = _digits(data, first, stop, 0.0)
        if position == first:
            return math.nan
        exponent += signed(min(power, 999.0)) * (-1 if is_negative else 1)
    if position != stop:
        return math.nan
    scale: float = _POWERS_OF_TEN[min(abs(exponent), len(_POWERS_OF_TEN) - 1)]
    return sign * (value / scale if exponent < 0 else value * scale)


@helper
def _digits(data: bytes, position: int, stop: int, value: float) -> tuple[float, int]:
    while position < stop and _ZERO <= data[position] <= _ZERO + 9:
        value = value * 10 + (signed(data[position]) - _ZERO)
        position += 1
    return value, position


@helper
def _eight_digits(data: bytes, position: int, stop: int, value: float) -> tuple[float, int]:
    """A fast path for `_digits`: read up to eight bytes in one step, if they are all digits."""
    count = min(stop - position, 8)
    if count == 0 or position + 8 > len(data):
        return value, position
    digits = (load_eight(data, position) ^ (_ZERO * _EACH_BYTE)) << (8 * (8 - count))
    if (digits | ((digits & (0x0F * _EACH_BYTE)) + 6 * _EACH_BYTE)) & ~(0x0F * _EACH_BYTE):
        return value, position
    pairs = ((digits * ((10 << 8) | 1)) >> 8) & 0x00FF00FF00FF00FF
    fours = ((pairs * ((100 << 16) | 1)) >> 16) & 0x0000FFFF0000FFFF
    return value * _POWERS_OF_TEN[count] + ((fours * ((10_000 << 32) | 1)) >> 32), position + count


@helper
def _is_inf(data: bytes, start: int, stop: int) -> bool:
    return (
        stop - start == 3
        and (data[start] | _TO_LOWER) == _LOWER_I
        and (data[start + 1] | _TO_LOWER) == _LOWER_N
        and (data[start + 2] | _TO_LOWER) == _LOWER_F
    )


@helper
def put_integer(text: Bytes, position: int, whole: int) -> int:
    """Write a non-negative integer, and return the position after it."""
    width = 1
    while whole >= _POWERS_OF_TEN[width]:
        width += 1
    for place in range(width - 1, 0, -1):
        text[position + place] = _ZERO + whole % 10
        whole //= 10
    text[position] = _ZERO + whole
    return position + width


@helper
def put_decimal(text: Bytes, position: int, ten_millionths: int) -> int:
    """Write a number with seven decimals, and return the position after it."""
    text[position] = _MINUS
    position += ten_millionths < 0
    whole, fraction = abs(ten_millionths) // 10**7, abs(ten_millionths) % 10**7
    position = put_integer(text, position, whole)
    # Split eight digits into fours, pairs and single digits, in parallel. The first is always 0.
    fours = (fraction // 10_000) | ((fraction % 10_000) << 32)
    hundreds = ((fours * 10_486) >> 20) & 0x0000007F0000007F
    pairs = hundreds | ((fours - 100 * hundreds) << 16)
    tens = ((pairs * 103) >> 10) & 0x000F000F000F000F
    digits = tens | ((pairs - 10 * tens) << 8)
    store_eight(text, position, digits + _ZERO * _EACH_BYTE - _ZERO + _POINT)
    return position + 8


@helper
def put_float(text: Bytes, position: int, value: float) -> int:
    """Write seven decimals, and as many more as it takes to read back the same float32."""
    text[position] = _MINUS
    position += value < 0
    size = abs(np.float64(value))
    decimals, written = 7, np.floor(size * 1e7)
    position = put_decimal(text, position, signed(written))
    while np.float32(written / _POWERS_OF_TEN[decimals]) != size and decimals < _MAX_DECIMALS:
        decimals += 1
        longer = np.floor(size * _POWERS_OF_TEN[decimals])
        digit = min(max(longer - 10 * written, 0), 9)
        text[position], written = _ZERO + signed(digit), 10 * written + digit
        position += 1
    return position
