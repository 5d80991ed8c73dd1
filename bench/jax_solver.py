#!/usr/bin/env python3
"""The speed peer for all of Algorithm 2, on the models of jax_peer.py.

Prints one JSON object: workload -> ns per inner step. As in jax_peer.py, each run
is one jitted call, samples are drawn beforehand, compile time is left out, and
the fastest way to write it counts. It reads the levels, a JSON list, from
standard input.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import jax_peer

Tree = Any
Objective = Callable[[Tree, Tree, Tree, Tree], Array]
# f, g, x, y's start, the data, a function that draws samples, and beta0
Model = tuple[Objective, Objective, Tree, Tree, Tree, Callable[[tuple[int, ...]], Tree], float]
Builder = Callable[[np.random.Generator, type], Model]

CONTEXTS, LAMBDA0, MAX_LEVEL, THRESHOLD, DAMPING, ALPHA0 = 10, 2.0, 10, 7, 0.05, 0.001


def estimator(model: Model) -> Callable[..., Tree]:
    """One context's u(0) + (u(n) - u(n-1))/p_n, on the samples from offset on."""
    f, g, x0, y0, _, _, beta0 = model

    def estimate(x: Tree, data: Tree, etas: Tree, offset: Array, n: Array, *, lowest: bool) -> Tree:
        def sample(t: Array | int) -> Tree:
            return jax.tree.map(lambda e: e[offset + t], etas)

        def step(t: Array | int, chains: list[Array]) -> list[Array]:
            beta, eta = beta0 / (t + 1), sample(t)

            def penalised(z: Array, penalty: Array) -> Array:
                return g(x, z, data, eta) + f(x, z, data, eta) / penalty

            y = chains[0] - beta * jax.grad(g, 1)(x, chains[0], data, eta)
            return [y, *(z - beta * jax.grad(penalised)(z, p) for z, p in zip(chains[1:], penalties, strict=False))]

        # At the lowest level, u(n-1) is u(0). Each z stops after 2^level steps.
        w = 2.0**n * (1 - 2.0**-MAX_LEVEL)
        levels: list[Any] = [1, 0] if lowest else [n, n - 1, 0]
        weights = [w, 1 - w] if lowest else [w, -w, 1.0]
        penalties = [LAMBDA0 * 2.0 ** (level / 4) for level in levels]
        chains, pairs, done = [x if y0 is x0 else y0] * (len(levels) + 1), [], 0
        for level in reversed(levels):
            static = isinstance(level, int)
            chains = step(done, chains) if static else jax.lax.fori_loop(done, 2**level, step, chains)
            pairs.append((chains[0], chains.pop()))
            done = 2**level

        def total(x: Tree) -> Array:
            eta, result = sample(done), jnp.zeros(())
            for weight, penalty, (y, z) in zip(weights, penalties, reversed(pairs), strict=True):
                result += weight * (f(x, z, data, eta) + penalty * (g(x, z, data, eta) - g(x, y, data, eta)))
            return result

        return jax.grad(total)(x)

    return estimate


def time_solver(build: Builder, levels: list[int], side_by_side: bool, seconds: float) -> float:
    model = build(np.random.default_rng(0), np.float64)
    _, _, x0, _, data, draw, _ = model
    estimate = estimator(model)
    draws = 2 ** np.array(levels) + 1
    schedule = jnp.asarray(levels), jnp.asarray(np.cumsum(draws) - draws)
    etas = jax.device_put(draw((CONTEXTS, int(draws.sum()))))

    @jax.jit
    def solve(x: Tree, data: Tree, etas: Tree) -> Tree:
        def iterate(x: Tree, item: tuple[Array, Array]) -> tuple[Tree, None]:
            n, offset = item

            def minibatch(lowest: bool) -> Tree:
                def one(etas: Tree) -> Tree:
                    return estimate(x, data, etas, offset, n, lowest=lowest)

                each = jax.vmap(one)(etas) if side_by_side else jax.lax.map(one, etas)
                return jax.tree.map(lambda u: jnp.mean(u, axis=0), each)

            u = jax.lax.cond(n == 1, lambda: minibatch(True), lambda: minibatch(False))
            alpha = jnp.where(n > THRESHOLD, DAMPING * ALPHA0, ALPHA0)
            return jax.tree.map(lambda x, u: x - alpha * u, x, u), None

        return jax.lax.scan(iterate, x, schedule)[0]

    if not all(np.isfinite(v).all() for v in jax.tree.leaves(solve(x0, data, etas))):
        raise SystemExit("the iterates are not finite")
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while not times or time.perf_counter() < deadline:
        start = time.perf_counter()
        jax.tree.map(lambda v: v.block_until_ready(), solve(x0, data, etas))
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e9 / (CONTEXTS * int((draws - 1).sum()))


def main() -> None:
    peer: Any = jax_peer  # it has no annotations
    solvers: dict[str, list[Builder]] = {"solver-meta": peer.meta_layouts(1), "solver-wdro": [peer.wdro]}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workload", choices=solvers)
    parser.add_argument("--seconds", type=float, default=0.5, help="timing budget for each variant")
    args = parser.parse_args()
    config: Any = jax.config
    config.update("jax_enable_x64", True)

    levels = json.load(sys.stdin)
    times = [time_solver(b, levels, form, args.seconds) for b in solvers[args.workload] for form in (False, True)]
    print(json.dumps({args.workload: round(min(times), 1)}))


if __name__ == "__main__":
    main()
