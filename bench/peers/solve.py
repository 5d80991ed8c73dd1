"""The CPU seconds until a share of the gap F(x₀) - F* is left. Scoring is not counted."""

import itertools
import math
from collections.abc import Callable
from time import process_time

import numpy as np
from scipy.optimize import OptimizeResult, minimize

import solve_data
from implicit import Problem
from job import Array, Job

# When L-BFGS gives up, and when each setting of Adam does.
LBFGS_SECONDS, ADAM_SECONDS = 20, 5
ADAM_CONTEXTS = 16


def lbfgs(
    problem: Problem,
    start: Array,
    tolerance: float,
    iterations: int,
    callback: Callable[[OptimizeResult], None] | None = None,
) -> OptimizeResult:
    # Without bounds, exp(x) ruins a line search.
    bounds = [(-15, 15)] * start.size if problem.name in ("yaz", "logistic") else None
    return minimize(
        problem.evaluate,
        start.ravel(),
        args=(tolerance,),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        callback=callback,
        options={"maxiter": iterations, "ftol": 1e-14, "gtol": 0, "maxcor": 30},
    )


def time_lbfgs(problem: Problem, share: float) -> float:
    problem.evaluate(problem.x0)  # compiles
    problem.forget()
    began, reached = process_time(), math.inf

    def watch(intermediate_result: OptimizeResult) -> None:  # SciPy reads the argument's name.
        nonlocal reached
        used = process_time() - began
        if problem.gap(intermediate_result.fun) <= share:
            reached = used
            raise StopIteration
        if used > LBFGS_SECONDS:
            raise StopIteration

    lbfgs(problem, problem.x0, 1e-7, 10**5, watch)
    return reached


def time_adam(problem: Problem, share: float, rows: int, rate: float, most_seconds: float) -> float:
    """Adam on fresh contexts of the simulator, with a falling rate and an average of the iterates."""
    rng, y = np.random.default_rng(0), problem.y0[:ADAM_CONTEXTS]

    def estimate(x: Array) -> Array:
        drawn = solve_data.simulate(problem.arrays, rng, ADAM_CONTEXTS, rows)
        return np.asarray(np.asarray(problem.solve(x, y, y, *drawn, 1e-4)[1]).mean(0))

    x = average = problem.x0
    mean = square = np.zeros_like(x)
    estimate(x)  # compiles
    began, due, k = process_time(), 0.0, 0
    while process_time() - began < most_seconds:
        k += 1
        gradient = estimate(x)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        x = x - rate / (1 + k / 20) ** 0.5 * mean / (1 - 0.9**k) / np.sqrt(square / (1 - 0.99**k))
        average = average + 5 / (k + 4) * (x - average)
        if k >= due:
            used = process_time() - began
            if problem.gap(problem.evaluate(average, 1e-8)[0]) <= share:
                return used
            due, began = 1.05 * k, process_time() - used
    return math.inf


def time_best(problem: Problem, share: float) -> float:
    if problem.name != "stream":
        return time_lbfgs(problem, share)
    best = math.inf
    for rows, rate in itertools.product((64, 256), (0.1, 0.5)):
        best = min(best, time_adam(problem, share, rows, rate, min(best, ADAM_SECONDS)))
    return best


def make(job: Job) -> None:
    """F* is the least that L-BFGS finds from x₀ and from starts beside it. Only yaz has several minima."""
    name, rng = job.name, np.random.default_rng(1)
    problem = Problem(name, solve_data.MAKERS[name](job, rng))
    x0, first = problem.x0, problem.evaluate(problem.x0)[0]
    starts = [x0] + [x0 + 0.1 * rng.normal(size=x0.shape) for _ in range(12 if name == "yaz" else 2)]
    ends = [lbfgs(problem, start, 1e-10, 150 if name == "logistic" else 600) for start in starts]
    best = min(ends, key=lambda end: end.fun)
    share = 0.1 if name == "yaz" else 0.001  # Its minima are up to 9% of the gap apart.
    job.save(problem.arrays | {"first": first, "best": best.fun, "xbest": best.x, "share": share})


def measure(job: Job) -> float:
    if not job.file().exists():
        make(job)
    arrays = dict(np.load(job.file()))
    return time_best(Problem(job.name, arrays), float(arrays["share"]))
