"""The large and sparse problems. Each leaves its data and its answer for csbo's side, and is timed once."""

import math
from typing import Any, NamedTuple

import numpy as np
import piqp
import scipy.io
import scipy.sparse as sp
from scipy.optimize import linprog, minimize

import text
from job import Array, Arrays, Job, timed


class Programme(NamedTuple):
    """The least ½yᵀPy + qᵀy with Ay = b and Gy ≤ h."""

    P: Any
    q: Array
    A: Any
    b: Array
    G: Any
    h: Array


def entries(name: str, matrix: Any) -> Arrays:
    listed = sp.coo_matrix(matrix)
    return {f"{name}_rows": listed.row, f"{name}_columns": listed.col, f"{name}_values": listed.data}


def battery(periods: int = 2880) -> tuple[Programme, Array]:
    """A month's charging, discharging and stored energy by quarter hours, and their upper bounds."""
    hours, eye, all_eye = np.arange(periods) / 4, sp.eye(periods), sp.eye(3 * periods)
    peaks = 25 * np.sin((hours - 12) * np.pi / 12) + 18 * np.sin((hours - 5) * np.pi / 6)
    prices = 60 + peaks + np.random.default_rng(0).normal(0, 6, periods)
    balance = sp.hstack([-0.25 * 0.95 * eye, 0.25 / 0.95 * eye, eye - sp.eye(periods, k=-1)])
    cost, most = np.r_[prices, -prices, 0 * prices] / 4, np.repeat([1.0, 1, 4], periods)
    limits = sp.vstack([all_eye, -all_eye]), np.r_[most, 0 * most]
    return Programme(sp.csc_matrix(all_eye.shape), cost, balance, np.zeros(periods), *limits), most


def maros_meszaros(job: Job) -> Programme:
    """The file has l ≤ Ay ≤ u, with 1e20 for no limit."""
    m = scipy.io.loadmat(job.real(f"maros-meszaros/{job.name}.mat"))
    a, (q, low, high) = sp.csr_matrix(m["A"], dtype=float), (m[name].ravel().astype(float) for name in "qlu")
    equal = high - low < 1e-10
    above, below = ~equal & (low > -9e19), ~equal & (high < 9e19)
    limits = sp.vstack([a[below], -a[above]]), np.r_[high[below], -low[above]]
    return Programme(m["P"].astype(float), q, a[equal], high[equal], *limits)


def time_programme(job: Job, p: Programme) -> float:
    hessian, equal, under = (sp.csc_matrix(matrix).sorted_indices() for matrix in (p.P, p.A, p.G))
    solver = piqp.SparseSolver()

    def solve() -> Any:
        solver.setup(hessian, p.q, equal, p.b, under, np.full(len(p.h), -np.inf), p.h)
        return solver.solve()

    status, seconds = timed(solve)
    y = solver.result.x
    vectors = {"q": p.q, "b": p.b, "h": p.h, "least": y @ (hessian @ y) / 2 + p.q @ y}
    job.save(entries("P", p.P) | entries("A", p.A) | entries("G", p.G) | vectors)
    return seconds if status == piqp.PIQP_SOLVED else math.inf


def time_text(job: Job) -> float:
    (features, labels), half = text.corpus(), text.ROWS // 2
    parts, start = (features[:half], labels[:half], features[half:], labels[half:]), np.full(text.WORDS, np.log(1e-4))
    if job.name == "text-gradient":
        answer, seconds = timed(lambda: text.Hypergradient(*parts)(start, 1e-9)[1])
    else:
        method = {"jac": True, "method": "L-BFGS-B", "options": {"gtol": 0, "maxiter": 15}}
        answer, seconds = timed(lambda: minimize(text.Hypergradient(*parts), start, **method).fun)
    vectors = {"g_b": parts[1], "f_b": parts[3], "x0": start, "answer": answer}
    job.save(entries("g_a", parts[0]) | entries("f_a", parts[2]) | vectors)
    return seconds


def measure(job: Job) -> float:
    if job.name.startswith("text"):
        return time_text(job)
    if job.name != "battery":
        return time_programme(job, maros_meszaros(job))
    p, most = battery()
    by_highs = timed(lambda: linprog(p.q, A_eq=p.A, b_eq=p.b, bounds=np.c_[0 * most, most]))[1]
    return min(by_highs, time_programme(job, p))
