"""CuPy with its default memory pool, as operators and as kernels written for it."""

import cupy
from cupyx.scipy import ndimage, sparse

import everyday
import filters
import formulas
import inputs
import linalg
import programs
import transforms
from peer import AbsentError, Address, Dialect, Forms, Peer, Tensor


def upload(source: Tensor, target: Tensor) -> Tensor:
    target.set(source)
    return target


def download(source: Tensor, target: Tensor) -> Tensor:
    source.get(out=target)
    return target


def operand(number: int, length: int, dtype: str) -> Tensor:
    return inputs.from_indices(cupy.arange(length, dtype=cupy.uint32), number, dtype)


def parameters(names: str) -> str:
    return ", ".join(f"float32 {name}" for name in names.split())


def kernels() -> Forms:
    def elementwise(name: str, names: str, value: str) -> Tensor:
        return cupy.ElementwiseKernel(parameters(names), "float32 out", f"out = {value}", name)

    stencil = elementwise(
        "stencil", "centre up down left right", "(centre + up + down + left + right) * 0.2f"
    )
    return {
        "axpy": elementwise("axpy", "x y", "2.0f * x + y"),
        "chain": elementwise("chain", "x y z", "expf(-x * x) * sinf(y) + sqrtf(z) * 0.5f"),
        "dist2": cupy.ReductionKernel(
            parameters("x y"), "float32 out", "(x - y) * (x - y)", "a + b", "out = a", "0", "dist2"
        ),
        "stencil": lambda g: stencil(*formulas.neighbours(g)),
        "tiny_add": elementwise("tiny_add", "s", "s + s"),
    }


def connect(address: Address) -> Peer:
    if not cupy.cuda.is_available():
        raise AbsentError("this CuPy cannot use CUDA")
    device = cupy.cuda.Device(address.ordinal)
    device.use()
    edges = cupy.arange(257, dtype=cupy.int32)
    operators: Forms = {
        **formulas.operators(cupy, lambda g: cupy.ascontiguousarray(g.T)),
        **formulas.scans(cupy),
        **everyday.forms(Dialect(cupy), {}),
        **programs.forms(Dialect(cupy), {}),
        **linalg.forms(Dialect(cupy), {}),
        **transforms.forms(Dialect(cupy), cupy.fft),
        **filters.forms(cupy, ndimage, sparse),
        "sort_u32": cupy.sort,
        "uniform": lambda x: cupy.random.random(x.size, cupy.float32),
        "normal": lambda x: cupy.random.standard_normal(x.size, cupy.float32),
        "bincount": lambda x: cupy.bincount(x, minlength=256),
        "upload": upload,
        "download": download,
    }
    return Peer(
        {
            "CuPy": operators,
            "CuPy dot": {"row_product": cupy.dot},
            "CuPy kernel": kernels(),
            "CuPy histogram": {"bincount": lambda x: cupy.histogram(x, edges)[0]},
        },
        operand,
        to_host=cupy.asnumpy,
        wait=lambda _result: device.synchronize(),
    )
