"""g and f of each problem, as in problems.go."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from solve_data import UNITS

# The inputs "a" and the outputs "b" of one context.
Rows = dict[str, Array]
Objective = Callable[[Array, Array, Rows], Array]


def l2(y: Array, weights: Array | float) -> Array:
    return 0.5 * jnp.sum(weights * y**2)


def squared(x: Array, y: Array, rows: Rows) -> Array:
    return 0.5 * jnp.mean((rows["a"] @ y - rows["b"]) ** 2)


def ridge(x: Array, y: Array, rows: Rows) -> Array:
    return squared(x, y, rows) + l2(y, jnp.exp(x))


def logistic(x: Array, y: Array, rows: Rows) -> Array:
    logits = rows["a"] @ y
    return jnp.mean(jnp.logaddexp(0, logits) - rows["b"] * logits)


def cross_entropy(x: Array, y: Array, rows: Rows) -> Array:
    logits = rows["a"] @ y
    labels = jax.nn.one_hot(rows["b"].astype(int), y.shape[1])
    return jnp.mean(jax.nn.logsumexp(logits, 1) - jnp.sum(logits * labels, 1))


def head(x: Array, y: Array, rows: Rows) -> Array:
    return 0.5 * jnp.mean((rows["a"] @ x @ y - rows["b"]) ** 2)


MODELS: dict[str, tuple[Objective, Objective]] = {
    "yaz": (ridge, squared),
    "logistic": (lambda x, y, rows: logistic(x, y, rows) + l2(y, jnp.exp(x)), logistic),
    "vowels": (lambda x, y, rows: cross_entropy(x, y, rows) + l2(y - x, 0.003), cross_entropy),
    "fewshot": (lambda x, y, rows: head(x, y, rows) + l2(y, 0.1), head),
    "stream": (ridge, squared),
    "scales": (lambda x, y, rows: squared(x, y, rows) + l2(y - UNITS * x, 1), squared),
}
