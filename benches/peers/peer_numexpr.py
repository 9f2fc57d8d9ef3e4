"""numexpr, with each expression compiled beforehand."""

from collections.abc import Callable

import numexpr
import numpy as np

import formulas
import inputs
from peer import Address, Forms, Peer, Tensor


def compiled(text: str, names: str) -> Callable[..., Tensor]:
    """`text` as a function of float32 arguments, whose type numexpr calls `float`."""
    program = numexpr.NumExpr(text, [(name, float) for name in names.split()])
    return lambda *arguments: program(*arguments, ex_uses_vml=numexpr.use_vml)


def connect(_address: Address) -> Peer:
    numexpr.set_num_threads(min(numexpr.detect_number_of_cores(), numexpr.MAX_THREADS))
    # Fractions are arguments, because a float literal would turn the whole expression to float64.
    half, fifth = np.float32(0.5), np.float32(0.2)
    chain = compiled("exp(-x * x) * sin(y) + sqrt(z) * half", "x y z half")
    stencil = compiled("(c + u + d + l + r) * fifth", "c u d l r fifth")
    squares = compiled("(x - y) ** 2", "x y")
    forms: Forms = {
        "axpy": compiled("2 * x + y", "x y"),
        "chain": lambda x, y, z: chain(x, y, z, half),
        # numexpr's own sum adds in sequence on one thread, and is far off at these lengths.
        "dist2": lambda x, y: squares(x, y).sum(),
        "stencil": lambda g: stencil(*formulas.neighbours(g), fifth),
        "tiny_add": compiled("s + s", "s"),
    }
    return Peer({"numexpr": forms}, inputs.on_host)
