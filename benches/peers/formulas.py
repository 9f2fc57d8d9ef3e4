"""The operations as plain operator code, which NumPy, CuPy, PyTorch and JAX all spell alike."""

from collections.abc import Callable
from typing import Any

from peer import Forms, Tensor


def neighbours(g: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """The stencil's five slices: centre, up, down, left and right."""
    return g[1:-1, 1:-1], g[:-2, 1:-1], g[2:, 1:-1], g[1:-1, :-2], g[1:-1, 2:]


def stencil(g: Tensor) -> Tensor:
    centre, up, down, left, right = neighbours(g)
    return (centre + up + down + left + right) * 0.2


def dot_as_sum(x: Tensor, y: Tensor) -> Tensor:
    """The form of `dot` that a compiler fuses itself, where it would hand `dot` to BLAS."""
    return (x * y).sum()


def dist2_as_dot(x: Tensor, y: Tensor) -> Tensor:
    """The form of `dist2` with the fewest passes over memory when nothing is fused."""
    difference = x - y
    return difference.dot(difference)


def scans(xp: Any) -> Forms:
    """The scans of the algorithms group, in the namespace `xp`."""
    return {
        "cumsum_i32": lambda x: x.cumsum(0, dtype=xp.int32),
        "cumsum_f32": lambda x: x.cumsum(0),
        "compress": lambda x: x[x > 1],
    }


def operators(
    xp: Any,
    transpose: Callable[[Tensor], Tensor],
    prepare: Callable[[Callable[..., Tensor]], Callable[..., Tensor]] = lambda form: form,
) -> Forms:
    """The core and latency groups in the namespace `xp`, each passed through `prepare`."""
    forms: Forms = {
        "axpy": lambda x, y: 2 * x + y,
        "chain": lambda x, y, z: xp.exp(-x * x) * xp.sin(y) + xp.sqrt(z) * 0.5,
        "sum": lambda x: x.sum(),
        "sum_transposed": lambda g: g.T.sum(),
        "dot": lambda x, y: xp.dot(x, y),
        "dist2": lambda x, y: ((x - y) ** 2).sum(),
        "sum_axis0": lambda g: g.sum(0),
        "sum_axis1": lambda g: g.sum(1),
        "argmax": lambda x: x.argmax(),
        "transpose": transpose,
        "stencil": stencil,
        "tiny_add": lambda s: s + s,
    }
    # The read stays outside what is compiled, and the tiny sum gets code of its own, so that it
    # does not pay for a compiler's search among the shapes that it has seen.
    tiny_sum = prepare(lambda s: s.sum())
    return {
        **{name: prepare(form) for name, form in forms.items()},
        "tiny_sum_get": lambda s: float(tiny_sum(s)),
    }
