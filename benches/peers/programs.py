"""The programs group, as `src/workloads/programs/` defines it."""

from collections.abc import Callable
from typing import Any, TypeAlias

from peer import Dialect, Forms, Tensor

Program: TypeAlias = Callable[..., Tensor]


class Subscripts:
    """As `numpy.s_`, which `torch.compile` refuses to trace."""

    def __getitem__(self, subscript: Any) -> Any:
        return subscript


s_ = Subscripts()
RINGS = 1000
INNER = s_[1:-1, 1:-1]


def cavity(dialect: Dialect) -> Program:
    xp, put, dt, viscosity = dialect.xp, dialect.put, 1e-4, 0.1

    def around(a: Tensor) -> Tensor:
        return a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2]

    def slopes(a: Tensor, h: float) -> tuple[Tensor, Tensor]:
        return (a[1:-1, 2:] - a[1:-1, :-2]) * (0.5 / h), (a[2:, 1:-1] - a[:-2, 1:-1]) * (0.5 / h)

    def source_of(u: Tensor, v: Tensor, h: float) -> Tensor:
        (ux, uy), (vx, vy) = slopes(u, h), slopes(v, h)
        return (ux + vy) * (1 / dt) - ux * ux - 2 * uy * vx - vy * vy

    def sweep(p: Tensor, source: Tensor, h: float) -> Tensor:
        p = put(p, INNER, (around(p) - source * (h * h)) * 0.25)
        p = put(p, s_[:, -1], p[:, -2])
        p = put(p, s_[0, :], p[1, :])
        p = put(p, s_[:, 0], p[:, 1])
        return put(p, s_[-1, :], 0.0)

    def advance(u: Tensor, v: Tensor, p: Tensor, h: float) -> tuple[Tensor, Tensor, Tensor]:
        def moved(a: Tensor, push: Tensor) -> Tensor:
            own = a[INNER]
            carried = u[INNER] * (own - a[1:-1, :-2]) + v[INNER] * (own - a[:-2, 1:-1])
            spread = (around(a) - 4 * own) * (viscosity / (h * h))
            return own + (spread - carried * (1 / h) - push) * dt

        px, py = slopes(p, h)
        next_u, next_v = moved(u, px), moved(v, py)
        u, v = put(u, INNER, next_u), put(v, INNER, next_v)
        for wall in (s_[0, :], s_[:, 0], s_[:, -1]):
            u = put(u, wall, 0.0)
        return put(u, s_[-1, :], 1.0), v, p

    parts = [dialect.fuse(part) for part in (source_of, sweep, advance)]

    def run(start: Tensor, steps: int) -> Tensor:
        h = 2 / (start.shape[0] - 1)

        def step(_: int, state: Any) -> Any:
            u, v, p = state
            source = parts[0](u, v, h)
            return parts[2](u, v, dialect.loop(0, 20, lambda _, p: parts[1](p, source, h), p), h)

        still = xp.zeros_like(start)
        return dialect.loop(0, steps, step, (start * 0.01, still, dialect.copy(still)))[0]

    return run


def orbits(dialect: Dialect) -> Program:
    xp, dt, softening = dialect.xp, 1e-3, 0.1

    def pairs(places: Tensor) -> tuple[list[Tensor], Tensor]:
        dx, dy, dz = (places[:, axis] - places[:, axis : axis + 1] for axis in range(3))
        return [dx, dy, dz], 1 / xp.sqrt(dx * dx + dy * dy + dz * dz + softening)

    def advance(places: Tensor, speeds: Tensor, mass: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        gaps, nearness = pairs(places)
        pull = nearness * nearness * nearness * mass
        speeds = speeds + xp.stack([(gap * pull).sum(1) for gap in gaps], 1) * dt
        places = places + speeds * dt
        kinetic = (speeds * speeds * mass[:, None]).sum()
        potential = xp.triu(pairs(places)[1] * mass * mass[:, None], 1).sum()
        return places, speeds, kinetic * 0.5 - potential

    fused = dialect.fuse(advance)

    def run(start: Tensor, weights: Tensor, steps: int) -> Tensor:
        mass = weights / weights.shape[0]

        def step(number: int, state: Any) -> Any:
            places, speeds, energy = fused(state[0], state[1], mass)
            return places, speeds, dialect.put(state[2], number, energy)

        energies = xp.tile(mass[:1], (steps,))
        return dialect.loop(0, steps, step, (start, xp.zeros_like(start), energies))[2]

    return run


def passes(dialect: Dialect) -> Forms:
    xp = dialect.xp

    def azimuthal(radii: Tensor, values: Tensor) -> Tensor:
        return xp.histogram(radii, RINGS, weights=values)[0] / xp.histogram(radii, RINGS)[0]

    def arc_distance(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
        chord = xp.sin((c - a) * 0.5) ** 2 + xp.cos(a) * xp.cos(c) * xp.sin((d - b) * 0.5) ** 2
        return 2 * xp.arctan2(xp.sqrt(chord), xp.sqrt(1 - chord))

    def layer_norm(a: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        centred = a - a.mean(1)[:, None]
        return centred / xp.sqrt((centred * centred).mean(1)[:, None] + 1e-5) * gain + bias

    def iterate(a: Tensor, v: Tensor) -> Tensor:
        w = (a * (a * v).sum(1)[:, None]).sum(0)
        return w / xp.sqrt((w * w).sum())

    fused = dialect.fuse(iterate)
    return {
        "azimuthal": azimuthal,
        "arc_distance": dialect.fuse(arc_distance),
        "layer_norm": dialect.fuse(layer_norm),
        "power_method": lambda a, v, steps: dialect.loop(0, steps, lambda _, v: fused(a, v), v),
    }


def stencils(dialect: Dialect) -> Forms:
    xp, put, copy = dialect.xp, dialect.put, dialect.copy

    def jacobi(a: Tensor) -> Tensor:
        inner, total = (s_[1:-1],) * a.ndim, a[(s_[1:-1],) * a.ndim]
        for axis in range(a.ndim):
            for moved in (s_[:-2], s_[2:]):
                total = total + a[(*inner[:axis], moved, *inner[axis + 1 :])]
        return put(a, inner, total * (1 / (2 * a.ndim + 1)))

    def fdtd(fields: Any) -> Any:
        ex, ey, hz = fields
        ey = put(ey, s_[0, :], 1.0)
        ey = put(ey, s_[1:, :], ey[1:, :] - (hz[1:, :] - hz[:-1, :]) * 0.5)
        ex = put(ex, s_[:, 1:], ex[:, 1:] - (hz[:, 1:] - hz[:, :-1]) * 0.5)
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return ex, ey, put(hz, s_[:-1, :-1], hz[:-1, :-1] - curl * 0.7)

    def laplacian(a: Tensor) -> Tensor:
        return xp.roll(a, 1, 0) + xp.roll(a, -1, 0) + xp.roll(a, 1, 1) + xp.roll(a, -1, 1) - 4 * a

    def react(chemicals: Any) -> Any:
        u, v = chemicals
        reacted = u * v * v
        next_u = laplacian(u) * 0.16 + u - reacted + (1 - u) * 0.06
        return next_u, laplacian(v) * 0.08 + v + reacted - v * 0.122

    def repeated(step: Callable[[Any], Any]) -> Callable[[Any, int], Any]:
        fused = dialect.fuse(step)
        return lambda state, steps: dialect.loop(0, steps, lambda _, state: fused(state), state)

    relax, propagate, evolve = repeated(jacobi), repeated(fdtd), repeated(react)
    return {
        "jacobi": lambda a, steps: relax(copy(a), steps),
        "fdtd_2d": lambda ex, ey, hz, steps: propagate((copy(ex), copy(ey), copy(hz)), steps)[2],
        "gray_scott": lambda a, b, steps: evolve((a * 0.5, b * 0.25), steps)[1],
    }


def sweeps(dialect: Dialect) -> Forms:
    xp, put, loop = dialect.xp, dialect.put, dialect.loop
    shorter = dialect.fuse(lambda paths, to, onward: xp.minimum(paths, to[:, None] + onward))

    def floyd_warshall(edges: Tensor) -> Tensor:
        return loop(0, edges.shape[0], lambda k, all: shorter(all, all[:, k], all[k]), edges - 0.5)

    def thomas(diagonal: Tensor, right: Tensor) -> Tensor:
        def down(i: int, state: Any) -> Any:
            pivots, sides = state
            pivots = put(pivots, i, pivots[i] - 1 / pivots[i - 1])
            return pivots, put(sides, i, sides[i] + sides[i - 1] / pivots[i - 1])

        rows = right.shape[0]
        pivots, sides = loop(1, rows, down, (diagonal + 2, dialect.copy(right)))

        def up(done: int, sides: Tensor) -> Tensor:
            i = rows - 1 - done
            return put(sides, i, (sides[i] + sides[i + 1]) / pivots[i])

        return loop(1, rows, up, put(sides, -1, sides[-1] / pivots[-1]))

    return {"floyd_warshall": floyd_warshall, "thomas": thomas}


def azimuthal_by_bincount(xp: Any, to_index: Callable[[Tensor], Tensor], **length: int) -> Program:
    """The form that finds each ring once, by arithmetic."""

    def run(radii: Tensor, values: Tensor) -> Tensor:
        low, high = radii.min(), radii.max()
        rings = to_index((radii - low) / (high - low) * RINGS).clip(0, RINGS - 1)
        return xp.bincount(rings, values, **length) / xp.bincount(rings, **length)

    return run


def forms(dialect: Dialect, own: Forms) -> Forms:
    """`own` has the programs that a library spells in its own way."""
    plain = {"cavity": cavity(dialect), "orbits": orbits(dialect)}
    programs = {**plain, **passes(dialect), **stencils(dialect), **sweeps(dialect), **own}
    return {name: dialect.whole(program) for name, program in programs.items()}
