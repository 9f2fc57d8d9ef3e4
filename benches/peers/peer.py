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


@dataclass(frozen=True)
class Prepared:
    """A form whose operands are first made from the plain ones, outside the time."""

    prepare: Callable[..., Tensor]
    form: Callable[..., Tensor]

    def __call__(self, *operands: Tensor) -> Tensor:
        return self.form(*operands)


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


def put_in_place(array: Tensor, index: object, value: Tensor) -> Tensor:
    array[index] = value
    return array


def python_loop(first: int, end: int, body: Callable[[Any, Any], Any], state: Any) -> Any:
    for step in range(first, end):
        state = body(step, state)
    return state


@dataclass(frozen=True)
class Dialect:
    """What libraries spell differently in the everyday operations and the programs."""

    xp: Any
    """NumPy's namespace, or one like it."""
    put: Callable[[Tensor, Any, Tensor], Tensor] = put_in_place
    """Gives an array with some elements replaced, which may be the same array."""
    loop: Callable[[int, int, Callable[[Any, Any], Any], Any], Any] = python_loop
    """Passes a state through a body for each number of a range."""
    fuse: Callable[[Callable[..., Any]], Callable[..., Any]] = lambda function: function
    """Compiles a function that has no loop."""
    whole: Callable[[Callable[..., Any]], Callable[..., Any]] = lambda function: function
    """Compiles a whole program, whose `steps` are a constant."""
    copy: Callable[[Tensor], Tensor] = lambda array: array.copy()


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
