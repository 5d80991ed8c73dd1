"""Times cvxpylayers on the portfolios in an NPZ file, and compares it and csbo with exact solutions."""

import sys
import time
from typing import Any

import cvxpy as cp
import jax
import jax.numpy as jnp
import numpy as np
from cvxpylayers.jax import CvxpyLayer
from numpy.typing import NDArray

Array = NDArray[np.float64]
Market = dict[str, Array]

TIGHT = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-12)
ONE_CORE = {"n_jobs_forward": 1, "n_jobs_backward": 1}

# The default, and solvers that are more accurate. Each is named, since one ignores the options of another.
SETTINGS: dict[str, dict[str, Any]] = {
    "default": {},
    "Moreau, 1e-12": {"solver": "MOREAU", "solver_args": {"solver": "ipm", "ipm_settings": TIGHT}},
    "SCS, 1e-9, dense": {"solver": "DIFFCP", "solver_args": {"eps": 1e-9, "mode": "dense", **ONE_CORE}},
}


def run_layer(market: Market, settings: dict[str, Any]) -> tuple[Array, Array, float]:
    """Returns y*, the gradient of F, and their CPU seconds."""
    assets = market["returns"].shape[1]
    w, mean = cp.Variable(assets), cp.Parameter(assets)
    risk = (cp.sum_squares(market["risk"] @ w) + cp.sum_squares(w)) / 2
    limits = [cp.sum(w) == 1, market["exposures"] @ w <= market["limits"], w >= 0]
    layer = CvxpyLayer(cp.Problem(cp.Minimize(risk - mean @ w), limits), [mean], [w], **settings)

    def loss(forecast: jax.Array) -> tuple[jax.Array, jax.Array]:
        (y,) = layer(market["signals"] @ forecast)
        return -jnp.mean(jnp.sum(y * market["returns"], axis=1)), y

    seconds = 0.0
    for _ in range(2):  # The first call compiles.
        began = time.process_time()
        gradient, y = map(np.asarray, jax.grad(loss, has_aux=True)(jnp.asarray(market["forecast"])))
        seconds = time.process_time() - began
    return y, gradient, seconds


def exact(market: Market) -> tuple[Array, Array]:
    """Solves each KKT system on csbo's active set, and checks that this is the optimum."""
    assets = market["returns"].shape[1]
    hessian = market["risk"].T @ market["risk"] + np.eye(assets)
    normals = np.vstack([np.ones(assets), market["exposures"], -np.eye(assets)])
    bounds = np.concatenate([[1], market["limits"], np.zeros(assets)])
    ys, gradient = [], np.zeros_like(market["forecast"])
    for signals, returns, ours in zip(market["signals"], market["returns"], market["y"], strict=True):
        active = normals @ ours > bounds - 1e-10
        a = normals[active]
        system = np.block([[hessian, a.T], [a, np.zeros((len(a), len(a)))]])
        y, prices = np.split(np.linalg.solve(system, np.r_[signals @ market["forecast"], bounds[active]]), [assets])
        if not active[0] or np.any(normals @ y > bounds + 1e-9) or np.any(prices[1:] < -1e-9):
            sys.exit("csbo's active set is not the optimal one")
        ys.append(y)
        gradient -= np.outer(signals, np.linalg.solve(system, np.r_[returns, np.zeros(len(a))])[:assets])
    return np.array(ys), gradient / len(ys)


def main() -> None:
    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
    market: Market = dict(np.load(sys.argv[1]))
    best_y, best_gradient = exact(market)
    ours = float(market["seconds"][0])

    def report(name: str, y: Array, gradient: Array, seconds: float) -> None:
        off = np.linalg.norm(gradient - best_gradient) / np.linalg.norm(best_gradient)
        print(f"{name:32} {seconds:8.3f} {seconds / ours:8.1f} {np.abs(y - best_y).max():12.1e} {off:12.1e}")

    print(f"{'':32} {'Seconds':>8} {'/ csbo':>8} {'Error in y':>12} {'In gradient':>12}")
    report("csbo", market["y"], market["gradient"], ours)
    for name, settings in SETTINGS.items():
        report(f"cvxpylayers, {name}", *run_layer(market, settings))


if __name__ == "__main__":
    main()
