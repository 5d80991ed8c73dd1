"""Times some cases of one suite for `go run ./bench`, and prints {case: nanoseconds} without those that miss.

JAX runs in float64, and its compiling is never counted.
"""

import argparse
import importlib
import json
import math
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import jax

from job import Job

# A module has measure(job), which returns seconds. FLAGGED lists its cases that SMALL_LOOP_FLAGS may help.
MODULES = {name: name for name in ("paper", "others", "algorithm2", "solve", "large", "read")} | {
    "eval": "ops",
    "grad": "ops",
}
# These make XLA compile a whole loop into one function, as by default it does only for loops of under 1 KB.
SMALL_LOOP_FLAGS = (
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
    " --xla_cpu_experimental_ynn_fusion_type= --xla_cpu_prefer_vector_width=512"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="the folder of the files that both sides read")
    parser.add_argument("--data", type=Path, default=Path(), help="the folder of the real data")
    parser.add_argument("--seconds", type=float, default=0.25, help="how long to repeat a short trial")
    parser.add_argument("--flagged", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("suite", choices=MODULES)
    parser.add_argument("cases", nargs="+")
    args = parser.parse_args()

    config: Any = jax.config
    config.update("jax_enable_x64", True)
    if os.environ.get("NPROC") == "1":
        config.update("jax_cpu_enable_async_dispatch", False)
        if sys.platform == "linux":  # XLA sizes its pool of threads by this.
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    module = importlib.import_module(MODULES[args.suite])
    flagged = [name for name in args.cases if name in getattr(module, "FLAGGED", ())]
    times = {
        name: 1e9 * module.measure(Job(args.suite, name, args.cache, args.data, args.seconds, args.flagged))
        for name in (flagged if args.flagged else args.cases)
    }
    if flagged and not args.flagged:  # XLA reads its flags only once, so they need a second process.
        flags = {"XLA_FLAGS": f"{os.environ.get('XLA_FLAGS', '')} {SMALL_LOOP_FLAGS}".strip()}
        again = subprocess.check_output([sys.executable, *sys.argv, "--flagged"], env=os.environ | flags)
        times |= {name: min(ns, times[name]) for name, ns in json.loads(again).items()}
    print(json.dumps({name: ns for name, ns in times.items() if math.isfinite(ns)}))


if __name__ == "__main__":
    main()
