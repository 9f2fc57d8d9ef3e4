"""NumPy, the peer of every group on the CPU backend."""

import numpy as np

import everyday
import formulas
import inputs
import linalg
import programs
from peer import Address, Dialect, Forms, Peer, Tensor


def copy(source: Tensor, target: Tensor) -> Tensor:
    np.copyto(target, source)
    return target


def connect(_address: Address) -> Peer:
    generator = np.random.default_rng(1)
    operators: Forms = {
        **formulas.operators(np, lambda g: np.ascontiguousarray(g.T)),
        **formulas.scans(np),
        **everyday.forms(Dialect(np), {}),
        **programs.forms(Dialect(np), {}),
        **linalg.forms(Dialect(np), {}),
        "sort_u32": np.sort,
        "upload": copy,
        "download": copy,
        "axpy_offset": lambda x, y: 2 * x[1:] + y[1:],
        "broadcast_row": np.add,
        "broadcast_column": np.add,
        "add_transposed": lambda a, b: a + b.T,
        "uniform": lambda x: generator.random(x.size, np.float32),
        "normal": lambda x: generator.standard_normal(x.size, np.float32),
        "bincount": lambda x: np.bincount(x, minlength=256),
        "exp": np.exp,
        "exp2": np.exp2,
        "exp10": lambda x: 10**x,
        "exp_m1": np.expm1,
        "ln": np.log,
        "log2": np.log2,
        "log10": np.log10,
        "ln_1p": np.log1p,
        "sin": np.sin,
        "cos": np.cos,
        "tan": np.tan,
        "tanh": np.tanh,
        "pow": np.power,
    }
    runners: dict[str, Forms] = {
        "NumPy": operators,
        "NumPy dot": {"dist2": formulas.dist2_as_dot, "row_product": np.dot},
        "NumPy compress": {"compress": lambda x: x.compress(x > 1)},
    }
    return Peer(runners, inputs.on_host)
