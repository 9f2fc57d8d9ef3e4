"""PyTorch on CUDA or the CPU, eager and through `torch.compile`."""

from collections.abc import Callable

import torch

import everyday
import formulas
import inputs
import linalg
import programs
import transforms
from peer import AbsentError, Address, Dialect, Forms, Peer, Tensor


def transpose(g: Tensor) -> Tensor:
    return g.t().contiguous()


def sort_u32(x: Tensor) -> Tensor:
    """Not every build sorts uint32. With the top bit inverted, int32 has the same order."""
    top = -(1 << 31)
    return (x.view(torch.int32) ^ top).sort().values.bitwise_xor_(top).view(torch.uint32)


def download(source: Tensor, target: Tensor) -> Tensor:
    torch.from_numpy(target).copy_(source)
    return target


def compiled(form: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Compiles on the first call, so a form that is filtered out costs nothing."""
    lazy: Callable[..., Tensor] = torch.compile(form, dynamic=False, fullgraph=True)
    return lazy


def whole_forms(dialect: Dialect) -> Forms:
    """The everyday operations and the programs."""

    def pad_laplace(g: Tensor) -> Tensor:
        return everyday.laplacian(torch.nn.functional.pad(g[None], (1,) * 4, "replicate")[0], g)

    own: Forms = {
        "softmax": lambda g: g.softmax(1),
        "log_sum_exp": lambda g: g.logsumexp(1),
        "standardise": lambda g: (g - g.mean(1)[:, None]) / g.std(1, correction=0)[:, None],
        "var": lambda x: x.var(correction=0),
        "pad_laplace": pad_laplace,
        "top_100": lambda x: x.topk(everyday.TOP).values,
    }
    rings = programs.azimuthal_by_bincount(torch, lambda a: a.int(), minlength=programs.RINGS)
    return {**everyday.forms(dialect, own), **programs.forms(dialect, {"azimuthal": rings})}


def compiled_forms() -> Forms:
    # The eager runner already times the BLAS form of `dot`.
    return {
        **formulas.operators(torch, transpose, compiled),
        **whole_forms(Dialect(torch, fuse=compiled, copy=torch.clone)),
        "dot": compiled(formulas.dot_as_sum),
        "cumsum_i32": compiled(formulas.scans(torch)["cumsum_i32"]),
    }


def connect(address: Address) -> Peer:
    if address.host:
        device = torch.device("cpu")
    elif torch.cuda.is_available():
        device = torch.device("cuda", address.ordinal)
        torch.cuda.set_device(device)
    else:
        raise AbsentError("this PyTorch cannot use CUDA")
    torch.set_grad_enabled(False)

    def operand(number: int, length: int, dtype: str) -> Tensor:
        indices = torch.arange(length, dtype=torch.int64, device=device)
        return inputs.from_indices(indices, number, dtype, lambda a, to: a.to(getattr(torch, to)))

    # These do not wait for the device to look for a singular matrix.
    unchecked: Forms = {
        "inverse": lambda a: torch.linalg.inv_ex(a)[0],
        "solve": lambda a, b: torch.linalg.solve_ex(a, b)[0],
        "cholesky": lambda a: torch.linalg.cholesky_ex(a)[0],
    }
    eager: Forms = {
        **formulas.operators(torch, transpose),
        **formulas.scans(torch),
        **whole_forms(Dialect(torch, copy=torch.clone)),
        **linalg.forms(Dialect(torch), unchecked, device=device),
        **transforms.forms(Dialect(torch), torch.fft, device=device),
        "sort_u32": sort_u32,
        "upload": lambda source, target: target.copy_(torch.from_numpy(source)),
        "download": download,
        "uniform": torch.rand_like,
        "normal": torch.randn_like,
        "bincount": lambda x: torch.bincount(x, minlength=256),
    }
    fused: Forms = {"axpy": lambda x, y: torch.add(y, x, alpha=2), "dist2": formulas.dist2_as_dot}
    runners = {"PyTorch": eager, "PyTorch fused calls": fused}
    try:
        runners["torch.compile"] = compiled_forms()
    except Exception as error:
        # Some builds refuse to compile at all, which must not cost the eager times.
        runners["torch.compile"] = dict.fromkeys(
            formulas.operators(torch, transpose), raising(error)
        )
    return Peer(
        runners,
        operand,
        to_host=lambda result: result.cpu().numpy(),
        wait=lambda _result: None if address.host else torch.cuda.synchronize(),
    )


def raising(error: Exception) -> Callable[..., Tensor]:
    def form(*_operands: Tensor) -> Tensor:
        raise error

    return form
