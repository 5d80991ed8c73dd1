"""F and its gradient by implicit differentiation: Newton-CG for y*, and CG for the linear system."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

import job
from solve_models import MODELS, Objective, Rows

MAX_CG_STEPS, MAX_NEWTON_STEPS, NEWTON_CG_TOLERANCE = 1000, 50, 1e-3

State = tuple[Array, ...]


def conjugate_gradients(times: Callable[[Array], Array], b: Array, start: Array, tolerance: float) -> Array:
    """Solves times(v) = b."""

    def unsolved(state: State) -> Array:
        *_, squared_residual, k = state
        return (squared_residual > tolerance**2 * jnp.vdot(b, b)) & (k < MAX_CG_STEPS)

    def step(state: State) -> State:
        v, residual, direction, before, k = state
        product = times(direction)
        size = before / jnp.vdot(direction, product)
        residual = residual - size * product
        after = jnp.vdot(residual, residual)
        return v + size * direction, residual, residual + after / before * direction, after, k + 1

    residual = b - times(start)
    first: State = (start, residual, residual, jnp.vdot(residual, residual), jnp.array(1))
    return lax.while_loop(unsolved, step, first)[0]


def newton(g: Callable[[Array], Array], start: Array, tolerance: float) -> Array:
    """Minimises g, until its gradient is that share of the one at zero."""

    def step(state: State) -> State:
        y, _, k = state
        gradient, hessian_times = jax.linearize(jax.grad(g), y)
        direction = conjugate_gradients(hessian_times, gradient, 0 * y, NEWTON_CG_TOLERANCE)
        # The step is halved until g rises by no more than rounding.
        limit = g(y) + 1e-13 * abs(g(y))
        size = lax.while_loop(lambda t: ~(g(y - t * direction) <= limit) & (t > 1e-9), lambda t: t / 2, 1.0)
        y = y - size * direction
        return y, jnp.linalg.norm(jax.grad(g)(y)), k + 1

    goal = tolerance * jnp.linalg.norm(jax.grad(g)(0 * start))
    first: State = (start, jnp.array(jnp.inf), jnp.array(0))
    return lax.while_loop(lambda state: (state[1] > goal) & (state[2] < MAX_NEWTON_STEPS), step, first)[0]


def hypergradient(
    g: Objective, f: Objective, x: Array, y: Array, v: Array, g_rows: Rows, f_rows: Rows, tolerance: float
) -> tuple[Array, Array, Array, Array]:
    """One context's f and ∇F = ∇ₓf - ∇²ₓᵧg v, with the y* and the v = (∇²ᵧᵧg)⁻¹∇ᵧf to start from next."""
    y = newton(lambda y: g(x, y, g_rows), y, tolerance)
    value, (f_x, f_y) = jax.value_and_grad(f, (0, 1))(x, y, f_rows)
    _, hessian_times = jax.linearize(lambda y: jax.grad(g, 1)(x, y, g_rows), y)
    v = conjugate_gradients(hessian_times, f_y, v, tolerance)
    cross = jax.grad(lambda x: jnp.vdot(jax.grad(g, 1)(x, y, g_rows), v))(x)
    return value, f_x - cross, y, v


class Problem:
    """A model with its data. All its contexts are solved side by side, in one jitted call."""

    def __init__(self, name: str, arrays: job.Arrays) -> None:
        self.name, self.arrays, self.x0 = name, arrays, arrays["x0"]
        self.rows = [{key: jnp.asarray(arrays[f"{level}_{key}"]) for key in "ab"} for level in "gf"]
        self.solve = jax.jit(jax.vmap(functools.partial(hypergradient, *MODELS[name]), (None, 0, 0, 0, 0, None)))
        self.y0 = np.zeros((len(arrays["g_a"]), *arrays["y0"].shape))
        self.forget()

    def forget(self) -> None:
        """Makes the next solve start cold."""
        self.warm: tuple[job.Array, job.Array] = (self.y0, self.y0)

    def evaluate(self, x: job.Array, tolerance: float = 1e-10) -> tuple[float, job.Array]:
        """F and its flat gradient."""
        value, gradient, y, v = map(np.asarray, self.solve(x.reshape(self.x0.shape), *self.warm, *self.rows, tolerance))
        self.warm = (y, v)
        if not np.isfinite(gradient).all():
            self.forget()
        return value.mean(), gradient.mean(0).ravel()

    def gap(self, value: float) -> float:
        """The share of F(x₀) - F* that is left at that value of F."""
        return float((value - self.arrays["best"]) / (self.arrays["first"] - self.arrays["best"]))
