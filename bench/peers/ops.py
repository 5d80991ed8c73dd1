"""The ops of ops.go: a call of the faster of jitted JAX and NumPy, or a gradient and a step within a jitted loop."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
from jax import lax

from job import Job, Tree, wait

SQUARE, IMAGES, SYSTEM = (400, 400), (25, 8, 24, 24), (200, 200)


def softmax(p: Any, a: Tree) -> Tree:
    top = a.max(1, keepdims=True)
    powers = p.exp(a - (top if p is np else lax.stop_gradient(top)))
    return powers / powers.sum(1, keepdims=True)


def gelu(p: Any, a: Tree) -> Tree:
    return a / 2 * (1 + (scipy.special.erf if p is np else lax.erf)(a * 0.5**0.5))


# name: (the shapes of the inputs, and their function, which first takes jax.numpy or NumPy)
OPS: dict[str, tuple[list[tuple[int, ...]], Callable[..., Tree]]] = {
    "matmul": ([SQUARE, SQUARE], lambda p, a, b: a @ b),
    "matvec": ([SQUARE, SQUARE[:1]], lambda p, a, b: a @ b),
    "small-matmul": ([(16, 16), (16, 16)], lambda p, a, b: a @ b),
    "transpose": ([SQUARE, SQUARE], lambda p, a, b: a.T * b),
    "sum": ([SQUARE], lambda p, a: a.sum(1)),
    "max": ([SQUARE], lambda p, a: a.max(1)),
    "softmax": ([SQUARE], softmax),
    "cumsum": ([SQUARE], lambda p, a: a.cumsum(1)),
    "tanh": ([SQUARE], lambda p, a: p.tanh(a)),
    "gelu": ([SQUARE], gelu),
    "pow": ([SQUARE, SQUARE], lambda p, a, b: abs(a) ** b),
    "where": ([SQUARE, SQUARE], lambda p, a, b: p.where(a < b, a * a, b)),
    "conv": ([IMAGES, (16, 8, 3, 3)], lambda p, a, b: lax.conv_general_dilated(a, b, (1, 1), "SAME")),
    "maxpool": ([IMAGES], lambda p, a: lax.reduce_window(a, -np.inf, lax.max, (1, 1, 3, 3), (1, 1, 2, 2), "VALID")),
    "solve": ([SYSTEM, (SYSTEM[0], 5)], lambda p, a, b: p.linalg.solve(a, b)),
    "cholesky": ([SYSTEM], lambda p, a: p.linalg.cholesky(a)),
}
NOT_IN_NUMPY = {"conv", "maxpool"}


def time_gradient(job: Job, f: Callable[..., Tree], inputs: Tree) -> float:
    gradient = jax.grad(lambda v: 0.5 * jnp.sum((f(*v) - 0.3) ** 2))

    @jax.jit
    def descend(start: Tree, steps: int, rate: float) -> Tree:
        return lax.fori_loop(0, steps, lambda _, v: jax.tree.map(lambda a, d: a - rate * d, v, gradient(v)), start)

    steps: int = max(10, 2**18 // inputs[0].size)
    return job.per_call(lambda: wait(descend(inputs, steps, 1e-30))) / steps


def measure(job: Job) -> float:
    shapes, f = OPS[job.name]
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=shape) for shape in shapes]
    if shapes[0] == SYSTEM:
        inputs[0] = inputs[0] @ inputs[0].T / SYSTEM[0] + np.eye(SYSTEM[0])
    jitted, on_device = jax.jit(partial(f, jnp)), jax.device_put(inputs)
    job.save(dict(zip("ab", inputs, strict=False)) | {"norm": np.linalg.norm(np.ravel(jitted(*on_device)))})
    if job.suite == "grad":
        return time_gradient(job, partial(f, jnp), on_device)
    seconds = job.per_call(lambda: jitted(*on_device).block_until_ready())
    return seconds if job.name in NOT_IN_NUMPY else min(seconds, job.per_call(lambda: f(np, *inputs)))
