"""The lasso against glmnet, and the claims pipeline against pandas."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import claims_jobs
import quetelet as q
from timing import r_seconds, report, seconds


def candidates(rows, width, family, flags):
    """Correlated predictors: all continuous or, as in claims, mostly flags."""
    rng = np.random.default_rng(0)
    x = 0.9 * rng.normal(size=(rows, width)) + 0.4 * rng.normal(size=(rows, 1))
    if flags:
        x[:, 8:] = x[:, 8:] > rng.uniform(0.2, 2.6, width - 8)
    linear = x @ (rng.normal(size=width) * (rng.random(width) < 0.7))
    linear = (linear - linear.mean()) / linear.std()
    gaussian = family == "gaussian"
    y = (
        linear + rng.normal(0, 1.5, rows)
        if gaussian
        else rng.logistic(size=rows) < 1.3 * linear - 3
    )
    return pd.DataFrame(x).add_prefix("x").assign(y=1.0 * y)


def lasso(folder):
    """glmnet is timed on its path alone, from a ready matrix; we also choose by BIC and refit."""
    path = (folder / "matrix.bin").as_posix()
    for rows, width, flags in [(74_000, 137, True), (74_000, 137, False), (2_000, 40, True)]:
        for family in ("gaussian", "binomial"):
            data = candidates(rows, width, family, flags)
            data.to_numpy().T.tofile(path)
            setup = f"""
                d <- matrix(readBin("{path}", "double", {data.size}), {rows})
                x <- d[, -ncol(d)]; y <- d[, ncol(d)]; s <- Matrix::Matrix(x, sparse = TRUE)
            """
            forms = {"glmnet": "x"} | ({"glmnet, sparse matrix": "s"} if flags else {})
            peers = {
                name: r_seconds("glmnet", setup, f'glmnet({x}, y, family = "{family}")')
                for name, x in forms.items()
            }
            job = f"lasso_bic, {family}, {rows:,} x {width} {'flags' if flags else 'continuous'}"
            report(job, seconds(partial(q.lasso_bic, "y ~ .", data, family=family)), peers)


def pipeline(folder, lines):
    folder.mkdir()
    claims_jobs.write(folder, lines)
    # The jobs take turns, so that a slow spell of the machine falls on both.
    runs = [[claims_jobs.measure(job, folder) for job in ("ours", "pandas")] for _ in range(7)]
    our_runs, their_runs = (sorted(each) for each in zip(*runs, strict=True))
    (ours, our_peak, our_digest), (theirs, their_peak, their_digest) = our_runs[3], their_runs[3]
    if not np.allclose(our_digest, their_digest, rtol=0, atol=1):
        raise RuntimeError("The library and pandas built different cohorts.")
    peer = "pandas" if their_peak is None else f"pandas (peak {their_peak:,.0f} MB)"
    job = f"Parquet to a cohort of {our_digest[0]:,}, from {lines:,} lines"
    report(f"{job}, median of 7", ours, {peer: theirs}, our_peak)
    report("the same, fastest of 7", our_runs[0][0], {"pandas": their_runs[0][0]})


def main():
    with tempfile.TemporaryDirectory() as folder:
        lasso(Path(folder))
        for lines in (200_000, 2_000_000, 20_000_000):
            pipeline(Path(folder) / str(lines), lines)
