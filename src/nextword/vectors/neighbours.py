"""Finding the rows of a matrix that are nearest, by cosine, to each of many queries."""

import numpy as np

from nextword.core.arrays import Floats, Ints
from nextword.core.kernels import kernel
from nextword.core.parallel import slices

_SCORES_PER_BLOCK = 1 << 20  # they stay in the cache between the product and the selection
_QUERIES_PER_BLOCK = 1024
_RUN = 64


def inverse_lengths(matrix: Floats) -> Floats:
    """One over each row's length. A row of zeros gets zero, and so is near nothing."""
    lengths = np.sqrt(np.einsum("...i,...i", matrix, matrix))
    inverses: Floats = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    return inverses


def unit_rows(matrix: Floats) -> Floats:
    return matrix * inverse_lengths(matrix)[..., None]


def nearest(matrix: Floats, inverses: Floats, queries: Floats, count: int) -> tuple[Ints, Floats]:
    """For each query, the `count` nearest rows and their cosines, nearest first."""
    queries, count = unit_rows(queries), min(count, len(matrix))
    rows = np.zeros((len(queries), count), np.int64)
    cosines = np.full((len(queries), count), -np.inf, np.float32)
    room = np.empty(min(_SCORES_PER_BLOCK, len(matrix) * len(queries)), np.float32)
    for asked in slices(len(queries), _QUERIES_PER_BLOCK):
        batch = queries[asked]
        for block in slices(len(matrix), _SCORES_PER_BLOCK // len(batch)):
            products = room[: len(batch) * (block.stop - block.start)].reshape(len(batch), -1)
            np.matmul(batch, matrix[block].T, out=products)
            _keep_best(products, inverses[block], block.start, rows[asked], cosines[asked])
    order = np.lexsort((rows, -cosines))
    return np.take_along_axis(rows, order, 1), np.take_along_axis(cosines, order, 1)


@kernel
def _keep_best(products: Floats, inverses: Floats, first: int, rows: Ints, cosines: Floats) -> None:
    """Each query's best so far form a heap, with the worst of them on top."""
    count = rows.shape[1]
    for query in range(len(products)):
        best_rows, best = rows[query], cosines[query]
        for start in range(0, len(inverses), _RUN):
            run, scales = products[query][start : start + _RUN], inverses[start : start + _RUN]
            to_beat, any_better = best[0], False
            for index in range(len(run)):  # vectorised, and most runs end here
                any_better |= run[index] * scales[index] > to_beat
            if not any_better:
                continue
            for index in range(len(run)):
                cosine = run[index] * scales[index]
                if cosine > best[0]:
                    place, child = 0, 1
                    while child < count:
                        child += child + 1 < count and best[child + 1] < best[child]
                        if best[child] >= cosine:
                            break
                        best_rows[place], best[place] = best_rows[child], best[child]
                        place, child = child, 2 * child + 1
                    best_rows[place], best[place] = first + start + index, cosine
