"""The inner loop on the nine models of others.go.

As in paper.py, the loop is one jitted call, row indices are drawn beforehand, and the
fastest way to write a model counts: with XLA's defaults, or with the harness's flags.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from job import Job, Tree
from paper import PENALTY

Product = Callable[[Array, Array], Array]

rng = np.random.default_rng(0)


def proximal(x: Tree, y: Tree, _a: Array) -> Any:
    return sum(0.5 * jnp.sum((p - q) ** 2) for p, q in zip(jax.tree.leaves(y), jax.tree.leaves(x), strict=True))


@dataclass
class Fit:
    """f is a loss on validation rows, and g is that loss on training rows plus a regulariser."""

    x: Tree
    loss: Callable[[Tree, Array, Array], Array]
    inputs: Tree
    targets: Tree
    batch: int
    beta0: float
    y: Tree = None  # x by default
    regulariser: Callable[[Tree, Tree, Array], Array] = proximal
    features: Callable[[Tree, Array], Array] = lambda _x, a: a  # what does not depend on y
    sparse: bool = False  # the loss takes only the rows of y that the inputs name
    fetch_first: bool = False  # all rows are fetched before the loop


def normal(rows: int, *rest: int) -> Tree:
    return rng.normal(size=(rows, *rest)) / np.sqrt(np.prod(rest))


def one_hot(rows: int, classes: int) -> Tree:
    return np.eye(classes)[rng.integers(classes, size=rows)]


def weights(m: int, n: int) -> Tree:
    return rng.uniform(-1, 1, size=(m, n)) / np.sqrt(m)


@jax.custom_vjp
def staged(a: Array, w: Array) -> Array:
    """a @ w, whose gradient in w transposes a first: XLA's product of a transposed operand is four times as slow."""
    return a @ w


def staged_gradients(saved: tuple[Array, Array], d: Array) -> tuple[Array, Array]:
    barrier: Any = jax.lax.optimization_barrier
    return d @ saved[1].T, barrier(saved[0].T) @ d


staged.defvjp(lambda a, w: (a @ w, (a, w)), staged_gradients)


def summed(a: Array, w: Array) -> Array:
    """a @ w with no call of a library."""
    return jnp.sum(a[:, :, None] * w, axis=1)


def cross_entropy(logits: Array, t: Array) -> Array:
    return -jnp.mean(jnp.sum(t * jax.nn.log_softmax(logits), axis=1))


def logistic(dot: Product, transposed: bool = False) -> Fit:
    def loss(y: Array, a: Array, t: Array) -> Array:
        return cross_entropy(dot(a, y.T if transposed else y), t)

    x = weights(300, 7)
    return Fit(x.T if transposed else x, loss, normal(4096, 300), one_hot(4096, 7), 5, 0.5)


def tanh_mlp(dot: Product) -> Fit:
    def loss(y: Tree, a: Array, t: Array) -> Array:
        return cross_entropy(dot(jnp.tanh(dot(a, y[0]) + y[1]), y[2]) + y[3], t)

    x = weights(37, 19), np.zeros(19), weights(19, 3), np.zeros(3)
    return Fit(x, loss, normal(4096, 37), one_hot(4096, 3), 4, 0.25)


def frozen_mlp() -> Fit:
    return Fit(
        (weights(784, 256), np.zeros(256), weights(256, 64), np.zeros(64)),
        lambda y, a, t: cross_entropy(a @ y, t),
        normal(8192, 784),
        one_hot(8192, 5),
        25,
        0.5,
        y=weights(64, 5),
        regulariser=lambda _x, y, _a: 0.5 * jnp.sum(y**2),
        features=lambda x, a: jax.nn.relu(jax.nn.relu(a @ x[0] + x[1]) @ x[2] + x[3]),
    )


def large_product() -> Fit:
    def loss(y: Array, a: Array, t: Array) -> Array:
        return 0.5 * jnp.sum((staged(a, y) - t) ** 2) / len(a)

    return Fit(weights(1024, 256), loss, normal(2048, 1024), normal(2048, 256), 128, 0.25)


def tiny(fetch_first: bool = False) -> Fit:
    def loss(y: Array, a: Array, t: Array) -> Array:
        logit = jnp.sum(a * y)
        return jax.nn.softplus(logit) - t[0] * logit

    def decay(x: Array, y: Array, _a: Array) -> Array:
        return 0.5 * jnp.sum(jnp.exp(x) * y**2)

    labels = 1.0 * rng.integers(2, size=4096)
    return Fit(np.zeros(8), loss, normal(4096, 8), labels, 1, 0.5, regulariser=decay, fetch_first=fetch_first)


def elementwise() -> Fit:
    def loss(y: Array, a: Array, t: Array) -> Array:
        return jnp.sum(jnp.log(1 + jnp.exp(a * y)) ** 2 + jnp.sqrt(1 + (y - t) ** 2) / (1 + a**2))

    return Fit(0.1 * rng.normal(size=10000), loss, normal(64, 10000), normal(64, 10000), 1, 0.1)


def embedding() -> Fit:
    def loss(pair: Array, _a: Array, t: Array) -> Array:
        return 0.5 * jnp.mean((jnp.sum(pair[:, 0] * pair[:, 1], axis=1) - t) ** 2)

    x, pairs = 0.1 * rng.normal(size=(20000, 16)), rng.integers(20000, size=(65536, 2))
    return Fit(x, loss, pairs, normal(65536), 32, 0.25, regulariser=lambda x, y, a: proximal(x[a], y, a), sparse=True)


def conv() -> Fit:
    """The convolution is a product with patches."""

    def patches(_x: Tree, a: Array) -> Array:
        images = a.reshape(*a.shape[:-1], 12, 12)
        return jnp.stack([images[..., i : i + 10, j : j + 10] for i in range(3) for j in range(3)], axis=-1)

    def loss(y: Tree, a: Array, t: Array) -> Array:
        return cross_entropy(staged(jax.nn.relu(staged(a.reshape(-1, 9), y[0])).reshape(-1, 800), y[1]), t)

    x = 0.1 * rng.normal(size=(9, 8)), weights(800, 5)
    return Fit(x, loss, normal(4096, 144), one_hot(4096, 5), 4, 0.25, features=patches)


def inner_loop(m: Fit, x: Tree, y0: Tree, data: Tree, indices: Tree) -> Tree:
    """One context's y and z, given the training and the validation rows of each step."""

    def fetch(index: Array) -> tuple[Array, Array]:
        return m.features(x, data[0][index]), data[1][index]

    def g(y: Tree, a: Array, t: Array) -> Array:
        return m.loss(y, a, t) + m.regulariser(x, y, a)

    def step(state: Tree, item: Tree) -> tuple[Tree, None]:
        (y, z), (beta, eta) = state, item
        train, val = eta if m.fetch_first else map(fetch, eta)
        if m.sparse:
            a, b = train[0], val[0]
            dy, dz, dv = jax.grad(g)(y[a], *train), jax.grad(g)(z[a], *train), jax.grad(m.loss)(z[b], *val) / PENALTY
            return (y.at[a].add(-beta * dy), z.at[jnp.stack([a, b])].add(-beta * jnp.stack([dz, dv]))), None
        dy, dz = jax.grad(g)(y, *train), jax.grad(lambda z: g(z, *train) + m.loss(z, *val) / PENALTY)(z)
        return jax.tree.map(lambda v, d: v - beta * d, (y, z), (dy, dz)), None

    betas = m.beta0 / jnp.arange(1, len(indices[0]) + 1)
    return jax.lax.scan(step, (y0, y0), (betas, tuple(map(fetch, indices)) if m.fetch_first else indices))[0]


# name: (contexts, steps, the fastest way found with XLA's defaults, and with the flags if they help)
WORKLOADS: dict[str, tuple[int, int, Callable[[], Fit], Callable[[], Fit] | None]] = {
    "logistic": (1, 2048, partial(logistic, staged), partial(logistic, summed, transposed=True)),
    "tanh-mlp": (1, 2048, partial(tanh_mlp, summed), partial(tanh_mlp, jnp.matmul)),
    "frozen-mlp": (1, 128, frozen_mlp, None),
    "large-product": (1, 16, large_product, None),
    "tiny": (1, 32768, partial(tiny, fetch_first=True), partial(tiny, fetch_first=True)),
    "tiny-contexts64": (64, 1024, tiny, tiny),
    "elementwise": (1, 256, elementwise, elementwise),
    "embedding": (1, 256, embedding, embedding),
    "conv": (1, 64, conv, None),
}
FLAGGED = [name for name, (*_, flagged) in WORKLOADS.items() if flagged]


def measure(job: Job) -> float:
    contexts, steps, plain, flagged = WORKLOADS[job.name]
    m = (flagged if job.flagged and flagged else plain)()
    loop = partial(inner_loop, m)
    shape = (contexts, steps, m.batch) if contexts > 1 else (steps, m.batch)
    indices = tuple(rng.integers(len(m.inputs), size=shape) for _ in range(2))
    inputs = m.x, m.x if m.y is None else m.y, (m.inputs, m.targets), indices
    return job.jitted(jax.vmap(loop, (None, None, None, 0)) if contexts > 1 else loop, *inputs) / (steps * contexts)
