"""A ridge weight for each word of a logistic regression, by SciPy's sparse matrices, Newton-CG and L-BFGS-B."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from job import Array

ROWS, WORDS, TOPICS = 11_314, 130_000, 20
MAX_NEWTON_STEPS, MAX_HALVINGS = 60, 27


def corpus() -> tuple[Any, Array]:
    """Simulated tf-idf rows with the size of 20 Newsgroups: about 150 words each, with a long tail."""
    rng = np.random.default_rng(0)
    topics, lengths = rng.integers(0, TOPICS, ROWS), np.ceil(rng.lognormal(4.9, 1, ROWS)).astype(int)
    row, word = np.repeat(np.arange(ROWS), lengths), np.zeros(lengths.sum(), int)
    for topic in range(TOPICS):
        weight, own = rng.lognormal(0, 0.6, WORDS) / np.arange(3, WORDS + 3) ** 1.05, topics[row] == topic
        word[own] = rng.choice(WORDS, own.sum(), p=weight / weight.sum())
    counts = sp.csr_matrix((np.ones(len(row)), (row, rng.permutation(WORDS)[word])), shape=(ROWS, WORDS))
    weighted = counts @ sp.diags(1 + np.log((1 + ROWS) / (1 + counts.getnnz(0))))
    features = (sp.diags(1 / sp.linalg.norm(weighted, axis=1)) @ weighted).tocsr().sorted_indices()
    return features, 1.0 * ((topics >= TOPICS // 2) ^ (rng.random(ROWS) < 0.05))


def logistic(logits: Array, labels: Array) -> float:
    return float(np.mean(np.logaddexp(0, logits) - labels * logits))


class Hypergradient:
    """F and its gradient. g fits the labels b from the rows a, and each solve starts from the last."""

    def __init__(self, a: Any, b: Array, val_a: Any, val_b: Array) -> None:
        self.a, self.b, self.val_a, self.val_b = a, b, val_a, val_b
        self.transposed = a.T.tocsr()
        self.squares = self.transposed.multiply(self.transposed).tocsr()
        self.w: Array = np.zeros(WORDS)
        self.v: Array = np.zeros(WORDS)

    def g(self, w: Array, ridge: Array) -> float:
        return logistic(self.a @ w, self.b) + float(ridge @ w**2) / 2

    def derivatives(self, ridge: Array) -> tuple[Array, Any, Any]:
        """g's gradient and Hessian at w, and a preconditioner."""
        p = expit(self.a @ self.w)
        bend, slope = p * (1 - p) / len(p), self.transposed @ (p - self.b) / len(p) + ridge * self.w
        shape = (WORDS, WORDS)
        hessian = LinearOperator(shape, lambda u: self.transposed @ (bend * (self.a @ u)) + ridge * u, dtype=float)
        return slope, hessian, sp.diags(1 / (0.01 * (self.squares @ bend) + ridge))

    def __call__(self, x: Array, tolerance: float = 1e-4) -> tuple[float, Array]:
        ridge = np.exp(x)
        for _ in range(MAX_NEWTON_STEPS):
            slope, hessian, scaling = self.derivatives(ridge)
            if np.linalg.norm(slope) < tolerance / 100:
                break
            step, before = cg(hessian, -slope, rtol=0.03, M=scaling, maxiter=200)[0], self.g(self.w, ridge)
            trials = (self.w + step / 2**k for k in range(MAX_HALVINGS))
            self.w = next((w for w in trials if self.g(w, ridge) <= before + 1e-15), self.w)
        logits = self.val_a @ self.w
        right = self.val_a.T @ (expit(logits) - self.val_b) / len(logits)
        self.v = cg(hessian, right, x0=self.v, rtol=tolerance * 10, M=scaling, maxiter=500)[0]
        return logistic(logits, self.val_b), -ridge * self.w * self.v
