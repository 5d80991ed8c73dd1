"""The data of the six problems.

Arrays g_a and g_b are the inputs and outputs that g reads, and f_a and f_b those of f.
All four are shaped (contexts, rows, ...). x0 and y0 are the starts.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator

from job import Array, Arrays, Job

UNITS = np.geomspace(1, 1e-3, 10)
NOISE = 0.3


def shuffled(rng: Generator, path: Path) -> Array:
    return rng.permutation(np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf8"))


def columns(table: Array, first: int, end: int, but: str = "") -> list[Array]:
    return [table[name] for name in (table.dtype.names or ())[first:end] if name != but]


def one_hot(column: Array) -> Array:
    return np.asarray(column[:, None] == np.unique(column), float)


def standardised(a: Array) -> Array:
    return np.asarray((a - a.mean(0)) / np.where(a.std(0) > 0, a.std(0), 1))


def mixing(features: int, correlation: float) -> Array:
    """The matrix that gives features i and j the correlation to the power |i - j|."""
    index = np.arange(features)
    return np.linalg.cholesky(correlation ** abs(index - index[:, None]))


def split(a: Array, b: Array, for_g: int) -> Arrays:
    return {"g_a": a[:, :for_g], "g_b": b[:, :for_g], "f_a": a[:, for_g:], "f_b": b[:, for_g:]}


def regressions(rng: Generator, weights: Array, rows: int, for_g: int, correlation: float) -> Arrays:
    """One noisy linear regression for each row of weights."""
    contexts, features = weights.shape
    a = rng.normal(size=(contexts, rows, features)) @ mixing(features, correlation).T
    return split(a, np.einsum("crd,cd->cr", a, weights) + NOISE * rng.normal(size=(contexts, rows)), for_g)


def yaz(job: Job, rng: Generator) -> Arrays:
    """A restaurant's demand for steak, from 27 features in their raw units."""
    table = shuffled(rng, job.real("yaz.csv"))
    a = np.column_stack([one_hot(table["weekday"]), one_hot(table["month"]), *columns(table, 4, 12)])
    return split(a[None], 1.0 * table["steak"][None], 400) | {"x0": np.zeros(27), "y0": np.zeros(27)}


def logistic(job: Job, rng: Generator) -> Arrays:
    """Whether an hour's bike rentals are above the median, from 22 standardised features."""
    table = shuffled(rng, job.real("bike-hour.csv"))
    a = standardised(np.column_stack([one_hot(table["hr"] // 2)[:, 1:], *columns(table, 2, 14, but="hr")]))
    busy = 1.0 * (table["cnt"] > np.median(table["cnt"]))
    return split(a[None], busy[None], 10000) | {"x0": np.log(rng.uniform(size=22)), "y0": np.zeros(22)}


def vowels(job: Job, rng: Generator) -> Arrays:
    """15 speakers, who each say 11 vowels six times."""
    table = np.loadtxt(job.real("vowel-context.data"), delimiter=",")
    a = np.column_stack([standardised(table[:, 3:13]), np.ones(len(table))])
    starts = {"x0": np.zeros((11, 11)), "y0": np.zeros((11, 11))}
    return split(a.reshape(15, 66, 11), table[:, 13].reshape(15, 66), 22) | starts


def fewshot(job: Job, rng: Generator) -> Arrays:
    """1,000 episodes of 10 + 15 rows, whose weights lie in one subspace of 5 dimensions out of 20."""
    weights = rng.normal(size=(1000, 5)) @ np.linalg.qr(rng.normal(size=(20, 5)))[0].T
    x0 = rng.uniform(-1, 1, (20, 5)) / 20**0.5
    return regressions(rng, weights, 25, 10, 0.5) | {"x0": x0, "y0": np.zeros(5)}


def stream(job: Job, rng: Generator) -> Arrays:
    """A simulator in which f sees weights v, and g sees v + e. Their deviations are sv and se.

    F is quadratic in (v, e) and in the rows, so the few contexts and rows here give it exactly, less
    a constant. They serve only for scoring: both sides learn from fresh draws.
    """
    d, mix = 20, mixing(20, 0.9)
    sv, se = np.geomspace(2, 0.2, d), rng.permutation(np.geomspace(0.2, 2, d))
    v, e = np.split(np.diag(np.r_[sv, se]) * (2 * d) ** 0.5, 2, axis=1)
    a = np.broadcast_to(d**0.5 * mix.T, (2 * d, d, d))
    rows = {"g_a": a, "g_b": (v + e) @ a[0].T, "f_a": a, "f_b": v @ a[0].T}
    return rows | {"mix": mix, "sv": sv, "se": se, "x0": np.zeros(d), "y0": np.zeros(d)}


def simulate(data: Arrays, rng: Generator, contexts: int, rows: int) -> tuple[Arrays, Arrays]:
    """Fresh contexts of stream: the rows of g, and those of f."""
    d = len(data["sv"])
    v, e = rng.normal(size=(2, contexts, d)) * np.stack([data["sv"], data["se"]])[:, None]
    a = rng.normal(size=(2, contexts, rows, d)) @ data["mix"].T
    b = np.einsum("kcrd,kcd->kcr", a, np.stack([v + e, v])) + NOISE * rng.normal(size=a.shape[:3])
    return {"a": a[0], "b": b[0]}, {"a": a[1], "b": b[1]}


def scales(job: Job, rng: Generator) -> Arrays:
    """50 regressions whose weights lie near 1. The elements of x are in units from 1 to 0.001."""
    tasks = regressions(rng, 1 + 0.3 * rng.normal(size=(50, 10)), 80, 40, 0.3)
    return tasks | {"units": UNITS, "x0": np.zeros(10), "y0": np.zeros(10)}


MAKERS: dict[str, Callable[[Job, Generator], Arrays]] = {
    make.__name__: make for make in (yaz, logistic, vowels, fewshot, stream, scales)
}
