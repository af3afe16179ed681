"""Log-normal regression on one data set."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from quetelet.core import columns
from quetelet.core.arrays import Floats
from quetelet.core.basis import Basis, orthogonal_basis
from quetelet.core.errors import QueteletError, refuse_rows, require_choice
from quetelet.core.formula import Design, Encoder, build_design, split
from quetelet.core.results import Regression, critical_value
from quetelet.core.survey import SurveyDesign, require_design
from quetelet.core.threads import single_threaded
from quetelet.lognormal.methods import EXACT_FIT, METHODS, Fits, Stack

_TITLES = {
    "ols": "Least squares",
    "wls": "Iterated weighted least squares",
    "ml": "Log-normal maximum likelihood",
    "gamma": "Gamma model with identity link",
    "exp_link": "Normal model for the log, with exponential link",
    "log_ols": "Least squares on the log",
}


def lognormal_regression(
    formula: str, data: pd.DataFrame, *, method: str = "ml", design: SurveyDesign | None = None
) -> "LognormalFit":
    """Regress a positive, skewed outcome on predictors that add to its mean.

    The model is E[Y] = mu = Xb with ln Y ~ N(ln mu - sigma^2 / 2, sigma^2): equations 1 and 4
    of Gustavsson and colleagues (2014). A coefficient is the change in the arithmetic mean, in
    the outcome's own units, for one unit of its predictor.

    Parameters
    ----------
    formula
        Such as ``"crp ~ waist_cm * group + age"``.
    data
        Rows that miss a value the formula uses are dropped, counted and warned of.
    method
        ``"ml"``: maximum likelihood, the most precise if the outcome is log-normal.
        ``"wls"``: weights 1 / mu^2, iterated; unbiased whatever the outcome's distribution.
        ``"gamma"``: the same estimates, with a gamma model's standard errors. Unlike R's
        ``glm`` it takes the shape by maximum likelihood and uses the observed information.
        ``"exp_link"``: the estimates of ``"ml"``, with standard errors that take sigma as known.
        ``"ols"``: least squares, whose standard errors assume a constant variance. It is the one
        method that does not keep the fitted means positive.
        ``"log_ols"``: least squares on ln Y. Its coefficients are logarithms of ratios.
    design
        For ``"ml"``, the survey that ``data`` are all or part of. The fit is then weighted, its
        standard errors allow for strata and clusters, and it has no log-likelihood.

    Raises
    ------
    QueteletError
        If the outcome is not positive, the model is not identified or the fit does not converge.

    Examples
    --------
    >>> import quetelet as q
    >>> fit = q.lognormal_regression("sspg ~ group", q.datasets.reaven_miller())
    >>> fit.coef.round(1).to_dict()
    {'Intercept': 110.5, 'group[T.impaired]': 107.4, 'group[T.diabetes]': 225.3}
    """
    return fit_design(formula, checked_design(formula, data, method, design), method, design)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LognormalFit(Regression):
    """A fitted model. ``sigma`` is the standard deviation of ln Y; ``"ols"`` has none.

    Log-likelihoods are those of Y itself, so they can be compared across methods.
    """

    method: str
    sigma: float | None
    _fits: Fits
    _basis: Basis
    _encoder: Encoder
    _outcome: "pd.Series[float]"
    _by_design: bool

    @property
    def sigma_std_error(self) -> float | None:
        """The standard error of sigma, for the methods that model ln Y as normal."""
        return _number(np.sqrt(self._fits.sigma_variance))

    @property
    def aic(self) -> float | None:
        """Akaike's criterion, counting the scale as a parameter. Smaller is better."""
        if self.log_likelihood is None:
            return None
        return 2 * (len(self._names) + 1 - self.log_likelihood)

    def predict_mean(self, new: pd.DataFrame | None = None, level: float = 0.95) -> pd.DataFrame:
        """Estimate the arithmetic mean, with its interval, at ``new`` or at the fitted rows.

        An additive model can fall below zero outside the data; that raises.
        """
        matrix, index = self._basis.matrix, self._outcome.index
        if new is not None:
            encoded, rows = self._encoder.encode(new)
            matrix, index = encoded @ self._basis.transform, rows.index
        with np.errstate(over="ignore"):
            found = self._fits.mean_intervals(
                matrix, critical_value(level, self.degrees_of_freedom)
            )
        refuse_rows(
            (found[0][0] <= 0) | ~np.isfinite(found[3][0]),
            index,
            "The predicted mean",
            "at or below zero, or too large to hold",
            "The model cannot be right there: leave those rows out, or fit one that bends.",
        )
        names = ["estimate", "std_error", "lower", "upper"]
        return pd.DataFrame({name: v[0] for name, v in zip(names, found, strict=True)}, index=index)

    def predict(self, new: pd.DataFrame | None = None) -> "pd.Series[float]":
        """Return the ``estimate`` of `predict_mean` alone."""
        return self.predict_mean(new)["estimate"].rename("mean")

    def residuals(self) -> pd.DataFrame:
        """Return each row's ``fitted`` mean and three residuals.

        ``response`` is Y - mu and ``relative`` is (Y - mu) / mu. ``standardised`` is standard
        normal if the outcome is log-normal about the fitted mean; for ``"ols"``, if it is normal.
        """
        fitted = self._fits.means(self._basis.matrix)[0]
        response = self._outcome - fitted
        if self.sigma is None:
            standardised = response / np.sqrt((response**2).sum() / self.degrees_of_freedom)
        else:
            standardised = np.log(self._outcome / fitted) / self.sigma + self.sigma / 2
        found = {"response": response, "relative": response / fitted, "standardised": standardised}
        table = {"fitted": fitted} | {name: np.asarray(v) for name, v in found.items()}
        return pd.DataFrame(table, index=self._outcome.index)

    def _title(self) -> str:
        return _TITLES[self.method]

    def _details(self) -> list[str]:
        details = [] if self.sigma is None else [f"sigma {self.sigma:.3f}"]
        if self._by_design:
            details.append(f"survey design with {self.degrees_of_freedom} degrees of freedom")
        return details


def checked_design(
    formula: str, data: pd.DataFrame, method: str, survey: SurveyDesign | None
) -> Design:
    """Check that the method suits the outcome and the survey, and build the model matrix."""
    require_choice("method", method, METHODS)
    outcome = split(formula)[0]
    if method != "ols" and re.match(r"(np\.)?log(2|10|1p)?\s*\(", outcome):
        raise QueteletError(
            f"The outcome is {outcome}, but the model takes logs itself. Write the plain column, "
            "with method='log_ols' if you want ratios."
        )
    if survey is None:
        return build_design(formula, data)
    if method != "ml":
        raise QueteletError(f"design= works with method='ml' only, not with {method!r}.")
    return build_design(formula, require_design(survey).sampled(data), also=survey.columns)


def positive_outcome(design: Design) -> "pd.Series[float]":
    """Return the design's response as floats, refusing any that is not above zero."""
    name, index = str(design.response.name), design.response.index
    values = columns.numbers(design.response)
    remedy = "A log-normal outcome must be positive; correct or exclude those rows."
    refuse_rows(values <= 0, index, name, "at or below zero", remedy)
    extreme = (values < 1e-100) | (values > 1e100)
    refuse_rows(extreme, index, name, "outside 1e-100 to 1e100", "Change its unit.")
    return pd.Series(values, index=index, name=name, copy=True)


@single_threaded
def fit_design(
    formula: str, design: Design, method: str, survey: SurveyDesign | None = None
) -> LognormalFit:
    """Fit a design that is already built."""
    outcome = positive_outcome(design)
    basis = orthogonal_basis(design.matrix, design.encoder.names)
    stack = Stack(basis.matrix, np.asarray(outcome)[None])
    if survey is None:
        fits, freedom = stack.fit(method), stack.freedom
    else:
        sample = survey.locate(design.rows)
        freedom = sample.degrees_of_freedom(stack.width - (() in design.encoder.terms))
        fits = stack.fit_survey(sample)
    if not fits.succeeded[0]:
        if method == "ols" or not fits.sigma[0] >= EXACT_FIT:
            raise QueteletError(
                f"The formula fits {outcome.name} exactly, so there is no variation from which to "
                "estimate standard errors. Is the outcome constant, or computed from a predictor?"
            )
        raise QueteletError(
            f"The {method} fit did not converge. Look for outcomes that are many orders of "
            "magnitude from the rest, or try fewer terms."
        )
    return LognormalFit(
        formula=formula,
        method=method,
        sigma=_number(fits.sigma),
        log_likelihood=_number(fits.log_likelihood),
        rows_used=stack.rows,
        rows_dropped=design.rows_dropped,
        degrees_of_freedom=freedom,
        _names=tuple(design.encoder.names),
        _coef=basis.coefficients(fits.coef)[0],
        _covariance=basis.covariance(fits.covariance)[0],
        _fits=fits,
        _basis=basis,
        _encoder=design.encoder,
        _outcome=outcome,
        _by_design=survey is not None,
    )


def _number(single: Floats) -> float | None:
    return None if np.isnan(single[0]) else float(single[0])
