"""One step of gradient descent: some input rows predict the same targets.

Every method and loss uses this step. Skip-gram's inputs are the words of a window, and CBOW's one
input is their mean. The targets are a word and its negative samples, the nodes on its path in the
Huffman tree, or the whole vocabulary. Since the inputs share them, each target's row is fetched
and written once per window, not once per pair (Ji et al. 2016).

Matrices are flat, a row is given by the index of its first number, and rows are padded with zeros
to whole SIMD vectors. Targets come in groups of six, to fit the registers. A group has eight signs:
1 for a target that should score high, -1 for one that should not, and 0 for padding.
"""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from nextword.core.arrays import Array, Floats, Ints
from nextword.jit.intrinsics import unsigned
from nextword.jit.kernels import helper
from nextword.jit.simd import (
    NARROW,
    REGISTER,
    WIDE,
    Vector,
    load,
    load_like,
    load_narrow,
    load_register,
    maximum,
    splat,
    store,
    sum_each,
    where_positive,
)

GROUP = 6

_MAX_SCORE = 16.0  # Past this score, the sigmoid is 0 or 1 in float32.
# The highest power comes first. Both are accurate to 1e-7 on the given ranges.
_EXP: Array = Chebyshev.interpolate(np.exp, 6, [-1, 0]).convert(kind=Polynomial).coef[::-1].copy()
_LOG1P: Array = (
    Chebyshev.interpolate(np.log1p, 8, [0, 1]).convert(kind=Polynomial).coef[::-1].copy()
)


@helper
def score(
    inputs: Floats, rows: Ints, outputs: Floats, targets: Ints, width: int, scores: Floats
) -> None:
    """All dot products, as a narrow vector for each group and input."""
    place = 0
    for first in range(0, len(targets), GROUP):
        a, b, c, d, e, f = _group_at(targets, first)
        for row in rows:
            sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = splat(0, WIDE)
            column = 0
            while column < width:
                part = load(inputs, row + column)
                sum_a += part * load(outputs, a + column)
                sum_b += part * load(outputs, b + column)
                sum_c += part * load(outputs, c + column)
                sum_d += part * load(outputs, d + column)
                sum_e += part * load(outputs, e + column)
                sum_f += part * load(outputs, f + column)
                column += WIDE
            store(scores, place, sum_each((sum_a, sum_b, sum_c, sum_d, sum_e, sum_f)))
            place += NARROW


@helper
def logistic_errors(scores: Floats, inputs: int, signs: Floats, rate: float) -> Vector:
    """Replace each score by its error times the rate. Returns terms that add up to the loss."""
    zero, one, loss = splat(0, NARROW), splat(1, NARROW), splat(0, NARROW)
    place = 0
    for first in range(0, len(signs), NARROW):
        sign = load_narrow(signs, first)
        for _ in range(inputs):
            margin = load_narrow(scores, place) * sign
            shortfall = maximum(zero, zero - margin)
            odds = _exp(maximum(splat(-_MAX_SCORE, NARROW), zero - margin - shortfall - shortfall))
            chance_of_error = where_positive(margin, odds, one) / (one + odds)
            store(scores, place, chance_of_error * sign * splat(rate, NARROW))
            loss += (shortfall + _polynomial(_LOG1P, odds)) * sign * sign
            place += NARROW
    return loss


@helper
def softmax_errors(scores: Floats, inputs: int, signs: Floats, rate: float) -> float:
    """Like `logistic_errors`, but for the exact softmax. Returns the loss."""
    loss = 0.0
    for row in range(inputs):
        highest, total = -math.inf, 0.0
        for lane in range(len(signs)):
            if signs[lane]:
                highest = max(highest, scores[_place(lane, row, inputs)])
        for lane in range(len(signs)):
            place = _place(lane, row, inputs)
            loss += highest - scores[place] if signs[lane] > 0 else 0
            scores[place] = math.exp(np.float32(scores[place] - highest)) if signs[lane] else 0
            total += scores[place]
        for lane in range(len(signs)):
            place = _place(lane, row, inputs)
            scores[place] = rate * ((signs[lane] > 0) - scores[place] / total)
        loss += math.log(total)
    return loss


@helper
def descend(
    inputs: Floats,
    rows: Ints,
    outputs: Floats,
    targets: Ints,
    width: int,
    errors: Floats,
    changes: Floats,
) -> None:
    """Update the targets' rows, and add each input's update to `changes`.

    It goes one register at a time, because AVX2 has only sixteen, and this loop needs fifteen.
    """
    for group in range(len(targets) // GROUP):
        a, b, c, d, e, f = _group_at(targets, group * GROUP)
        for column in range(0, width, REGISTER):
            old_a, old_b = load_register(outputs, a + column), load_register(outputs, b + column)
            old_c, old_d = load_register(outputs, c + column), load_register(outputs, d + column)
            old_e, old_f = load_register(outputs, e + column), load_register(outputs, f + column)
            to_a = to_b = to_c = to_d = to_e = to_f = splat(0, REGISTER)
            for index in range(len(rows)):
                part = load_register(inputs, rows[index] + column)
                place = (group * len(rows) + index) * NARROW
                change = load_register(changes, index * width + column)
                to_a, change = _pull(errors, place, part, old_a, to_a, change)
                to_b, change = _pull(errors, place + 1, part, old_b, to_b, change)
                to_c, change = _pull(errors, place + 2, part, old_c, to_c, change)
                to_d, change = _pull(errors, place + 3, part, old_d, to_d, change)
                to_e, change = _pull(errors, place + 4, part, old_e, to_e, change)
                to_f, change = _pull(errors, place + 5, part, old_f, to_f, change)
                store(changes, index * width + column, change)
            # Load the rows again, because one target may be in the group twice.
            add_to(outputs, a + column, to_a)
            add_to(outputs, b + column, to_b)
            add_to(outputs, c + column, to_c)
            add_to(outputs, d + column, to_d)
            add_to(outputs, e + column, to_e)
            add_to(outputs, f + column, to_f)


@helper
def add_to(array: Floats, index: int, vector: Vector) -> None:
    store(array, index, load_like(array, index, vector) + vector)


@helper
def _pull(
    errors: Floats, place: int, source: Vector, target: Vector, to_target: Vector, to_source: Vector
) -> tuple[Vector, Vector]:
    error = splat(errors[unsigned(place)], REGISTER)
    return to_target + error * source, to_source + error * target


@helper
def _group_at(targets: Ints, first: int) -> tuple[int, int, int, int, int, int]:
    group = targets[first:]
    return group[0], group[1], group[2], group[3], group[4], group[5]


@helper
def _place(lane: int, row: int, inputs: int) -> int:
    return unsigned((lane // NARROW * inputs + row) * NARROW + lane % NARROW)


@helper
def _exp(power: Vector) -> Vector:
    """exp(power) for powers from `-_MAX_SCORE` to 0, as exp(power / 16) squared four times."""
    value = _polynomial(_EXP, power * splat(1 / _MAX_SCORE, NARROW))
    for _ in range(4):
        value = value * value
    return value


@helper
def _polynomial(coefficients: Array, point: Vector) -> Vector:
    value = splat(coefficients[0], NARROW)
    for index in range(1, len(coefficients)):
        value = value * point + splat(coefficients[index], NARROW)
    return value
