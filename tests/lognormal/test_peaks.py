"""Likelihoods with many peaks, against a climb from every curve that meets four of the rows."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import quetelet as q
from quetelet.core.newton import maximise_stack
from quetelet.lognormal import solver

FORMULA = "y ~ a + b + c"


def rugged(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.exponential(size=(12, 3)), columns=["a", "b", "c"])
    return data.assign(y=(0.3 + data.sum(axis=1)) * rng.lognormal(0, 3, 12))


@pytest.mark.parametrize(
    ("method", "kernel"), [("gamma", solver.gamma_kernel), ("ml", solver.log_squares_kernel)]
)
def test_the_highest_of_many_peaks_is_found(method, kernel):
    subsets = np.array(list(combinations(range(12), 4)))
    for seed in range(40):
        data = rugged(seed)
        matrix, y = np.c_[np.ones(12), data[["a", "b", "c"]]], data.y.to_numpy()
        through = np.linalg.solve(matrix[subsets], y[subsets, None])[:, :, 0]
        starts = solver.toward(matrix, np.array([[y.mean(), 0, 0, 0]]), through, keep=0.001)
        objective = solver.objective(kernel, matrix, np.tile(y, (len(starts), 1)))
        highest = np.nanmax(maximise_stack(objective, starts, tolerance=1e-10).value)
        fit = q.lognormal_regression(FORMULA, data, method=method)
        curve = matrix @ fit.coef / (np.exp(fit.sigma**2 / 2) if method == "ml" else 1)
        assert kernel(y / curve)[0].sum() > highest - 1e-6, seed


def test_a_search_that_has_not_settled_is_refused(monkeypatch):
    # With so few starts, the highest peak is sometimes one that a single climb reached.
    monkeypatch.setattr(solver, "_BUDGET", 0)
    monkeypatch.setattr(solver, "_ROUNDS", 1)
    with pytest.raises(q.QueteletError, match="did not converge"):
        for seed in range(200):
            q.lognormal_regression(FORMULA, rugged(seed), method="gamma")
