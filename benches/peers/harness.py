"""Checks and times one library by the plan that `clarray-bench` wrote: `harness.py PLAN`.

`src/rivals/python.rs` defines the plan, and the events that are printed in answer.
"""

import importlib
import json
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TextIO

from peer import AbsentError, Address, Peer, Prepared, Tensor


def median_us(
    call: Callable[[], Tensor], wait: Callable[[Tensor], object], batches: int, batch_seconds: float
) -> float:
    """The time of one call in the median batch, by the steps of `src/timing.rs`."""

    def seconds_for(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        wait(call())
        return max(time.perf_counter() - start, 1e-9)

    seconds_for(1)
    calls = 1
    while (shortfall := batch_seconds / seconds_for(calls)) >= 1.25:
        calls = math.ceil(calls * min(shortfall, 10))
    return statistics.median(seconds_for(calls) for _ in range(batches)) / calls * 1e6


class Bench:
    """A peer and its operands, which are made once and shared between tasks."""

    def __init__(self, peer: Peer) -> None:
        # Imported late, so that without NumPy the peer is reported as absent.
        import numpy

        import inputs

        self.numpy = numpy
        self.peer = peer
        self.on_device = cache(peer.operand)
        self.on_host = cache(inputs.on_host)

    def arguments(self, task: dict[str, Any]) -> list[Tensor]:
        dtype, shapes = task["dtype"], task["shapes"]
        length = math.prod(shapes[0])
        # A transfer's target starts as other data, so that a copy which does nothing is caught.
        if task["operation"] == "upload":
            return [self.on_host(0, length, dtype), self.peer.operand(1, length, dtype)]
        if task["operation"] == "download":
            return [self.on_device(0, length, dtype), self.numpy.full(length, -1, dtype)]
        return [
            self.on_device(number, math.prod(shape), dtype).reshape(tuple(shape))
            for number, shape in enumerate(shapes)
        ]

    def read(self, result: Tensor) -> Tensor:
        if isinstance(result, tuple):
            return [self.read(part) for part in result]
        on_host = isinstance(result, float | self.numpy.ndarray)
        return result if on_host else self.peer.to_host(result)

    def check(self, result: Tensor, expected: dict[str, Any]) -> None:
        array = self.numpy.asarray(self.read(result))
        if list(array.shape) != expected["shape"]:
            raise ValueError(f"the result has shape {array.shape}, expected {expected['shape']}")
        sample = array.reshape(-1)[expected["indices"]].tolist()
        for index, found, wanted in zip(
            expected["indices"], sample, expected["values"], strict=True
        ):
            if not abs(found - wanted) <= expected["tolerance"] * max(
                abs(wanted), expected["scale"]
            ):
                raise ValueError(f"element {index} of the result is {found}, expected {wanted}")

    def measure(
        self, form: Callable[..., Tensor], task: dict[str, Any], method: dict[str, Any]
    ) -> float:
        steps = {} if task["steps"] is None else {"steps": task["steps"]}
        operands = self.arguments(task)
        if isinstance(form, Prepared):
            operands, form = form.prepare(*operands), form.form
        call = partial(form, *operands, **steps)
        self.check(call(), task["expected"])
        return median_us(call, self.peer.wait, **method)


def describe(error: BaseException) -> str:
    """An exception on one line of bounded length: a compiler's can run to pages."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:500]


def run(plan: dict[str, Any], events: TextIO) -> None:
    def emit(event: str, **fields: object) -> None:
        print(json.dumps({"event": event, **fields}), file=events, flush=True)

    try:
        bench = Bench(importlib.import_module(plan["module"]).connect(Address(**plan["device"])))
    except AbsentError as error:
        emit("absent", reason=str(error))
        return
    except ImportError as error:
        # PyOpenCL wraps a missing Mako in a page of advice.
        emit("absent", reason=describe(error.__cause__ or error))
        return
    for index, task in enumerate(plan["tasks"]):
        for runner, forms in bench.peer.runners.items():
            form = forms.get(task["operation"])
            if form is None or runner in task["attempted"]:
                continue
            emit("began", task=index, runner=runner)
            try:
                emit("timed", median_us=bench.measure(form, task, plan["method"]))
            except Exception as error:
                emit("failed", reason=describe(error))
    emit("finished")


def main() -> None:
    # Events get a descriptor of their own, and whatever a library prints goes to the log.
    events = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    run(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")), events)


if __name__ == "__main__":
    main()
