"""Simulation studies of the six methods, on any design."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from quetelet.core.arrays import Floats, blocks, row_variances
from quetelet.core.basis import Basis, orthogonal_basis
from quetelet.core.errors import (
    QueteletError,
    random_generator,
    require_choice,
    require_count,
    require_number,
)
from quetelet.core.formula import build_design
from quetelet.core.least_squares import project
from quetelet.core.results import Printable, critical_value
from quetelet.core.threads import single_threaded
from quetelet.lognormal.methods import METHODS, Fits, Stack
from quetelet.lognormal.moments import Moments, Summary
from quetelet.lognormal.regression import positive_outcome

MAX_REPLICATES = 1_000_000

# Draws positive multipliers with mean one, in an array of the given shape.
Noise = Callable[[np.random.Generator, tuple[int, int]], Floats]


@single_threaded
def simulate_lognormal(
    formula: str,
    design: pd.DataFrame,
    *,
    sigma: float | None = None,
    noise: str | Noise = "lognormal",
    replicates: int = 1_000,
    methods: Sequence[str] = METHODS,
    level: float = 0.95,
    normal_intervals: Sequence[str] = (),
    seed: int | np.random.Generator | None = None,
) -> "Simulation":
    """Draw many data sets on one design, fit each by each method, and summarise how they did.

    Parameters
    ----------
    formula
        The model to fit. Its left side names the column of ``design`` that holds each row's
        true mean, which need not follow the model.
    design
        A row for each simulated person.
    sigma, noise
        Each outcome is its true mean times a multiplier with mean one: ``"lognormal"``, whose
        log has standard deviation ``sigma``; ``"gamma"``, with the same variance; or your own
        ``noise(generator, shape)``, which needs no ``sigma``.
    replicates
        From 2 to 1,000,000. They are fitted in batches, so memory holds little beyond
        their coefficients.
    normal_intervals
        The methods whose intervals take a normal quantile, and not Student's t.

    Examples
    --------
    >>> import pandas as pd, quetelet as q
    >>> design = pd.DataFrame({"dose": [0, 1, 2] * 20}).eval("mean = 2 + dose")
    >>> study = q.simulate_lognormal("mean ~ dose", design, sigma=0.5, seed=1)
    >>> float(study.coefficients.loc[("ml", "dose"), "coverage"].round(1))
    0.9
    """
    require_count("replicates", replicates, 2, MAX_REPLICATES)
    methods, normal_intervals = _methods(methods), _methods(normal_intervals)
    if not methods:
        raise QueteletError(f"methods is empty. Choose from: {', '.join(METHODS)}.")
    draw = _multipliers(noise, sigma)
    built = build_design(formula, design)
    truth = np.asarray(positive_outcome(built))
    basis = orthogonal_basis(built.matrix, built.encoder.names)
    rows, width = basis.matrix.shape
    distinct = ~pd.DataFrame(np.c_[built.matrix, truth]).duplicated().to_numpy()
    log_shift = sigma**2 / 2 if noise == "lognormal" and sigma else np.nan
    tallies = {
        method: _Tally(
            basis,
            _true_coefficients(basis, np.log(truth) - log_shift if method == "log_ols" else truth),
            basis.matrix[distinct],
            truth[distinct],
            critical_value(level, np.inf if method in normal_intervals else rows - width),
        )
        for method in methods
    }
    generator = random_generator(seed)
    for batch in blocks(replicates, max(rows, width**2) // 2):
        stack = Stack(basis.matrix, truth * draw(generator, (batch.stop - batch.start, rows)))
        for method, tally in tallies.items():
            tally.add(stack.fit(method), stack)
    for method, tally in tallies.items():
        if tally.succeeded < 2:
            raise QueteletError(
                f"{method} failed in {replicates - tally.succeeded:,} of {replicates:,} "
                "replicates. Leave it out of methods, or simulate more rows or less noise."
            )
    return Simulation(formula, replicates, built.encoder.names, built.rows.index[distinct], tallies)


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Printable):
    """What a simulation study found. All of it describes simulated data.

    In each table a column ``x_mc_error`` is the Monte Carlo standard error of the column ``x``.
    Failed fits are counted in ``failed`` and left out of everything else.
    """

    formula: str
    replicates: int
    _terms: list[str]
    _rows: "pd.Index[Any]"
    _tallies: dict[str, "_Tally"]

    @property
    def failed(self) -> "pd.Series[int]":
        """The number of failed fits, by method."""
        counts = {name: self.replicates - t.succeeded for name, t in self._tallies.items()}
        return pd.Series(counts, name="failed").rename_axis("method")

    @property
    def coefficients(self) -> pd.DataFrame:
        """How each method did for each term.

        The columns are ``truth``; the estimates' ``mean``, ``bias`` and ``sd``; the mean and root
        mean square of their standard errors (``mean_se``, ``rms_se``); and the intervals'
        ``length`` and ``coverage``. Where the true means do not follow the method's model there
        is no true coefficient, and ``truth``, ``bias`` and ``coverage`` are missing.
        """
        terms = pd.Index(self._terms, name="term")
        return self._by_method(lambda tally: tally.coefficients.table(terms))

    @property
    def means(self) -> pd.DataFrame:
        """The same summaries for the estimated mean, at each distinct row of the design."""
        return self._by_method(lambda tally: tally.means.table(self._rows.rename("row")))

    def draws(self, method: str) -> pd.DataFrame:
        """Return one method's coefficients in each replicate; a failed fit's row is missing."""
        require_choice("method", method, self._tallies)
        return self._replicates(method).iloc[:, :-2].set_axis(self._terms, axis=1)

    def scales(self, method: str) -> pd.DataFrame:
        """Return ``sigma`` and the ``residual_sd`` of the outcome in each replicate."""
        require_choice("method", method, self._tallies)
        return self._replicates(method).iloc[:, -2:].set_axis(["sigma", "residual_sd"], axis=1)

    def _replicates(self, method: str) -> pd.DataFrame:
        table = pd.DataFrame(np.concatenate(self._tallies[method].draws))
        return table.rename_axis("replicate")

    def _by_method(self, table: Callable[["_Tally"], pd.DataFrame]) -> pd.DataFrame:
        return pd.concat({name: table(t) for name, t in self._tallies.items()}, names=["method"])

    def _summary(self) -> tuple[str, pd.DataFrame]:
        heading = (
            f"Simulated data: {self.formula}\n"
            f"{self.replicates:,} replicates, {self.failed.sum():,} failed fits"
        )
        return heading, self.coefficients[["truth", "mean", "sd", "mean_se", "coverage"]]


class _Performance:
    """How the estimates and intervals of some true values behave over replicates."""

    def __init__(self, truth: Floats) -> None:
        self.truth = truth
        others = ("error", "variance", "length", "covered")
        self.moments = {name: Moments(len(truth), powers=2) for name in others}
        self.moments["estimate"] = Moments(len(truth))

    def add(self, estimate: Floats, error: Floats, lower: Floats, upper: Floats) -> None:
        covered = (lower <= self.truth) & (self.truth <= upper)
        self.moments["estimate"].add(estimate)
        self.moments["error"].add(error)
        self.moments["variance"].add(error**2)
        self.moments["length"].add(upper - lower)
        self.moments["covered"].add(np.where(np.isnan(self.truth), np.nan, covered))

    def table(self, index: "pd.Index[Any]") -> pd.DataFrame:
        mean, mean_error = self.moments["estimate"].mean()
        summaries: dict[str, Summary] = {
            "mean": (mean, mean_error),
            "bias": (mean - self.truth, mean_error + 0 * self.truth),
            "sd": self.moments["estimate"].sd(),
            "mean_se": self.moments["error"].mean(),
            "rms_se": self.moments["variance"].root_mean(),
            "length": self.moments["length"].mean(),
            "coverage": self.moments["covered"].mean(),
        }
        values = {name: value for name, (value, _) in summaries.items()}
        errors = {f"{name}_mc_error": error for name, (_, error) in summaries.items()}
        return pd.DataFrame({"truth": self.truth} | values | errors, index=index)


class _Tally:
    """One method's running results."""

    def __init__(
        self, basis: Basis, true_coef: Floats, points: Floats, true_means: Floats, quantile: float
    ) -> None:
        self.transform, self.points, self.quantile = basis.transform, points, quantile
        self.coefficients, self.means = _Performance(true_coef), _Performance(true_means)
        self.draws: list[Floats] = []
        self.succeeded = 0

    def add(self, fits: Fits, stack: Stack) -> None:
        good = fits.succeeded
        self.succeeded += int(good.sum())
        with np.errstate(all="ignore"):
            coef = fits.coef @ self.transform.T
            error = np.sqrt(row_variances(self.transform, fits.covariance))
            intervals = fits.mean_intervals(self.points, self.quantile)
            residuals = stack.outcomes - fits.means(stack.matrix)
            residual_sd = np.sqrt(np.einsum("ij,ij->i", residuals, residuals) / stack.freedom)
        self.draws.append(np.where(good[:, None], np.c_[coef, fits.sigma, residual_sd], np.nan))
        coef, margin = coef[good], self.quantile * error[good]
        self.coefficients.add(coef, error[good], coef - margin, coef + margin)
        self.means.add(*(values[good] for values in intervals))


def _methods(names: Sequence[str]) -> list[str]:
    listed = [names] if isinstance(names, str) else list(names)
    for name in listed:
        require_choice("A method", name, METHODS)
    return listed


def _true_coefficients(basis: Basis, target: Floats) -> Floats:
    coef, residuals = project(basis.matrix, target)
    exact = np.abs(residuals).max() <= 1e-9 * np.abs(target).max()
    return basis.coefficients(coef) if exact else np.full(len(coef), np.nan)


def _multipliers(noise: str | Noise, sigma: float | None) -> Noise:
    if callable(noise):
        if sigma is not None:
            raise QueteletError("Your own noise sets the spread. Leave sigma out.")

        def checked(generator: np.random.Generator, shape: tuple[int, int]) -> Floats:
            drawn = np.asarray(noise(generator, shape), dtype=np.float64)
            if drawn.shape != shape or not (np.isfinite(drawn) & (drawn > 0)).all():
                raise QueteletError("noise must return positive numbers, in the shape it is given.")
            if abs(drawn.mean() - 1) > 0.05 + 10 * drawn.std() / np.sqrt(drawn.size):
                raise QueteletError(
                    f"noise has a mean of about {drawn.mean():.3g}, which would be mistaken for "
                    "bias. Rescale it to have mean one."
                )
            return drawn

        return checked
    require_choice("noise", noise, ["lognormal", "gamma"])
    require_number("sigma, the SD of the log,", sigma, 1e-6, 5)
    assert sigma is not None
    if noise == "gamma":
        variance = np.expm1(sigma**2)
        return lambda generator, shape: generator.gamma(1 / variance, variance, shape)
    return lambda generator, shape: np.exp(sigma * generator.standard_normal(shape) - sigma**2 / 2)
