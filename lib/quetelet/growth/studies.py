"""Pooled studies that disagree: finding them, and giving each a fixed or a random effect."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from quetelet.core import columns
from quetelet.core.arrays import Floats, Integers, Mask
from quetelet.core.basis import orthogonal_basis
from quetelet.core.errors import QueteletError, counted, suggest
from quetelet.core.results import estimate_table
from quetelet.core.threads import single_threaded
from quetelet.growth.lifespan import SeamlessFit
from quetelet.growth.linear import inexact_fit
from quetelet.growth.people import finite_number
from quetelet.growth.search import Solved

MAX_STUDIES = 1_000
MAX_ROWS_TIMES_STUDIES = 50_000_000


def funnel(fit: SeamlessFit, *, limit: float = 3.0) -> pd.DataFrame:
    """Return each study's ``size`` and ``mean_residual``, for ``quetelet.charts.funnel_plot``.

    If studies differed only by chance, a study's mean standardised residual would have a standard
    error of 1 / sqrt(size). ``z`` is the mean in those errors, a study is ``outlying`` beyond
    ``limit`` of them, and ``bias_percent`` is how far it lies above the model.

    >>> import quetelet as q
    >>> girls = q.datasets.nhanes().query("sex == 'female' and age_years < 20 and height_cm > 0")
    >>> fit = q.growth.seamless("height_cm ~ 1", girls, age="age_years", study="ethnicity")
    >>> int(funnel(fit)["size"].sum()) == fit.rows_used
    True
    """
    if finite_number("limit", limit) <= 0:
        raise QueteletError("limit is a number of standard errors, and must be positive.")
    codes, labels = _studies(fit)
    size = np.bincount(codes)
    mean = np.bincount(codes, fit._solved.fit.residuals[: fit.rows_used]) / size / fit.residual_cv
    z = mean * np.sqrt(size)
    table = {"size": size, "mean_residual": mean, "bias_percent": mean * fit.residual_cv, "z": z}
    return pd.DataFrame(table | {"outlying": np.abs(z) > limit}, index=labels)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class StudyFit(SeamlessFit):
    """A seamless model with study effects. Its predictions are for a study with no bias.

    ``study_sd`` is the SD of the studies' true effects, in the coefficients' unit. Prediction
    intervals include it, since a new person is measured in a new study. It is zero when only chosen
    studies were adjusted, as the others are then taken to agree.
    """

    study_sd: float
    _labels: "pd.Index[Any]"
    _effects: Floats
    _effect_errors: Floats

    def study_effects(self, level: float = 0.95) -> pd.DataFrame:
        """Return how far each study lies above the model, in the coefficients' unit."""
        df = self._solved.fit.degrees_of_freedom
        return estimate_table(
            self._effects, self._effect_errors, self._labels, level=level, degrees_of_freedom=df
        )

    def _new_person_variance(self, fitted: Floats) -> Floats:
        return super()._new_person_variance(fitted) + self.study_sd**2


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class AdjustedFit(StudyFit):
    """Fixed study effects and their F test. ``not_estimable`` names the terms they absorb."""

    f_statistic: float
    f_degrees_of_freedom: tuple[int, int]
    p_value: float
    not_estimable: tuple[str, ...]

    def _title(self) -> str:
        return f"{super()._title()}, adjusted for {len(self._labels)} of the studies"

    def _summary(self) -> tuple[str, pd.DataFrame]:
        heading, table = super()._summary()
        top, bottom = self.f_degrees_of_freedom
        heading += f"\nStudies: F = {self.f_statistic:.1f} on {top:,} and {bottom:,} df"
        for name in self.not_estimable:
            heading += (
                f"\n{name} is not estimable: its effect cannot be told from the studies' own."
            )
        return heading, table


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RandomEffectsFit(StudyFit):
    """Study effects drawn from a normal distribution with SD ``study_sd``."""

    def _title(self) -> str:
        return f"{super()._title()}, with {len(self._labels)} random study effects"

    def _details(self) -> list[str]:
        return [*super()._details(), f"SD between studies {self.study_sd:.3g}"]


@single_threaded
def adjust_for_studies(fit: SeamlessFit, studies: Sequence[Any] | None = None) -> AdjustedFit:
    """Refit with a separate level for each of ``studies``, or by default for every study.

    An adjusted study informs the model only through comparisons among its own people. When all are
    adjusted their effects sum to zero, so the intercept is the average study's. A covariate that
    varies within no study, such as measurement technique, is then not estimable: it is left out,
    and the printout and ``not_estimable`` say so. The F test compares the result with ``fit``.

    >>> import quetelet as q
    >>> men = q.datasets.simulate_bmr_database(seed=1).query("sex == 'male' and age_years > 0")
    >>> fit = q.growth.seamless("bmr_mj ~ closed", men, age="age_years", study="study")
    >>> adjust_for_studies(fit).not_estimable
    ('closed',)
    """
    codes, labels, matrix = _pooled(fit)
    chosen = np.arange(len(labels)) if studies is None else _positions(studies, labels)
    everyone = len(chosen) == len(labels)
    kept = _varies_within(matrix, np.where(np.isin(codes, chosen), codes, len(labels)))
    lost = tuple(name for name, keep in zip(fit._names, kept, strict=True) if not keep)
    if confounded := [name for name in lost if name in fit.terms]:
        raise QueteletError(
            f"The age term {confounded[0]} cannot be told from the study effects: the studies "
            "cover too few ages each. Use fewer age terms, or random_study_effects."
        )
    coding = np.eye(len(labels))[:, chosen]
    if everyone:
        coding = coding[:, :-1] - coding[:, -1:]
    names = tuple(name for name in fit._names if name not in lost)
    gained = coding.shape[1] - len(lost)
    if gained < 1:
        raise QueteletError(
            f"The model already separates these studies by {', '.join(lost)}, so there is nothing "
            "to adjust."
        )
    extended = np.hstack([matrix[:, kept], coding[codes]])
    effects = [f"study {label}" for label in labels[chosen[: coding.shape[1]]]]
    solved = fit._problem.solve(extended, [*names, *effects])

    # Both sums of squares must use the same weights.
    before = fit._problem.weighted(matrix, fit._names, solved.scale).fit.residuals
    after = solved.fit
    ratio = max(before @ before - after.residuals @ after.residuals, 0) / gained / after.sigma**2
    shared = _shared(fit, solved, kept, coding[chosen], labels[chosen])
    variance = np.var(shared["_effects"], ddof=1) if everyone else 0.0
    # The estimates scatter more than the true effects do, by their own sampling error.
    noise = np.sum(shared["_effect_errors"] ** 2) / max(len(chosen) - 1, 1)
    return AdjustedFit(
        **shared,
        log_likelihood=None if fit._problem.absolute else after.log_likelihood,
        degrees_of_freedom=after.degrees_of_freedom,
        study_sd=float(np.sqrt(max(variance - noise, 0.0))),
        f_statistic=float(ratio),
        f_degrees_of_freedom=(gained, after.degrees_of_freedom),
        p_value=float(special.fdtrc(gained, after.degrees_of_freedom, ratio)),
        not_estimable=lost,
    )


@single_threaded
def random_study_effects(fit: SeamlessFit) -> RandomEffectsFit:
    """Refit with a normally distributed effect for each study, by REML in statsmodels.

    Unlike fixed effects, these leave technique estimable, with an interval that counts studies and
    not people; in return they assume that a study's bias is unrelated to its covariates. Intervals
    use Student's t with as many degrees of freedom as the studies have to spare, which is cautious
    for covariates that vary within studies. An absolute model keeps the weights of ``fit``.

    >>> import quetelet as q
    >>> men = q.datasets.simulate_bmr_database(seed=1).query("sex == 'male' and age_years > 0")
    >>> fit = q.growth.seamless("bmr_mj ~ closed", men, age="age_years", study="study")
    >>> bool(random_study_effects(fit).std_error["closed"] > 2 * fit.std_error["closed"])
    True
    """
    codes, labels, matrix = _pooled(fit)
    count, scale = len(labels), fit._solved.scale
    spare = count - 1 - int((~_varies_within(matrix, codes)).sum())
    if spare < 2 or fit.rows_used <= count + matrix.shape[1]:
        raise QueteletError(
            f"{counted(count, 'level')} of {fit.study} among {counted(fit.rows_used, 'row')} "
            "cannot give both a spread between studies and one within them. Use more studies, "
            "each with several people."
        )
    # Henderson's equations: least squares, with a made-up row that pulls each effect towards zero.
    pull = np.eye(count) / _study_to_residual_sd(fit._solved, codes)
    rows = np.hstack([matrix, np.eye(count)[codes]]) / scale[:, None]
    extended = np.vstack([rows, np.hstack([np.zeros((count, matrix.shape[1])), pull])])
    basis = orthogonal_basis(extended, [*fit._names, *(f"study {label}" for label in labels)])
    found = inexact_fit(basis, np.append(fit._problem.response / scale, np.zeros(count)))
    return RandomEffectsFit(
        **_shared(fit, Solved(found, scale), fit._kept, np.eye(count), labels),
        log_likelihood=None,
        degrees_of_freedom=spare,
        study_sd=float(found.sigma / pull[0, 0]),
    )


def _study_to_residual_sd(solved: Solved, codes: Integers) -> float:
    from statsmodels.regression.mixed_linear_model import MixedLM  # slow to import
    from statsmodels.tools.sm_exceptions import ConvergenceWarning

    # Residuals have the same REML likelihood as the outcome, and are well scaled.
    typical = float(np.median(solved.scale))
    outcome, loading = solved.fit.residuals / solved.fit.sigma, typical / solved.scale[:, None]
    mixed = MixedLM(outcome, solved.fit.basis.matrix, codes, exog_re=loading)
    with warnings.catch_warnings():
        # It warns when the variance is near zero, which is a proper answer here.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", ".*random effects covariance.* singular", UserWarning)
        # Its default, gradient-based search can break down when the variance is near zero.
        found = mixed.fit(method="nm", maxiter=200)
    if not found.converged:
        raise QueteletError("The random-effects fit did not converge. Use adjust_for_studies.")
    return typical * float(np.sqrt(max(found.cov_re_unscaled[0, 0], 1e-12)))


def _studies(fit: SeamlessFit) -> tuple[Integers, "pd.Index[Any]"]:
    if not isinstance(fit, SeamlessFit) or fit.study is None:
        raise QueteletError("This needs a fit that knows its studies: seamless(..., study='name').")
    levels = columns.categories(fit._design.rows[fit.study]).cat
    return np.asarray(levels.codes, dtype=np.intp), levels.categories.rename(fit.study)


def _pooled(fit: SeamlessFit) -> tuple[Integers, "pd.Index[Any]", Floats]:
    """Return the studies and the model matrix of a fit that is ready to take study effects."""
    codes, labels = _studies(fit)
    if isinstance(fit, StudyFit):
        raise QueteletError(
            "This fit already has study effects. Start from the result of seamless."
        )
    if not 2 <= len(labels) <= MAX_STUDIES or len(labels) * len(codes) > MAX_ROWS_TIMES_STUDIES:
        raise QueteletError(
            f"{fit.study} has {counted(len(labels), 'level')} in {counted(len(codes), 'row')}. "
            f"Study effects need from 2 to {MAX_STUDIES:,} studies, and rows times studies of at "
            f"most {MAX_ROWS_TIMES_STUDIES:,}."
        )
    return codes, labels, fit._problem.matrix(fit._terms, fit._join)


def _positions(studies: Sequence[Any], labels: "pd.Index[Any]") -> Integers:
    wanted = list(studies) if pd.api.types.is_list_like(studies) else [studies]
    if not wanted:
        raise QueteletError("studies is empty. Name at least one, or leave it out to adjust all.")
    for name in wanted:
        if not pd.api.types.is_scalar(name) or name not in labels:
            hint = f"List labels like {labels.tolist()[0]!r}, as in the index of funnel(fit)."
            if isinstance(name, str) and pd.api.types.is_string_dtype(labels):
                hint = suggest(name, labels)
            raise QueteletError(f"There is no study {name!r}. {hint}")
    return np.array([labels.get_loc(name) for name in dict.fromkeys(wanted)], dtype=np.intp)


def _varies_within(matrix: Floats, groups: Integers) -> Mask:
    """Tell which columns add something to the groups and the earlier columns. The first is kept."""
    sizes, matrix = np.maximum(np.bincount(groups), 1), matrix - matrix[0]
    within = np.array([c - (np.bincount(groups, c) / sizes)[groups] for c in matrix.T]).T
    kept: Mask = np.abs(np.diag(np.linalg.qr(within, "r"))) > 1e-9 * np.linalg.norm(matrix, axis=0)
    kept[0] = True
    return kept


def _shared(
    fit: SeamlessFit, solved: Solved, kept: Mask, coding: Floats, labels: "pd.Index[Any]"
) -> dict[str, Any]:
    """Return the fields of any StudyFit. ``coding`` turns the last coefficients into effects."""
    width, covariance = int(kept.sum()), solved.fit.covariance
    own = {"log_likelihood", "degrees_of_freedom"}
    return {f.name: getattr(fit, f.name) for f in fields(SeamlessFit) if f.name not in own} | {
        "_names": tuple(name for name, keep in zip(fit._names, kept, strict=True) if keep),
        "_coef": solved.fit.coef[:width],
        "_covariance": covariance[:width, :width],
        "_kept": kept,
        "_solved": solved,
        "_labels": labels,
        "_effects": coding @ solved.fit.coef[width:],
        "_effect_errors": np.sqrt(np.diag(coding @ covariance[width:, width:] @ coding.T)),
    }
