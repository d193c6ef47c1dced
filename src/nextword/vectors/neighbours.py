"""Finding the rows of a matrix that are nearest, by cosine, to each of many queries."""

import math
from typing import NamedTuple, Self

import numpy as np

from nextword.core.arrays import Array, Floats, Ints, aligned_zeros, read_only
from nextword.core.parallel import for_each, slices
from nextword.jit.kernels import helper, kernel
from nextword.jit.simd import TWO_REGISTERS as TILE
from nextword.jit.simd import load_like, splat, store

_QUERIES_PER_TASK = 4 * TILE
_FEWEST_FOR_TILES = 8
_SCORES_PER_BLOCK = 1 << 16  # A block stays in the cache between the product and the selection.
_LEAST_SQUARE, _MOST_SQUARE = 1e-24, 1e24  # Within these, float32 neither overflows nor underflows.


class Directions(NamedTuple):
    """Rows, and one over each row's length. A row of zeros gets zero, and so is near nothing."""

    rows: Floats
    inverses: Floats

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        """The matrix is copied only if a row is so long or so short that it must be rescaled."""
        squares = np.einsum("ij,ij->i", matrix, matrix)
        is_extreme = (squares < _LEAST_SQUARE) | (squares > _MOST_SQUARE)
        if not np.count_nonzero(is_extreme):
            return cls(matrix, 1 / np.sqrt(squares))
        rescaled = _rescaled(matrix[is_extreme])
        if rescaled.any():
            matrix = matrix.copy()
            matrix[is_extreme] = rescaled
        rescaled_squares = np.einsum("ij,ij->i", rescaled, rescaled)
        squares[is_extreme] = np.where(rescaled_squares == 0, np.inf, rescaled_squares)
        return cls(read_only(matrix), 1 / np.sqrt(squares))

    def select(self, part: slice) -> "Directions":
        return Directions(self.rows[part], self.inverses[part])


def _rescaled(matrix: Array) -> Array:
    """Divide each row by its largest magnitude, unless that is zero."""
    largest = np.abs(matrix).max(-1, keepdims=True)
    rescaled: Array = matrix / np.where(largest == 0, 1, largest)
    return rescaled


def unit_rows(vectors: Array) -> Floats:
    """Scale the vectors along the last axis to length one."""
    rows, inverses = Directions.of(vectors.reshape(-1, vectors.shape[-1]))
    return (rows * inverses[:, None]).astype(np.float32, copy=False).reshape(vectors.shape)


@kernel
def cosine(first: Floats, second: Floats) -> float:
    """The sums are in float64, so that no float32 vector is too long or too short."""
    product = first_square = second_square = 0.0
    for index in range(len(first)):
        a, b = np.float64(first[index]), np.float64(second[index])
        product += a * b
        first_square += a * a
        second_square += b * b
    lengths = math.sqrt(first_square * second_square)
    return product / lengths if 0 < lengths < math.inf else 0.0


def nearest(searched: Directions, queries: Array, count: int) -> tuple[Ints, Floats]:
    """For each query, the `count` nearest rows and their cosines, nearest first."""
    matrix, inverses = searched
    queries, count = unit_rows(queries), min(count, len(matrix))
    rows = np.zeros((len(queries), count), np.int64)
    cosines = np.full((len(queries), count), -np.inf, np.float32)

    def search(asked: slice) -> None:
        batch = queries[asked]
        is_tiled = len(batch) >= _FEWEST_FOR_TILES
        width = -(-len(batch) // TILE) * TILE if is_tiled else len(batch)
        columns = aligned_zeros(batch.shape[1] * width).reshape(-1, width)
        columns[:, : len(batch)] = batch.T
        block_rows = _SCORES_PER_BLOCK // width
        buffer = aligned_zeros(block_rows * width).reshape(-1, width)
        to_beat = np.full(width, np.inf, np.float32)
        to_beat[: len(batch)] = -np.inf
        for block in slices(len(matrix), block_rows):
            products = buffer[: block.stop - block.start]
            if is_tiled:
                _multiply(matrix[block], columns.reshape(-1), width, products.reshape(-1))
            else:
                np.matmul(matrix[block], columns, out=products)
            _keep_best(products, inverses[block], block.start, to_beat, rows[asked], cosines[asked])

    for_each(search, slices(len(queries), _QUERIES_PER_TASK), None)
    order = np.lexsort((rows, -cosines))
    return np.take_along_axis(rows, order, 1), np.take_along_axis(cosines, order, 1)


@kernel
def _multiply(block: Floats, columns: Floats, width: int, products: Floats) -> None:
    """A single-threaded matrix product. BLAS cannot be limited to one thread for one call."""
    last = len(block) - 1
    for tile in range(0, width, TILE):
        for row in range(0, len(block), 6):  # Six sums fill the registers.
            a, b, c = row, min(row + 1, last), min(row + 2, last)
            d, e, f = min(row + 3, last), min(row + 4, last), min(row + 5, last)
            sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = splat(0, TILE)
            for index in range(block.shape[1]):
                part = load_like(columns, index * width + tile, sum_a)
                sum_a += part * splat(block[a, index], TILE)
                sum_b += part * splat(block[b, index], TILE)
                sum_c += part * splat(block[c, index], TILE)
                sum_d += part * splat(block[d, index], TILE)
                sum_e += part * splat(block[e, index], TILE)
                sum_f += part * splat(block[f, index], TILE)
            store(products, a * width + tile, sum_a)
            store(products, b * width + tile, sum_b)
            store(products, c * width + tile, sum_c)
            store(products, d * width + tile, sum_d)
            store(products, e * width + tile, sum_e)
            store(products, f * width + tile, sum_f)


@kernel
def _keep_best(
    products: Floats, inverses: Floats, first: int, to_beat: Floats, rows: Ints, cosines: Floats
) -> None:
    for row in range(len(products)):
        scale, any_better = inverses[row], False
        for query in range(len(to_beat)):  # This loop is vectorised, and rejects most rows.
            any_better |= products[row, query] * scale > to_beat[query]
        if any_better:
            for query in range(len(rows)):
                found = products[row, query] * scale
                if found > to_beat[query]:
                    _replace_worst(rows[query], cosines[query], first + row, found)
                    to_beat[query] = cosines[query, 0]


@helper
def _replace_worst(rows: Ints, cosines: Floats, row: int, found: float) -> None:
    """Replace the top of a query's min-heap of best results, and restore the heap order."""
    place, child = 0, 1
    while child < len(rows):
        child += child + 1 < len(rows) and cosines[child + 1] < cosines[child]
        if cosines[child] >= found:
            break
        rows[place], cosines[place] = rows[child], cosines[child]
        place, child = child, 2 * child + 1
    rows[place], cosines[place] = row, found
