#!/usr/bin/env python3
"""More speed peers: two other models' inner loops, and all of Algorithm 2.

Prints one JSON object: workload -> ns per inner step. As in jax_peer.py, each run
is one jitted call, samples are drawn beforehand, compile time is left out, and
the fastest way to write it counts. A solver-* workload reads its levels, a JSON
list, from standard input.
"""

import argparse
import functools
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


def classification(rng: np.random.Generator, features: int, rows: int) -> tuple[Tree, Callable[..., Tree]]:
    """4,500 training and 500 validation rows, and a function that draws their indices."""
    inputs = jnp.asarray(rng.normal(size=(5000, features)) / np.sqrt(features))
    labels = jnp.asarray(np.eye(10)[rng.integers(10, size=5000)])

    def draw(shape: tuple[int, ...]) -> Tree:
        return rng.integers(4500, size=(*shape, rows)), rng.integers(4500, 5000, size=(*shape, rows))

    return (inputs, labels), draw


def row_losses(logits: Array, labels: Array) -> Array:
    return -jnp.sum(labels * jax.nn.log_softmax(logits), axis=1)


def tanh_network(rng: np.random.Generator, _dtype: type, transposed: bool) -> Model:
    """Meta-learning with a 64-48-24-10 tanh network as the lower variable, in one flat vector."""
    data, draw = classification(rng, 64, 8)
    sizes = [(64, 48), (48, 24), (24, 10)]
    x = jnp.asarray(0.1 * rng.normal(size=sum((m + 1) * n for m, n in sizes)))

    def loss(y: Array, data: Tree, index: Array) -> Array:
        h = data[0][index]
        for layer, (m, n) in enumerate(sizes):
            w, b, y = y[: m * n], y[m * n : (m + 1) * n], y[(m + 1) * n :]
            h = (jnp.tanh(h) if layer else h) @ (w.reshape(n, m).T if transposed else w.reshape(m, n)) + b
        return jnp.mean(row_losses(h, data[1][index]))

    def f(_x: Array, y: Array, data: Tree, eta: Tree) -> Array:
        return loss(y, data, eta[1])

    def g(x: Array, y: Array, data: Tree, eta: Tree) -> Array:
        return loss(y, data, eta[0]) + jnp.sum((y - x) ** 2)

    return f, g, x, x, data, draw, 0.25


def row_weights(rng: np.random.Generator, _dtype: type, transposed: bool) -> Model:
    """Data hyper-cleaning: x has a weight for each training row of a 196 x 10 classifier."""
    data, draw = classification(rng, 196, 16)

    def losses(y: Array, data: Tree, index: Array) -> Array:
        return row_losses(data[0][index] @ (y.T if transposed else y), data[1][index])

    def f(_x: Array, y: Array, data: Tree, eta: Tree) -> Array:
        return jnp.mean(losses(y, data, eta[1]))

    def g(x: Array, y: Array, data: Tree, eta: Tree) -> Array:
        return jnp.mean(jax.nn.sigmoid(x[eta[0]]) * losses(y, data, eta[0])) + 0.05 * jnp.sum(y**2)

    start = jnp.zeros((10, 196) if transposed else (196, 10))
    return f, g, jnp.asarray(rng.normal(size=4500)), start, data, draw, 0.5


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
    loops = {"tanh-network": tanh_network, "row-weights": row_weights}
    solvers: dict[str, list[Builder]] = {"solver-meta": peer.meta_layouts(1), "solver-wdro": [peer.wdro]}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("workload", choices=[*loops, *solvers])
    parser.add_argument("--seconds", type=float, default=0.5, help="timing budget for each variant")
    args = parser.parse_args()
    config: Any = jax.config
    config.update("jax_enable_x64", True)

    if args.workload in loops:
        builds = [functools.partial(loops[args.workload], transposed=t) for t in (False, True)]
        times = [peer.time_build(build, 1, 512, np.float64, args.seconds) for build in builds]
    else:
        levels = json.load(sys.stdin)
        times = [time_solver(b, levels, form, args.seconds) for b in solvers[args.workload] for form in (False, True)]
    print(json.dumps({args.workload: round(min(times), 1)}))


if __name__ == "__main__":
    main()
