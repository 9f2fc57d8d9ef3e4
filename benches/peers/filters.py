"""The filters group, as `src/workloads/filters.rs` defines it."""

import math
from typing import Any

from peer import Forms, Prepared, Tensor


def forms(xp: Any, ndimage: Any, sparse: Any) -> Forms:
    """The arguments are NumPy's and SciPy's namespaces, or ones like them."""
    matrix = xp.asarray([[0.9375, 0.25], [-0.25, 0.9375]])

    def grid(x: Tensor) -> tuple[Tensor, ...]:
        side = math.isqrt(x.size)
        line = sparse.eye(side) * 2 - sparse.eye(side, k=1) - sparse.eye(side, k=-1)
        down = sparse.kron(line, sparse.eye(side), format="csr")
        return down + sparse.kron(sparse.eye(side), line, format="csr"), x

    def power_law(x: Tensor) -> tuple[Tensor, ...]:
        n = x.size
        lengths = n // 4 // (1 + xp.arange(n) * 7919 % n) + 1
        pointers = xp.concatenate([xp.zeros(1, xp.int64), xp.cumsum(lengths)])
        entries = xp.arange(int(pointers[-1]))
        rows = xp.searchsorted(pointers, entries, side="right") - 1
        columns = (rows + (entries - pointers[rows]) * 1009) % n
        parts = (xp.ones(entries.size), columns.astype(xp.int32), pointers.astype(xp.int32))
        return sparse.csr_matrix(parts, shape=(n, n)), x

    return {
        "gaussian": lambda a: ndimage.gaussian_filter(a, 2.0),
        "correlate_7": lambda a, weights: ndimage.correlate(a, weights),
        "median_3": lambda a: ndimage.median_filter(a, 3),
        "median_5": lambda a: ndimage.median_filter(a, 5),
        "affine": lambda a: ndimage.affine_transform(
            a, matrix, (-10.5, 20.25), order=1, mode="nearest"
        ),
        "sparse_grid": Prepared(grid, lambda a, x: a @ x),
        "sparse_power_law": Prepared(power_law, lambda a, x: a @ x),
    }
