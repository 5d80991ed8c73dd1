"""What a peer is asked to time, with its files and its clocks."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

Tree = Any
Array = NDArray[Any]
Arrays = dict[str, Array]


@dataclass
class Job:
    suite: str
    name: str
    cache: Path
    data: Path
    seconds: float
    flagged: bool

    def file(self, extension: str = ".npz") -> Path:
        return self.cache / f"{self.suite}-{self.name}{extension}"

    def real(self, name: str) -> Path:
        if not (self.data / name).exists():
            raise SystemExit(f"{name} is not in {self.data}: name its folder with -data or CSBO_DATA")
        return self.data / name

    def save(self, arrays: dict[str, Any]) -> None:
        """Writes the arrays that csbo's side reads."""
        np.savez(self.file(".partial.npz"), **arrays)
        self.file(".partial.npz").replace(self.file())

    def repeat(self, trial: Callable[[], float]) -> float:
        """One trial to warm up, and then the median of at least three."""
        trial()
        times: list[float] = []
        deadline = time.perf_counter() + self.seconds
        while len(times) < 3 or time.perf_counter() < deadline:
            times.append(trial())
        return statistics.median(times)

    def jitted(self, loop: Callable[..., Tree], *inputs: Tree) -> float:
        """The seconds by the wall of a whole loop, as one jitted call."""
        run, inputs = jax.jit(loop), jax.device_put(inputs)
        if not all(np.isfinite(v).all() for v in jax.tree.leaves(run(*inputs))):
            raise SystemExit(f"{self.name}: the iterates are not finite")
        return self.repeat(lambda: timed(lambda: wait(run(*inputs)), time.perf_counter)[1])

    def per_call(self, call: Callable[[], object]) -> float:
        """The CPU seconds of a call, from batches that are long enough for the clock."""
        count, batch_seconds = 1, 0.01

        def trial() -> float:
            nonlocal count
            began = time.process_time()
            for _ in range(count):
                call()
            each = (time.process_time() - began) / count
            count = int(batch_seconds / max(each, 1e-6)) + 1
            return each

        return self.repeat(trial)


def timed(call: Callable[[], Any], clock: Callable[[], float] = time.process_time) -> tuple[Any, float]:
    began = clock()
    return call(), clock() - began


def wait(results: Tree) -> None:
    for result in jax.tree.leaves(results):
        result.block_until_ready()
