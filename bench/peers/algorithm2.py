"""All of Algorithm 2, on the models of paper.py and the levels that csbo's side has drawn.

Each run is one jitted call, samples are drawn beforehand, and the fastest way to write it counts.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from job import Job, Tree
from paper import Model, meta_layouts, wdro

CONTEXTS, LAMBDA0, MAX_LEVEL, THRESHOLD, DAMPING, ALPHA0 = 10, 2.0, 10, 7, 0.05, 0.001
WORKLOADS: dict[str, list[Callable[[], Model]]] = {"solver-meta": meta_layouts(1), "solver-wdro": [wdro]}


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


def time_run(job: Job, model: Model, levels: Tree, side_by_side: bool) -> float:
    estimate = estimator(model)
    draws = 2**levels + 1
    schedule = jnp.asarray(levels), jnp.asarray(np.cumsum(draws) - draws)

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

    etas = model.draw((CONTEXTS, int(draws.sum())))
    return job.jitted(solve, model.x, model.data, etas) / (CONTEXTS * int((draws - 1).sum()))


def measure(job: Job) -> float:
    levels = np.load(job.file())["levels"].astype(int)
    return min(time_run(job, build(), levels, form) for build in WORKLOADS[job.name] for form in (False, True))
