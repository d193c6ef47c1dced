import math
import random

import numba
import numpy as np
import pytest

from nextword.jit.decimals import parse_number, put_decimal


@numba.njit
def parse(data, stop):
    return parse_number(data, 0, stop)


@numba.njit
def put(text, value):
    return put_decimal(text, 0, value)


def parsed(text):
    alone, followed = (parse(text.encode() + after, len(text)) for after in (b"", b" 12345678"))
    assert alone == followed or (math.isnan(alone) and math.isnan(followed))
    return followed


def test_parsing_agrees_with_python():
    rng = random.Random(0)
    for _ in range(5000):
        value = rng.uniform(-1, 1) * 10 ** rng.randint(-9, 9)
        text = format(value, f"{rng.choice(['', '+'])}.{rng.randint(0, 20)}{rng.choice('feEg')}")
        assert parsed(text) == pytest.approx(float(text), rel=1e-14, abs=0)


@pytest.mark.parametrize(
    "text", ["-", ".", "1.2.3", "1e", "1e+", "0.1x", "0.12:4", "nan", "1,5", "e5"]
)
def test_what_is_not_a_number(text):
    assert math.isnan(parsed(text))


def test_writing_agrees_with_python():
    rng, text = random.Random(0), np.zeros(40, np.uint8)
    for _ in range(20_000):
        value = rng.randint(-(10 ** rng.randint(0, 11)), 10**9)
        assert text[: put(text, value)].tobytes().decode() == f"{value / 1e7:.7f}"
