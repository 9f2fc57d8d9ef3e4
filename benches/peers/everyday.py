"""The everyday group, as `src/workloads/everyday.rs` defines it."""

from typing import Any

from peer import Dialect, Forms, Tensor

TOP = 100
SOFTENING = 0.01


def forms(dialect: Dialect, own: Forms) -> Forms:
    """`own` has the operations that a library has a better form of, or spells in its own way."""
    xp: Any = dialect.xp

    def softmax(g: Tensor) -> Tensor:
        e = xp.exp(g - xp.amax(g, 1)[:, None])
        return e / e.sum(1)[:, None]

    def log_sum_exp(g: Tensor) -> Tensor:
        peak = xp.amax(g, 1)
        return xp.log(xp.exp(g - peak[:, None]).sum(1)) + peak

    def roll_laplace(g: Tensor) -> Tensor:
        return xp.roll(g, 1, 0) + xp.roll(g, -1, 0) + xp.roll(g, 1, 1) + xp.roll(g, -1, 1) - 4 * g

    def nbody(x: Tensor, y: Tensor, z: Tensor) -> Tensor:
        dx, dy, dz = x - x[:, None], y - y[:, None], z - z[:, None]
        square = dx * dx + dy * dy + dz * dz + SOFTENING
        strength = 1 / (square * xp.sqrt(square))
        return (dx * strength).sum(1), (dy * strength).sum(1), (dz * strength).sum(1)

    plain: Forms = {
        "softmax": softmax,
        "log_sum_exp": log_sum_exp,
        "standardise": lambda g: (g - g.mean(1)[:, None]) / g.std(1)[:, None],
        "moments": lambda x: (x.min(), x.max(), x.mean()),
        "var": lambda x: x.var(),
        "norm_l2": lambda x: xp.linalg.norm(x),
        "row_product": lambda g, v: (g * v).sum(1),
        "roll": lambda g: xp.roll(g, 3, 1),
        "roll_laplace": roll_laplace,
        "pad_laplace": lambda g: laplacian(xp.pad(g, 1, "edge"), g),
        "interleave": lambda x, y: xp.stack([x, y], 1),
        "top_100": lambda x: xp.sort(xp.partition(x, x.size - TOP)[-TOP:])[::-1],
        "nbody": nbody,
        "kmeans_assign": lambda points, centres: ((points - centres) ** 2).sum(2).argmin(1),
    }
    return {name: dialect.whole(dialect.fuse(form)) for name, form in {**plain, **own}.items()}


def laplacian(padded: Tensor, g: Tensor) -> Tensor:
    return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:] - 4 * g
