"""JAX on CUDA or the CPU, with every operation under `jit`."""

import inspect
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

import everyday
import formulas
import inputs
import linalg
import programs
import transforms
from peer import AbsentError, Address, Dialect, Forms, Peer, Tensor


def download(source: Tensor, target: Tensor) -> Tensor:
    # An array remembers its host value once read, so each call reads a new copy.
    np.copyto(target, np.asarray(jnp.copy(source)))
    return target


def chosen(x: Tensor, count: int) -> Tensor:
    """A shape under `jit` cannot depend on data, so the count is read first."""
    places = jnp.where(x > 1, jnp.cumsum(x > 1, dtype="int32") - 1, count)
    return jnp.zeros(count, x.dtype).at[places].set(x, mode="drop")


def flat_operand(number: int, length: int, dtype: str) -> Tensor:
    return inputs.from_indices(jnp.arange(length, dtype=jnp.uint32), number, dtype)


def whole(program: Callable[..., Tensor]) -> Callable[..., Tensor]:
    has_steps = "steps" in inspect.signature(program).parameters
    compiled: Callable[..., Tensor] = jax.jit(program, static_argnames=["steps"] * has_steps)
    return compiled


def connect(address: Address) -> Peer:
    try:
        device = jax.devices("cpu")[0] if address.host else jax.devices("gpu")[address.ordinal]
    except RuntimeError as error:
        raise AbsentError(f"this JAX cannot use the device: {error}") from error
    jax.config.update("jax_default_device", device)
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")
    dialect = Dialect(
        jnp, put=lambda a, at, value: a.at[at].set(value), loop=jax.lax.fori_loop, whole=whole
    )
    rings = programs.azimuthal_by_bincount(jnp, lambda a: a.astype("int32"), length=programs.RINGS)

    count, place = jax.jit(lambda x: (x > 1).sum()), jax.jit(chosen, static_argnums=1)
    key = jax.random.key(1)
    uniform = jax.jit(lambda key, n: jax.random.uniform(key, (n,), "float32"), static_argnums=1)
    normal = jax.jit(lambda key, n: jax.random.normal(key, (n,), "float32"), static_argnums=1)
    forms: Forms = {
        # A result of `jit` is always row-major, so the transpose is carried out.
        **formulas.operators(jnp, lambda g: g.T, jax.jit),
        **everyday.forms(dialect, {"top_100": lambda x: jax.lax.top_k(x, everyday.TOP)[0]}),
        **programs.forms(dialect, {"azimuthal": rings}),
        **linalg.forms(dialect, {}),
        **transforms.forms(dialect, jnp.fft),
        "sort_u32": jax.jit(jnp.sort),
        # Arrays cannot be written to. Uploads may overlap and end in any order, so each is awaited.
        "upload": lambda source, _target: jax.device_put(source, device).block_until_ready(),
        "download": download,
        "uniform": lambda x: uniform(key, x.size),
        "normal": lambda x: normal(key, x.size),
        "bincount": jax.jit(lambda x: jnp.bincount(x.astype(jnp.int32), length=256)),
        "cumsum_f32": jax.jit(formulas.scans(jnp)["cumsum_f32"]),
        "cumsum_i32": jax.jit(formulas.scans(jnp)["cumsum_i32"]),
        "compress": lambda x: place(x, int(count(x))),
    }
    return Peer(
        {"JAX": forms, "JAX product and sum": {"dot": jax.jit(formulas.dot_as_sum)}},
        jax.jit(flat_operand, static_argnums=(0, 1, 2)),
        to_host=np.asarray,
        wait=jax.block_until_ready,
    )
