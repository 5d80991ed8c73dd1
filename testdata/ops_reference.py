"""Write ops.json: the value, gradient and Hessian product of each of package ops' cases, by JAX in float64.

    python testdata/ops_reference.py

The gradient is that of Σ sin(value) in all operands, and the Hessian is multiplied by the cosines of the operands.
"""

import json
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]

Sizes = tuple[int, ...]


def conv(a: Array, filters: Array, stride: Sizes, padding: Sizes, dilation: Sizes) -> Array:
    return lax.conv_general_dilated(a, filters, stride, [(p, p) for p in padding], rhs_dilation=dilation)


def windows(a: Array, size: Sizes, stride: Sizes, padding: Sizes, fill: float) -> Array:
    """Each window's elements along a new first axis."""
    a = jnp.pad(a, [(0, 0), (0, 0), *((p, p) for p in padding)], constant_values=fill)
    ends = [n - k + 1 for n, k in zip(a.shape[2:], size, strict=True)]
    taps = [[slice(t, t + end, s) for t, end, s in zip(tap, ends, stride, strict=True)] for tap in np.ndindex(size)]
    return jnp.stack([a[(..., *tap)] for tap in taps])


def standard(a: Array, axes: Sizes) -> Array:
    return (a - a.mean(axes, keepdims=True)) / jnp.sqrt(a.var(axes, keepdims=True) + 1e-5)


def definite(a: Array) -> Array:
    return a + 4 * jnp.eye(a.shape[-1])


def maml(w: Array, rows: Array) -> Array:
    for _ in range(3):
        w = w - 0.1 * jax.grad(lambda w: jnp.sum(jnp.tanh(rows @ w) ** 2))(w)
    return w


def grad_in_hidden(a: Array, b: Array) -> Array:
    return jnp.asarray(jax.grad(lambda hidden: jnp.sum(jnp.exp(hidden * a)))(a * b))


CASES: dict[str, tuple[Callable[..., Array], list[Sizes]]] = {
    "Conv1D": (lambda a, w, b: conv(a, w, (2,), (1,), (2,)) + b[:, None], [(2, 2, 9), (3, 2, 3), (3,)]),
    "Conv2D": (
        lambda a, w, b: conv(a, w, (1, 1), (1, 1), (1, 1)) + b[:, None, None],
        [(2, 2, 4, 3), (3, 2, 3, 3), (3,)],
    ),
    "Conv2D strided": (lambda a, w: conv(a, w, (2, 1), (2, 0), (1, 2)), [(1, 2, 6, 5), (2, 2, 3, 2)]),
    "gorgonia Conv2d": (lambda a, w: conv(a, w, (2, 1), (2, 0), (1, 2)), [(1, 2, 6, 5), (2, 2, 3, 2)]),
    "MaxPool1D": (lambda a: windows(a, (3,), (2,), (1,), -np.inf).max(0), [(2, 2, 7)]),
    "MaxPool2D": (lambda a: windows(a, (2, 2), (2, 2), (0, 0), -np.inf).max(0), [(1, 2, 3, 11)]),
    "gorgonia MaxPool2D": (lambda a: windows(a, (3, 2), (2, 1), (1, 0), -np.inf).max(0), [(1, 2, 5, 4)]),
    "MeanPool1D": (lambda a: windows(a, (2,), (2,), (0,), 0).mean(0), [(2, 2, 7)]),
    "MeanPool2D": (lambda a: windows(a, (3, 2), (2, 1), (1, 0), 0).mean(0), [(1, 2, 5, 4)]),
    "gorgonia AveragePool2D": (lambda a: windows(a, (3, 2), (2, 1), (1, 0), 0).mean(0), [(1, 2, 5, 4)]),
    "LayerNorm": (lambda a, s, t: standard(a, (1, 2)) * s + t, [(2, 2, 3), (2, 3), (2, 3)]),
    "GroupNorm": (
        lambda a, s, t: standard(a.reshape(2, 2, 6), (2,)).reshape(a.shape) * s[:, None] + t[:, None],
        [(2, 4, 3), (4,), (4,)],
    ),
    "BatchNorm": (lambda a, s, t: standard(a, (0, 2)) * s[:, None] + t[:, None], [(3, 2, 3), (2,), (2,)]),
    "Embedding": (lambda a: a[jnp.array([[2, 0], [2, 1]])], [(4, 3)]),
    "Where": (lambda a, b: jnp.where(a > 0, jnp.log(jnp.where(a > 0, a, 1)) * b, b**2), [(3, 4), (4,)]),
    "Clip": (lambda a: jnp.clip(a, -0.5, 0.25), [(8,)]),
    "Min": (lambda a: a.min((0, 2)), [(2, 3, 2)]),
    "Cumsum": (lambda a: jnp.cumsum(a, 1), [(2, 3, 2)]),
    "Pad": (lambda a: jnp.pad(a, [(0, 0), (2, 1)]), [(2, 3)]),
    "Stack": (lambda a, b: jnp.stack([a, b, a], -2), [(2, 3), (2, 3)]),
    "Diag of a vector": (jnp.diag, [(3,)]),
    "Diag of a matrix": (jnp.diag, [(4, 3)]),
    "Erf": (jax.scipy.special.erf, [(5,)]),
    "GELU": (lambda a: jax.nn.gelu(a, approximate=False), [(5,)]),
    "StopGradient": (lambda a: a * lax.stop_gradient(a**2), [(3,)]),
    "KeepDims": (lambda a: a.mean((0, -1), keepdims=True), [(2, 3, 2)]),
    "Solve": (jnp.linalg.solve, [(2, 3, 3), (3, 2)]),
    "Solve for a vector": (jnp.linalg.solve, [(3, 3), (3,)]),
    "Cholesky": (lambda a: jnp.linalg.cholesky(definite(a)), [(2, 3, 3)]),
    "LogDet": (lambda a: jnp.linalg.slogdet(definite(a))[1], [(2, 3, 3)]),
    "Grad, three steps": (maml, [(3,), (4, 3)]),
    "Grad in a hidden node": (grad_in_hidden, [(3,), (3,)]),
    "Define": (jnp.arctan, [(2, 2)]),
    "Define on a scalar": (jnp.arctan, [()]),
}


def tensor(a: Array) -> dict[str, object]:
    return {"shape": a.shape, "data": [float(f"{v:.14g}") for v in a.ravel()]}


def reference(name: str) -> dict[str, list[dict[str, object]]]:
    function, shapes = CASES[name]
    rng = np.random.default_rng(list(name.encode()))
    operands = [jnp.asarray(rng.normal(0, 0.7, shape).round(4)) for shape in shapes]
    gradient = jax.grad(lambda operands: jnp.sin(function(*operands)).sum())
    first, second = jax.jit(lambda a: jax.jvp(gradient, (a,), ([jnp.cos(v) for v in a],)))(operands)
    found = {"operands": operands, "value": [function(*operands)], "gradient": first, "hessian": second}
    return {key: [tensor(a) for a in arrays] for key, arrays in found.items()}


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(reference(name), separators=(',', ':'))}" for name in CASES]
    Path(__file__).with_name("ops.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
