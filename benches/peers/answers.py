"""Prints SciPy's answers to generated filters, resamplings and sparse products, one a line."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import ndimage, sparse

MODES = ["reflect", "mirror", "nearest", "grid-wrap", "grid-constant"]
OUTSIDE = 0.75
rng = np.random.default_rng(1)

# The name of a call, its arguments after the first, and SciPy's answer.
Answer = tuple[str, list[Any], Any]


def filters(a: Any, **edge: Any) -> Iterator[Answer]:
    size, sigma = rng.integers(1, 6, a.ndim), rng.uniform(0.3, 2.5, a.ndim)
    weights, line = rng.normal(size=size), rng.normal(size=rng.integers(1, 9))
    axis, orders = int(rng.integers(a.ndim)), rng.integers(0, 3, a.ndim)
    footprint, rank = weights > np.median(weights) - 1e-9, int(rng.integers(size.prod()))
    yield "correlate", [weights], ndimage.correlate(a, weights, **edge)
    yield "convolve", [weights], ndimage.convolve(a, weights, **edge)
    yield "correlate1d", [axis, line], ndimage.correlate1d(a, line, axis, **edge)
    yield "convolve1d", [axis, line], ndimage.convolve1d(a, line, axis, **edge)
    yield "gaussian", [sigma, orders], ndimage.gaussian_filter(a, sigma, orders, **edge)
    yield "uniform", [size], ndimage.uniform_filter(a, size, **edge)
    yield "sobel", [axis], ndimage.sobel(a, axis, **edge)
    yield "laplace", [], ndimage.laplace(a, **edge)
    yield "median", [footprint], ndimage.median_filter(a, footprint=footprint, **edge)
    yield "rank", [rank, size], ndimage.rank_filter(a, rank, size, **edge)
    yield "percentile", [30, size], ndimage.percentile_filter(a, 30, size, **edge)
    yield "minimum", [footprint], ndimage.minimum_filter(a, footprint=footprint, **edge)
    yield "maximum", [size], ndimage.maximum_filter(a, size, **edge)
    yield "opening", [size], ndimage.grey_opening(a, size, **edge)
    yield "closing", [footprint], ndimage.grey_closing(a, footprint=footprint, **edge)


def resamplings(a: Any, order: int, **edge: Any) -> Iterator[Answer]:
    """SciPy cuts a spline's tails short, so the points stay near the image."""
    edge["order"] = order
    points = np.stack([rng.uniform(-2, side + 1, 50) for side in a.shape])
    by, factors = rng.uniform(-2, 2, a.ndim), rng.uniform(0.5, 1.5, a.ndim)
    yield "map", [order, points], ndimage.map_coordinates(a, points, **edge)
    yield "shift", [order, by], ndimage.shift(a, by, **edge)
    for halves in [np.floor(by * 15) + 0.5] if order < 3 else []:
        yield "shift", [order, halves], ndimage.shift(a, halves, **edge)
    yield "zoom", [order, factors], ndimage.zoom(a, factors, **edge)
    if a.ndim == 2:
        matrix, degrees = np.eye(2) + rng.uniform(-0.03, 0.03, (2, 2)), rng.uniform(-8, 8)
        yield "affine", [order, matrix, by], ndimage.affine_transform(a, matrix, by, **edge)
        yield "rotate", [order, degrees], ndimage.rotate(a, degrees, **edge)


def products(x: Any) -> Iterator[Answer]:
    shape, count = (int(rng.integers(1, 30)), len(x)), rng.integers(200)
    rows, columns = (rng.integers(0, side, count) for side in shape)
    values = rng.normal(size=count)
    matrix = sparse.coo_array((values, (rows, columns)), shape=shape).tocsr()
    yield "triplets", [shape, rows, columns, values], matrix @ x
    yield "parts", [shape, matrix.indptr, matrix.indices, matrix.data], matrix @ x


def listed(value: Any) -> dict[str, Any]:
    array = np.asarray(value, np.float64)
    return {"shape": array.shape, "values": array.ravel().tolist()}


def main() -> None:
    for mode in MODES:
        edge: dict[str, Any] = {"mode": mode, "cval": OUTSIDE}
        for rank in [1, 2, 2, 3]:
            a = rng.normal(size=rng.integers(20, 26, rank))
            answers = [*filters(a, **edge), *(products(a) if rank < 3 else [])]
            answers += [each for order in [0, 1, 3] for each in resamplings(a, order, **edge)]
            for call, arguments, answer in answers:
                arrays = [listed(argument) for argument in [a, *arguments]]
                print(json.dumps({"call": call, **edge, "arrays": arrays, "want": listed(answer)}))


if __name__ == "__main__":
    main()
