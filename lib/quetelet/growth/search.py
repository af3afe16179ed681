"""Fitting a seamless model with given age terms, and Cole and Henry's search for those terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quetelet.core.arrays import Floats
from quetelet.core.basis import orthogonal_basis
from quetelet.core.errors import QueteletError
from quetelet.core.least_squares import LeastSquares
from quetelet.core.newton import maximise_stack
from quetelet.growth.linear import inexact_fit
from quetelet.growth.terms import AgeTerm, Join
from quetelet.lognormal.methods import Stack
from quetelet.lognormal.solver import gamma_kernel, objective

MAX_ROUNDS = 6
# A candidate is skipped if the model explains all but this share of its sum of squares.
_REDUNDANT = 1e-11
_TIED = 1e-9

# What the search did, to which term, the term's t ratio, and the residual CV afterwards.
Step = tuple[str, str, float, float]


@dataclass(frozen=True)
class Solved:
    """A fit whose rows were divided by ``scale``, which makes its residuals percentages."""

    fit: LeastSquares
    scale: Floats

    @property
    def t_ratios(self) -> Floats:
        """Each coefficient over its standard error."""
        return self.fit.coef / np.sqrt(np.diag(self.fit.covariance))


@dataclass(frozen=True)
class Problem:
    """A model's data. ``response`` is the outcome if ``absolute``, or else 100 ln(outcome)."""

    response: Floats
    absolute: bool
    ages: Floats
    covariates: Floats
    names: tuple[str, ...]

    def matrix(self, terms: Sequence[AgeTerm], join: Join) -> Floats:
        """Return the covariates followed by the age terms."""
        added = join.columns(terms, self.ages, self.covariates, self.names)
        return np.vstack([self.covariates.T, added.T]).T

    def labels(self, terms: Sequence[AgeTerm]) -> tuple[str, ...]:
        """Name the columns of ``matrix``."""
        return (*self.names, *(term.name for term in terms))

    def solve(self, matrix: Floats, names: Sequence[str], smaller: Solved | None = None) -> Solved:
        """Fit the model; an absolute one has weights 1 / fitted^2, iterated until they settle.

        Starting from the fit of a ``smaller`` model is quicker, but looks for no second solution.
        """
        basis = orthogonal_basis(matrix, names)
        if not self.absolute:
            return Solved(inexact_fit(basis, self.response), np.ones(len(matrix)))
        if smaller is not None:
            start = 100 * smaller.scale @ basis.matrix / len(matrix)
            with np.errstate(all="ignore"):
                deviance = objective(gamma_kernel, basis.matrix, self.response[None])
                near = maximise_stack(deviance, start[None])
            if near.converged[0]:
                return self.weighted(matrix, names, basis.matrix @ near.point[0] / 100)
        fits = Stack(basis.matrix, self.response[None]).fit("wls")
        if not fits.converged[0]:
            raise QueteletError(
                "The absolute model did not converge. Look for outcomes that are orders of "
                "magnitude from the rest, or use model='proportional'."
            )
        return self.weighted(matrix, names, fits.means(basis.matrix)[0] / 100)

    def weighted(self, matrix: Floats, names: Sequence[str], scale: Floats) -> Solved:
        """Fit the model with the weights 1 / scale^2 held fixed."""
        basis = orthogonal_basis(matrix / scale[:, None], names)
        return Solved(inexact_fit(basis, self.response / scale), scale)


class Search:
    """Builds up each coefficient's curve in turn: a power of age, then a term for one part of life.

    ``terms`` and ``steps`` hold the result.
    """

    def __init__(self, problem: Problem, join: Join, powers: Floats, min_t: float) -> None:
        self.problem, self.join, self.min_t = problem, join, min_t
        self.powers: list[float] = powers.tolist()
        self.terms: list[AgeTerm] = []
        self.steps: list[Step] = []
        self._refit()

    def grow(self, by: str) -> None:
        """Add terms to the coefficient of ``by`` until a round adds none."""
        count = len(self.powers)
        terms = [AgeTerm(p, part, by) for part in ("", "adult", "child") for p in self.powers]
        problem = self.problem
        columns = self.join.columns(terms, problem.ages, problem.covariates, problem.names)
        spans_knot = problem.ages.min() < self.join.knot < problem.ages.max()
        for round_ in range(MAX_ROUNDS):
            # The first power is chosen for childhood: its own adult term frees it from the rest.
            partners = columns[:, count : 2 * count] if round_ == 0 and spans_knot else None
            whole = self._try(terms[:count], columns[:, :count], partners)
            part = spans_knot and self._try(terms[count:], columns[:, count:])
            if not (whole or part):
                return

    def prune(self) -> None:
        """Drop, weakest first, the age terms that later ones have made unnecessary."""
        if self.problem.absolute:
            self._refit()  # thoroughly, as the fits on the way here took the short cut
        while self.terms:
            ratios = self.solved.t_ratios[-len(self.terms) :]
            weakest = int(np.abs(ratios).argmin())
            if abs(ratios[weakest]) > self.min_t:
                return
            term = self.terms.pop(weakest)
            self._refit()
            self.steps.append(("dropped", term.name, ratios[weakest], self.solved.fit.sigma))

    def _refit(self, smaller: Solved | None = None) -> None:
        matrix = self.problem.matrix(self.terms, self.join)
        self.solved = self.problem.solve(matrix, self.problem.labels(self.terms), smaller)

    def _try(self, terms: list[AgeTerm], columns: Floats, partners: Floats | None = None) -> bool:
        """Add the candidate that leaves the least residual variation, if its t is large enough."""
        fit = self.solved.fit
        spare = fit.degrees_of_freedom - (1 if partners is None else 2)
        if spare < 1:
            return False
        new, floor = self._unexplained(columns)
        left = np.full(len(terms), fit.residuals @ fit.residuals)
        if partners is not None:
            beside = _unit_length(*self._unexplained(partners))
            left -= (fit.residuals @ beside) ** 2
            new -= beside * np.einsum("ij,ij->j", beside, new)
        gains = fit.residuals @ _unit_length(new, floor)
        left -= gains**2
        left[gains == 0] = np.inf
        # Beside a power for everyone, its adult and child terms tie. Rounding must not choose.
        best = int((left <= left.min() + _TIED * (fit.residuals @ fit.residuals)).argmax())
        if gains[best] == 0:
            return False
        ratio = float(gains[best] / np.sqrt(max(left[best], 1e-300) / spare))
        if keep := abs(ratio) > self.min_t:
            self.terms.append(terms[best])
            self._refit(self.solved)
        action = "added" if keep else "rejected"
        self.steps.append((action, terms[best].name, ratio, self.solved.fit.sigma))
        return keep

    def _unexplained(self, columns: Floats) -> tuple[Floats, Floats]:
        """Return what the model leaves of each column, and the least that counts as something."""
        basis, scaled = self.solved.fit.basis.matrix, columns / self.solved.scale[:, None]
        floor = _REDUNDANT * np.einsum("ij,ij->j", scaled, scaled)
        scaled -= (scaled.T @ basis / len(basis) @ basis.T).T
        return scaled, floor


def _unit_length(columns: Floats, floor: Floats) -> Floats:
    squares = np.einsum("ij,ij->j", columns, columns)
    scaled: Floats = columns / np.sqrt(np.where(squares > floor, squares, np.inf))
    return scaled
