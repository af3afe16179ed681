"""What fractional polynomials and the seamless model share: powers of a variable, and checks."""

from collections.abc import Callable

import numpy as np

from quetelet.core.arrays import Floats, blocks
from quetelet.core.basis import Basis, refuse_extreme
from quetelet.core.errors import QueteletError
from quetelet.core.formula import Design
from quetelet.core.least_squares import LeastSquares, least_squares


def power_of(x: Floats, power: float) -> Floats:
    """Return x to a power, where the power zero stands for ln x."""
    return np.log(x) if power == 0 else x**power


def power_name(name: str, power: float) -> str:
    """Write a power of a variable as "log(x)", "x" or "x^2"."""
    return f"log({name})" if power == 0 else name if power == 1 else f"{name}^{power:g}"


def require_column_name(argument: str, value: object) -> None:
    """Refuse a column itself, or a list, where one column's name belongs."""
    if not isinstance(value, str):
        raise QueteletError(f"{argument} must be the name of one column of the data, in quotes.")


def require_moderate(design: Design, outcome: Floats) -> None:
    """Refuse columns whose squares would overflow or vanish."""
    names = [str(design.response.name), *design.encoder.names]
    sizes = np.append(np.abs(outcome).max(), np.abs(design.matrix).max(axis=0))
    refuse_extreme(names, sizes, limit=1e100)


def inexact_fit(basis: Basis, outcome: Floats) -> LeastSquares:
    """Regress ``outcome`` on a basis, refusing a perfect fit."""
    fit = least_squares(basis, outcome)
    if np.abs(fit.residuals).max() <= 1e-13 * np.abs(outcome).max():
        raise QueteletError(
            "The model fits the outcome exactly, so it has no residual variation. Check that the "
            "outcome varies and was not computed from the predictors."
        )
    return fit


def triangle(part: Callable[[slice], Floats], rows: int, width: int) -> Floats:
    """Reduce a tall matrix to the few rows, R of its QR, that give the same least squares.

    ``part`` makes a block of its rows, so that the whole is never held.
    """
    factors = [np.linalg.qr(part(block), "r") for block in blocks(rows, min(width, 32))]
    return np.asarray(np.linalg.qr(np.vstack(factors), "r"))
