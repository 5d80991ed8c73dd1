"""Writes the files of read.go, and reads them with pandas, NumPy and SciPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

from job import Job

ROWS = 40_000
rng = np.random.default_rng(0)

# Each function writes a file, and returns the call that reads it.
Reader = Callable[[], Any]


def csv(job: Job, extension: str = ".csv", texts: int = 0) -> Reader:
    words = [f"kind {a}{b}" for a in "abcd" for b in "xyz"]
    numbers = {f"c{i}": rng.normal(size=ROWS).round(4) for i in range(10)}
    path = job.file(extension)
    pd.DataFrame(numbers | {f"t{i}": rng.choice(words, ROWS) for i in range(texts)}).to_csv(path, index=False)
    return lambda: pd.read_csv(path)["c0"]


def npy(job: Job, dtype: type) -> Reader:
    np.save(path := job.file(".npy"), rng.normal(size=(ROWS, 50)).astype(dtype))
    return lambda: np.asarray(np.load(path), float)


def npz(job: Job) -> Reader:
    with (path := job.file(".zip")).open("wb") as file:
        np.savez_compressed(file, a=rng.normal(size=(ROWS, 20)).round(2))
    return lambda: np.load(path)["a"]


def neighbours(job: Job) -> Reader:
    np.save(path := job.file(".npy"), rng.normal(size=(ROWS // 2, 3)))
    return lambda: cKDTree(points := np.load(path)).query(points, 20)[1][0]


FILES: dict[str, Callable[[Job], Reader]] = {
    "csv": csv,
    "csv-text": partial(csv, texts=6),
    "csv-gzip": partial(csv, extension=".csv.gz"),
    "npy": partial(npy, dtype=np.float64),
    "npy-float32": partial(npy, dtype=np.float32),
    "npz-compressed": npz,
    "neighbours": neighbours,
}


def measure(job: Job) -> float:
    read = FILES[job.name](job)
    job.save({"norm": np.linalg.norm(np.ravel(read()))})
    return job.per_call(read)
