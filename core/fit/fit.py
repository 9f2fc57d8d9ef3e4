"""Fits the polynomials of clarray's math functions, and writes core/src/math/tables.rs.

It needs mpmath: `python3 core/fit/fit.py && cargo fmt`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpmath import mp

Number = Any
"""One of mpmath's numbers."""

mp.dps = 90
SINGLE_BITS, DOUBLE_BITS = 24, 53
NODES = 160
ITERATIONS = 24


@dataclass(frozen=True)
class Fit:
    """One polynomial at one precision."""

    terms: int
    low: Number
    high: Number
    value: Callable[[Number], Number]
    gain: Callable[[Number], Number]
    """The relative error of the final function for an error of 1 in the polynomial."""


@dataclass(frozen=True)
class Table:
    name: str
    doc: str
    single: Fit | None
    double: Fit | None


def least_squares(
    xs: list[Number], ys: list[Number], weights: list[Number], n: int
) -> list[Number]:
    """The `n` coefficients of the best polynomial, from the normal equations."""
    moments, right, terms = [], [], weights
    for _ in range(2 * n - 1):
        moments.append(mp.fsum(terms))
        right.append(mp.fdot(terms, ys))
        terms = [term * x for term, x in zip(terms, xs, strict=True)]
    return list(mp.lu_solve(mp.matrix([moments[i : i + n] for i in range(n)]), right[:n]))


def solve(fit: Fit, bits: int) -> tuple[list[float], Number]:
    """The coefficients from the constant term up, and their worst error.

    Lawson's iteration turns least squares into a minimax fit. The lowest coefficient is then
    rounded, and the others are fitted again to what it leaves.
    """
    angles = [mp.pi * (2 * i + 1) / (2 * NODES) for i in range(NODES)]
    xs = [fit.low + (fit.high - fit.low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    ys, gains = [fit.value(x) for x in xs], [abs(fit.gain(x)) for x in xs]
    found: list[float] = []
    for n in range(fit.terms, 0, -1):
        emphasis = [mp.one] * NODES
        for _ in range(ITERATIONS):
            weights = [e * gain**2 for e, gain in zip(emphasis, gains, strict=True)]
            best = least_squares(xs, ys, weights, n)
            errors = [
                abs(mp.polyval(best, x, asc=True) - y) * gain
                for x, y, gain in zip(xs, ys, gains, strict=True)
            ]
            worst = max(errors)
            emphasis = [e * error / worst for e, error in zip(emphasis, errors, strict=True)]
        with mp.workprec(bits):
            found.append(float(+best[0]))
        ys = [(y - found[-1]) / x for x, y in zip(xs, ys, strict=True)]
        gains = [gain * abs(x) for x, gain in zip(xs, gains, strict=True)]
    return found, max(abs(y) * gain for y, gain in zip(ys, gains, strict=True))


def both(
    name: str,
    doc: str,
    terms: tuple[int, int],
    interval: tuple[Number, Number],
    value: Callable[[Number], Number],
    gain: Callable[[Number], Number],
) -> Table:
    """A table whose precisions differ only in their number of terms, which may be 0."""
    single, double = (Fit(n, *interval, value, gain) if n else None for n in terms)
    return Table(name, doc, single, double)


def odd(name: str, terms: tuple[int, int], limit: Number, words: str) -> Table:
    """The series of the odd function that has this name, after its first term, which is `x`."""
    f = getattr(mp, name)
    return both(
        name.upper(),
        f"`({name}(x) - x) / x^3` in `x^2`, for `|x| <= {words}`.",
        terms,
        (0, limit**2),
        lambda s: (f(mp.sqrt(s)) / mp.sqrt(s) - 1) / s,
        lambda s: s * mp.sqrt(s) / f(mp.sqrt(s)),
    )


def erf_far(terms: int, limit: int) -> Fit:
    return Fit(
        terms,
        0,
        limit - 1,
        lambda t: mp.log(mp.erfc(1 + t)) + t * t,
        lambda t: mp.erfc(1 + t) / mp.erf(1 + t),
    )


def erfc_scaled(terms: int, centre: int, limit: float) -> Fit:
    def scaled(q: Number) -> Number:
        x = centre * (1 + q) / (1 - q)
        return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)

    high = mp.mpf(limit - centre) / (limit + centre)
    return Fit(terms, -1, high, lambda q: scaled(q) - 1, lambda q: 1 / scaled(q))


def erf_inv_ratio(w: Number) -> Number:
    """`erf_inv(y) / y`, where `w` is `-ln(1 - y^2)`."""
    y = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(y) / y


def erf_inv_far(terms: int, limit: float) -> Fit:
    def scaled(t: Number) -> Number:
        s = t + mp.mpf(9) / 32
        return s * erf_inv_ratio(1 / s**2)

    return Fit(terms, 1 / limit - 9 / 32, 0.4 - 9 / 32, scaled, lambda t: 1 / scaled(t))


def stirling(square: Number) -> Number:
    x = 1 / mp.sqrt(square)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def tables() -> list[Table]:
    # The multiple that is taken from an argument is found with rounding, so a little more is left.
    half_ln_2, eighth_turn = mp.log(2) / 2 * 1.0001, mp.pi / 4 + 0.012
    fractions, ratio = (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1), 3 - 2 * mp.sqrt(2)
    return [
        both(
            "EXP",
            "`(e^x - 1 - x) / x^2` for `|x| <= ln(2) / 2`.",
            (5, 10),
            (-half_ln_2, half_ln_2),
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: x**2 / mp.expm1(x),
        ),
        both(
            "EXP2",
            "`(2^x - 1) / x` for `|x| <= 1/2`.",
            (6, 11),
            (-0.5, 0.5),
            lambda x: (2**x - 1) / x,
            lambda x: x / 2**x,
        ),
        odd("sinh", (2, 5), half_ln_2, "ln(2) / 2"),
        both(
            "COSH",
            "`(cosh(x) - 1) / x^2` in `x^2`, for `|x| <= ln(2) / 2`.",
            (3, 6),
            (0, half_ln_2**2),
            lambda s: (mp.cosh(mp.sqrt(s)) - 1) / s,
            lambda s: s,
        ),
        odd("tanh", (5, 11), mp.mpf(0.625), "5/8"),
        both(
            "LN",
            "`(x - ln(1 + x)) / x^2` for `1 + x` from `sqrt(1/2)` to `sqrt(2)`.",
            (9, 0),
            fractions,
            lambda x: (x - mp.log1p(x)) / x**2,
            lambda x: x**2 / mp.log1p(x),
        ),
        both(
            "TWICE_ATANH",
            "`2 (atanh(x) - x) / x^3` in `x^2`, for `|x| <= 3 - 2 sqrt(2)`.",
            (0, 7),
            (0, ratio**2),
            lambda s: 2 * (mp.atanh(mp.sqrt(s)) / mp.sqrt(s) - 1) / s,
            lambda s: s / 2,
        ),
        both(
            "ATANH_REST",
            "`(atanh(x) - x - x^3 / 3) / x^5` in `x^2`, for `|x| <= 3 - 2 sqrt(2)`.",
            (3, 7),
            (0, ratio**2),
            lambda s: (mp.atanh(mp.sqrt(s)) / mp.sqrt(s) - 1 - s / 3) / s**2,
            lambda s: s**2,
        ),
        both(
            "INVERSE_CBRT",
            "`(1 + x)^(-1/3)` for `1 + x` from `sqrt(1/2)` to `sqrt(2)`, as a first guess.",
            (5, 5),
            fractions,
            lambda x: 1 / mp.cbrt(1 + x),
            lambda x: mp.cbrt(1 + x),
        ),
        odd("sin", (3, 6), eighth_turn, "pi / 4"),
        both(
            "COS",
            "`(cos(x) - 1) / x^2` in `x^2`, for `|x| <= pi / 4`.",
            (4, 7),
            (0, eighth_turn**2),
            lambda s: (mp.cos(mp.sqrt(s)) - 1) / s,
            lambda s: s / mp.cos(mp.sqrt(s)),
        ),
        odd("tan", (7, 14), eighth_turn, "pi / 4"),
        odd("asin", (5, 12), mp.mpf(0.5), "1/2"),
        odd("atan", (9, 20), mp.one, "1"),
        both(
            "ERF",
            "`erf(x) / x - 1` in `x^2`, for `|x| <= 1`.",
            (7, 12),
            (0, 1),
            lambda s: mp.erf(mp.sqrt(s)) / mp.sqrt(s) - 1,
            lambda s: mp.sqrt(s) / mp.erf(mp.sqrt(s)),
        ),
        Table(
            "ERF_FAR",
            "`ln(erfc(1 + x)) + x^2` for `x` from 0 to 3 or 5. It is loose where `erf` is near 1.",
            erf_far(8, 4),
            erf_far(19, 6),
        ),
        Table(
            "ERFC",
            "`(1 + 2 x) e^(x^2) erfc(x) - 1` in `(x - c) / (x + c)`, where `c` is 2 or 4.",
            erfc_scaled(10, 2, 10.1),
            erfc_scaled(23, 4, 27.3),
        ),
        both(
            "ERF_INV",
            "`erf_inv(y) / y` in `w - 25/8`, for `w = -ln(1 - y^2)` up to 25/4.",
            (11, 24),
            (-3.125, 3.125),
            lambda t: erf_inv_ratio(t + 3.125),
            lambda t: 1 / erf_inv_ratio(t + 3.125),
        ),
        Table(
            "ERF_INV_FAR",
            "`s erf_inv(y) / y` in `s - 9/32`, where `s` is `1 / sqrt(w)` for a larger `w`.",
            erf_inv_far(8, 4),
            erf_inv_far(28, 6.01),
        ),
        both(
            "INVERSE_GAMMA",
            "`(1 / gamma(1 + x) - 1) / x` for `|x| <= 1/2`.",
            (9, 17),
            (-0.5, 0.5),
            lambda x: (mp.rgamma(1 + x) - 1) / x,
            lambda x: x / (mp.rgamma(1 + x) - 1),
        ),
        both(
            "STIRLING",
            "`x` times what Stirling's formula lacks of `ln_gamma(x)`, in `1 / x^2`, for `x >= 8`.",
            (2, 6),
            (0, mp.one / 64),
            stirling,
            mp.sqrt,
        ),
    ]


def declare(table: Table) -> str:
    fits = {"f32": (table.single, SINGLE_BITS), "f64": (table.double, DOUBLE_BITS)}
    solved = {name: solve(fit, bits) for name, (fit, bits) in fits.items() if fit}
    errors = [f"`2^{float(mp.log(error, 2)):.1f}` in `{ty}`" for ty, (_, error) in solved.items()]
    single, double = (solved[ty][0] if ty in solved else [] for ty in fits)
    return (
        f"/// {table.doc}\n/// Error {' and '.join(errors)}.\n"
        f"pub const {table.name}: Polynomial<{len(single)}, {len(double)}> ="
        f" Polynomial {{ single: {single}, double: {double} }};\n"
    )


def two_over_pi() -> str:
    def words(bits: int, count: int) -> str:
        with mp.workprec(bits * count + 64):
            whole = int(mp.ldexp(2 / mp.pi, bits * (count - 1)))
        return ", ".join(hex(whole >> bits * i & (1 << bits) - 1) for i in reversed(range(count)))

    return (
        "/// The bits of `2 / pi` in words of 32 and of 64, after one word of zeros.\n"
        f"pub const TWO_OVER_PI: [&[u64]; 2] = [&[{words(32, 8)}], &[{words(64, 20)}]];\n"
    )


HEADER = """\
//! The coefficients of the polynomials, from the constant term up. `core/fit/fit.py` writes this.
//!
//! Each error is what the polynomial adds to the relative error of the function that it serves.

#![allow(clippy::approx_constant, reason = "a fit may come out near a known number")]

use super::polynomial::Polynomial;
"""

if __name__ == "__main__":
    path = Path(__file__).parent.parent / "src" / "math" / "tables.rs"
    path.write_text("\n".join([HEADER, *map(declare, tables()), two_over_pi()]))
