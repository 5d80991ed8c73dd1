"""The penalty method's inner loop on the models of paper.go (docs/algorithms.md, "The inner loop").

The whole loop is one jitted call, and samples are drawn beforehand. The fastest way to write it counts.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from job import Job, Tree

PENALTY = 20.0
rng = np.random.default_rng(0)

# A function of x, y, the data and a sample.
Objective = Callable[[Tree, Tree, Tree, Tree], Array]


class Model(NamedTuple):
    f: Objective
    g: Objective
    x: Tree
    y: Tree
    data: Tree
    draw: Callable[[tuple[int, ...]], Tree]
    beta0: float


def meta(rows: int, class_major: bool) -> Model:
    """Ten-class logistic regression on 512 features, pulled towards x with gamma = 2."""
    features = jnp.asarray(rng.normal(size=(5000, 512)) / np.sqrt(512))
    labels = jnp.asarray(np.eye(10)[rng.integers(10, size=5000)])

    def cross_entropy(w: Array, data: Tree, index: Array) -> Array:
        logits = data[0][index] @ (w.T if class_major else w)
        return -jnp.mean(jnp.sum(data[1][index] * jax.nn.log_softmax(logits), axis=1))

    def f(x: Array, y: Array, data: Tree, eta: Tree) -> Array:
        return cross_entropy(y, data, eta[1])

    def g(x: Array, y: Array, data: Tree, eta: Tree) -> Array:
        return cross_entropy(y, data, eta[0]) + jnp.sum((y - x) ** 2)

    def draw(shape: tuple[int, ...]) -> Tree:
        return rng.integers(4500, size=(*shape, rows)), rng.integers(4500, 5000, size=(*shape, rows))

    x = jnp.asarray(0.1 * rng.normal(size=(10, 512) if class_major else (512, 10)))
    return Model(f, g, x, x, (features, labels), draw, 0.5)


def wdro() -> Model:
    """A 100-64-32-1 ReLU network under the smoothed newsvendor loss, gamma1 = 10."""
    sizes = [(100, 64), (64, 32), (32, 1)]
    x = [(jnp.asarray(rng.normal(size=s) / np.sqrt(s[0])), jnp.zeros(s[1])) for s in sizes]
    xi = jnp.asarray(rng.normal(size=100))

    def f(x: Tree, y: Array, xi: Array, eta: Array) -> Array:
        h = y
        for w, b in x[:-1]:
            h = jax.nn.relu(h @ w + b)
        order = 10 * jax.nn.sigmoid(h @ x[-1][0] + x[-1][1])[0]
        loss: Array = (jax.nn.softplus(5 * (order - eta)) + 5 * jax.nn.softplus(5 * (eta - order))) / 5
        return loss - 10 * jnp.sum((y - xi) ** 2)

    return Model(f, lambda *point: -f(*point), x, xi, xi, lambda shape: 5 + rng.normal(size=shape), 0.005)


def shrinkage() -> Model:
    """The four-dimensional problem of internal/testcases/shrinkage.go: all overhead, no arithmetic."""

    def f(x: Array, y: Array, data: Tree, eta: Array) -> Array:
        return 0.5 * jnp.sum((y - eta[5:]) ** 2)

    def g(x: Array, y: Array, data: Tree, eta: Array) -> Array:
        return 0.5 * (eta[:4] @ y - eta[4]) ** 2 + 0.5 * jnp.sum(jnp.exp(x) * y**2)

    zero = jnp.zeros(4)
    return Model(f, g, zero, zero, zero, lambda shape: rng.normal(size=(*shape, 9)), 0.1)


def meta_layouts(rows: int) -> list[Callable[[], Model]]:
    return [partial(meta, rows, class_major) for class_major in (False, True)]


# name: (ways to write the model, contexts, steps in one call)
WORKLOADS: dict[str, tuple[list[Callable[[], Model]], int, int]] = {
    "meta-rows1": (meta_layouts(1), 1, 2048),
    "meta-rows32": (meta_layouts(32), 1, 512),
    "meta-rows1-contexts10": (meta_layouts(1), 10, 256),
    "meta-rows32-contexts10": (meta_layouts(32), 10, 64),
    "wdro": ([wdro], 1, 2048),
    "wdro-contexts10": ([wdro], 10, 512),
    "shrinkage": ([shrinkage], 1, 65536),
}


def time_loop(job: Job, m: Model, contexts: int, steps: int) -> float:
    def loop(x: Tree, y0: Tree, data: Tree, etas: Tree) -> Tree:
        def step(state: Tree, item: Tree) -> tuple[Tree, None]:
            (y, z), (beta, eta) = state, item
            y = y - beta * jax.grad(m.g, 1)(x, y, data, eta)
            z = z - beta * jax.grad(lambda z: m.g(x, z, data, eta) + m.f(x, z, data, eta) / PENALTY)(z)
            return (y, z), None

        return jax.lax.scan(step, (y0, y0), (m.beta0 / jnp.arange(1.0, steps + 1), etas))[0]

    def in_turn(x: Tree, y0: Tree, data: Tree, etas: Tree) -> Tree:
        return jax.lax.map(partial(loop, x, y0, data), etas)

    forms = [loop] if contexts == 1 else [jax.vmap(loop, (None, None, None, 0)), in_turn]
    etas = m.draw((steps,) if contexts == 1 else (contexts, steps))
    return min(job.jitted(form, m.x, m.y, m.data, etas) for form in forms) / (steps * contexts)


def measure(job: Job) -> float:
    builds, contexts, steps = WORKLOADS[job.name]
    return min(time_loop(job, build(), contexts, steps) for build in builds)
