"""The rules of agreement: one for each kind of evidence, fixed before any result."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from quetelet.core.arrays import Floats
from quetelet.publishing.scorecard.published import Result

# Two independent simulations of one size differ with sqrt(2) times the standard error of either.
MONTE_CARLO_MARGIN = 3 * math.sqrt(2)


@dataclass(frozen=True)
class Comparison:
    """A published result with our verdict.

    ``shown`` is our value as the page prints it, and ``rule`` the range that a claim requires.
    """

    result: Result
    verdict: str
    ours: float | None = None
    shown: str = ""
    tolerance: float | None = None
    note: str = ""
    rule: str = ""
    page: str = ""

    def to_json(self) -> dict[str, Any]:
        """Return the form that travels in a notebook's output."""
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Comparison":
        """Undo ``to_json``."""
        fields: dict[str, Any] = stored | {"result": Result(**stored["result"])}
        return cls(**fields)


def judge_number(result: Result, ours: float, mc_error: float) -> tuple[str, float | None]:
    """Allow half a printed digit, plus the Monte Carlo margin. Return the verdict and tolerance."""
    printed, margin = result.number, MONTE_CARLO_MARGIN * mc_error
    assert printed is not None
    if result.published[0] in "<>":
        excess = ours - printed if result.published[0] == "<" else printed - ours
        return "agrees" if excess < margin else "differs", None
    tolerance = 0.5 * 10.0**-result.decimals + margin
    # A value that sits exactly on the boundary must not fail by binary rounding.
    return "agrees" if abs(ours - printed) <= tolerance * (1 + 1e-9) else "differs", tolerance


def judge_conclusion(lower: Floats, upper: Floats, above: float, below: float) -> str:
    """Agree if every interval lies inside the claimed range; differ if any lies outside it."""
    if np.all((lower > above) & (upper < below)):
        return "agrees"
    return "differs" if np.any((upper <= above) | (lower >= below)) else "inconclusive"
