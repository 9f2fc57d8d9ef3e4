"""What the harness needs from a library. Each `peer_*` module has a `connect` that gives it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

Tensor: TypeAlias = Any
"""An array of whichever library is being timed."""

Forms: TypeAlias = Mapping[str, Callable[..., Tensor]]
"""One way of writing each operation, by name. A form takes the operands and returns the result.

`upload` and `download` take a source and a target, and return the array that holds the copy.
"""


class AbsentError(Exception):
    """The library is installed but cannot use the device."""


@dataclass(frozen=True)
class Address:
    """The hardware that clarray ran on."""

    host: bool
    platform: str
    name: str
    ordinal: int
    """The position among the platform's devices, which on NVIDIA is CUDA's number for it."""
    twin: int
    """The position among the platform's devices of the same name."""


@dataclass(frozen=True)
class Peer:
    """A library connected to one device."""

    runners: Mapping[str, Forms]
    """Each style of using the library, by the name that it has in the report."""
    operand: Callable[[int, int, str], Tensor]
    """Makes a flat operand on the device from its number, its length and NumPy's type name."""
    to_host: Callable[[Tensor], Tensor] = lambda result: result
    """Reads a result as a NumPy array."""
    wait: Callable[[Tensor], object] = lambda _result: None
    """Returns once this result, and all work queued before it, is complete."""
