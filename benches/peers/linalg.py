"""The linalg group, as `src/workloads/linalg.rs` defines it."""

from typing import Any

from peer import Dialect, Forms, Prepared, Tensor

PERIODS = (7, 11)


def forms(dialect: Dialect, own: Forms, **like: Any) -> Forms:
    """`own` has better forms of the timed calls. `like` puts a new array on the device."""
    xp: Any = dialect.xp

    def eye(a: Tensor) -> Tensor:
        return xp.eye(a.shape[-1], dtype=a.dtype, **like)

    def periodic(a: Tensor, b: Tensor) -> tuple[Tensor, ...]:
        rows = xp.arange(a.shape[0], **like) % PERIODS[0]
        columns = xp.arange(b.shape[1], **like) % PERIODS[1]
        # Indexing may give columns in Fortran's order.
        return a[rows], b[:, columns].reshape(-1).reshape(b.shape)

    def turned(a: Tensor, b: Tensor) -> tuple[Tensor, ...]:
        a, b = periodic(a, b)
        return a * (1 + 0.5j), b * (1 - 0.5j)

    def dominant(a: Tensor) -> tuple[Tensor, ...]:
        return (a + xp.flip(eye(a), (0,)) * (2 * a.shape[-1]),)

    def system(a: Tensor, solution: Tensor) -> tuple[Tensor, ...]:
        return dominant(a)[0], dominant(a)[0] @ solution

    def square(a: Tensor) -> tuple[Tensor, ...]:
        lower = xp.tril(a) / a.shape[0] + eye(a)
        return (lower @ lower.T,)

    def scaled_columns(a: Tensor) -> tuple[Tensor, ...]:
        return (xp.linalg.qr(a)[0] * xp.linspace(1, 2, a.shape[0], dtype=a.dtype, **like),)

    def symmetric(a: Tensor) -> tuple[Tensor, ...]:
        return (scaled_columns(a)[0] @ xp.linalg.qr(a)[0].T,)

    # A compiler must not drop the vectors, so only the products are compiled.
    product = dialect.whole(lambda a, b: a @ b)
    calls: Forms = {
        "gemm": product,
        "gemm_complex": product,
        "gemm_transposed": dialect.whole(lambda a, b: b.T @ a.T),
        "inverse": xp.linalg.inv,
        "solve": xp.linalg.solve,
        "cholesky": xp.linalg.cholesky,
        "qr": lambda a: abs(xp.linalg.qr(a)[1].diagonal()),
        "eigh": lambda a: xp.linalg.eigh(a)[0],
        "svd": lambda a: xp.flip(xp.linalg.svd(a, full_matrices=False)[1], (0,)),
        **own,
    }
    preparations: Forms = {
        "gemm": periodic,
        "gemm_complex": turned,
        "gemm_transposed": periodic,
        "inverse": dominant,
        "solve": system,
        "cholesky": square,
        "qr": scaled_columns,
        "eigh": symmetric,
        "svd": symmetric,
    }
    return {
        "product": product,
        "left_product": dialect.whole(lambda a, v: v @ a),
        **{name: Prepared(preparations[name], call) for name, call in calls.items()},
    }
