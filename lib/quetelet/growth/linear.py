"""What fractional polynomials and the seamless model share: powers of a variable, and checks."""

import numpy as np

from quetelet.core.arrays import Floats
from quetelet.core.basis import Basis
from quetelet.core.errors import QueteletError
from quetelet.core.formula import Design
from quetelet.core.least_squares import LeastSquares, least_squares


def power_of(x: Floats, power: float) -> Floats:
    """Return x to a power, where the power zero stands for ln x."""
    return np.log(x) if power == 0 else x**power


def power_name(name: str, power: float) -> str:
    """Write a power of a variable as "log(x)", "x" or "x^2"."""
    return f"log({name})" if power == 0 else name if power == 1 else f"{name}^{power:g}"


def require_moderate(design: Design, outcome: Floats) -> None:
    """Refuse columns whose squares would overflow or vanish."""
    names = [design.response.name, *design.encoder.names]
    for name, column in zip(names, [outcome, *design.matrix.T], strict=True):
        largest = np.abs(column).max()
        if largest > 1e100 or 0 < largest < 1e-100:
            raise QueteletError(f"{name} is outside 1e-100 to 1e100 in size. Change its unit.")


def inexact_fit(basis: Basis, outcome: Floats) -> LeastSquares:
    """Regress ``outcome`` on a basis, refusing a perfect fit."""
    fit = least_squares(basis, outcome)
    if np.abs(fit.residuals).max() <= 1e-13 * np.abs(outcome).max():
        raise QueteletError(
            "The model fits the outcome exactly, so it has no residual variation. Check that the "
            "outcome varies and was not computed from the predictors."
        )
    return fit
