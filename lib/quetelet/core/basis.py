"""An orthogonal basis for a model matrix, and the check that the model is identified."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from quetelet.core.arrays import BLOCK_SIZE, Floats
from quetelet.core.errors import QueteletError, counted

# A column is redundant if the earlier ones explain all but this fraction of its length.
_COLLINEAR = 1e-10
# Beyond this size, or under its inverse, the variance of a coefficient may not fit in a float.
_LARGEST = 1e50


@dataclass(frozen=True)
class Basis:
    """Uncorrelated columns with mean square one, spanning the same space as a model matrix.

    Fitting on ``matrix`` makes a solver blind to the units and origins of the predictors.
    ``matrix`` equals the original matrix times ``transform``.
    """

    matrix: Floats
    transform: Floats

    def coefficients(self, estimates: Floats) -> Floats:
        """Carry estimates, or a stack of them, back to the original columns."""
        return estimates @ self.transform.T

    def covariance(self, covariance: Floats) -> Floats:
        """Carry a covariance matrix, or a stack of them, back to the original columns."""
        return self.transform @ covariance @ self.transform.T


def orthogonal_basis(matrix: Floats, names: Sequence[str]) -> Basis:
    """Orthogonalise a model matrix, refusing too few rows and redundant columns.

    The first k columns of the result span the first k of ``matrix``, so an intercept that comes
    first stays a column of ones and centres the others.
    """
    rows, width = matrix.shape
    if width == 0:
        raise QueteletError("The formula has no terms. Write 'outcome ~ 1' for a mean alone.")
    if rows <= width:
        raise QueteletError(
            f"Too few rows: {counted(rows, 'complete row')} for {counted(width, 'coefficient')}. "
            f"At least {width + 1:,} are needed; add data or remove terms."
        )
    factor = triangle(matrix.__getitem__, rows, width)
    largest = np.abs(factor).max(axis=0)
    refuse_extreme(names, largest)
    relative = factor / np.where(largest > 0, largest, 1.0)
    redundant = np.abs(np.diag(relative)) < _COLLINEAR
    if redundant.any():
        raise QueteletError(_redundancy(relative, int(redundant.argmax()), names))
    factor *= np.sign(np.diag(factor))[:, None] / np.sqrt(rows)
    transform = linalg.solve_triangular(factor, np.eye(width), check_finite=False).astype(float)
    return Basis((transform.T @ matrix.T).T, transform)


def triangle(part: Callable[[slice], Floats], rows: int, width: int) -> Floats:
    """Reduce a tall matrix to the few rows, R of its QR, that give the same least squares.

    ``part`` gives a block of its rows. QR by blocks is as accurate, and several times faster.
    """
    length = max(BLOCK_SIZE // width, 16 * width)
    factors = [np.linalg.qr(part(slice(i, i + length)), "r") for i in range(0, rows, length)]
    return np.asarray(np.linalg.qr(np.vstack(factors), "r") if rows > length else factors[0])


def refuse_extreme(names: Sequence[str], sizes: Floats, limit: float = _LARGEST) -> None:
    """Refuse columns whose typical size is beyond what a covariance matrix can hold."""
    for name, size in zip(names, sizes, strict=False):
        if size and not 1 / limit < size < limit:
            raise QueteletError(
                f"{name} has values too {'small' if size < 1 else 'large'} to compute with. "
                "Change its unit, or correct the rows that are wrong."
            )


def _redundancy(factor: Floats, column: int, names: Sequence[str]) -> str:
    if not factor[:, column].any():
        return (
            f"{names[column]} is zero in every row used, so its effect cannot be estimated. "
            "Remove the term, or merge the empty category with another."
        )
    shares = linalg.solve_triangular(factor[:column, :column], factor[:column, column])
    others = [name for name, share in zip(names, shares, strict=False) if abs(share) > 1e-7]
    if others == ["Intercept"]:
        return f"{names[column]} is constant in the rows used. Remove it from the formula."
    return (
        f"{names[column]} is collinear with {', '.join(others)}: their effects cannot be told "
        "apart. Remove one of them from the formula."
    )
