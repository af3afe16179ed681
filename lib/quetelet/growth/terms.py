"""The age terms of a seamless model, which bend at a knot and never jump."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quetelet.core.arrays import Floats
from quetelet.core.errors import QueteletError, suggest
from quetelet.growth.linear import power_name, power_of

MAX_POWER = 12
_TERM = re.compile(
    r"(?:(?P<by>.+?):)??(?:(?P<part>adult|child):)?"
    r"(?:(?P<log>log\(age\))|age(?:(?:\^|\*\*)(?P<power>-?\d*\.?\d+))?)"
)


@dataclass(frozen=True)
class AgeTerm:
    """A power of age, for everyone or for one ``part`` of life, times the column ``by``."""

    power: float
    part: str = ""
    by: str = "Intercept"

    @property
    def name(self) -> str:
        """The term as users write it, such as "weight_z:adult:age^2"."""
        by = "" if self.by == "Intercept" else self.by
        return ":".join(filter(None, [by, self.part, power_name("age", self.power)]))


def parse_term(text: str, covariates: Sequence[str]) -> AgeTerm:
    """Read a term such as "log(age)", "child:age^8" or "weight_z:adult:age^-1"."""
    found = isinstance(text, str) and _TERM.fullmatch(re.sub(r"\s*([:^])\s*", r"\1", text.strip()))
    if not found:
        raise QueteletError(
            f"Cannot read the age term {text!r}. Whatever the column is called, write terms like "
            "'age', 'log(age)', 'adult:age^-1', 'child:age^8' or 'weight_z:adult:age'."
        )
    by, power = found["by"] or "Intercept", 0.0 if found["log"] else float(found["power"] or 1)
    if by not in covariates:
        raise QueteletError(
            f"The age term {text!r} multiplies {by!r}, which is not a coefficient of the formula. "
            f"{suggest(by, covariates)}"
        )
    if abs(power) > MAX_POWER:
        raise QueteletError(f"The power in {text!r} must be from -{MAX_POWER} to {MAX_POWER}.")
    return AgeTerm(power, found["part"] or "", by)


@dataclass(frozen=True)
class Join:
    """The age at which childhood ends, and the shift that is added to every age."""

    knot: float
    shift: float

    def matrix(
        self, terms: Sequence[AgeTerm], ages: Floats, covariates: Floats, names: Sequence[str]
    ) -> Floats:
        """Return the covariates, followed by a column for each term.

        A term is f(age), or else f(age) - f(knot) in its part of life and zero in the other.
        """
        made = np.empty((len(names) + len(terms), len(ages)))
        made[: len(names)] = covariates.T
        added, shifted = made[len(names) :], np.append(ages, self.knot) + self.shift
        inside = {"adult": ages > self.knot, "child": ages < self.knot}
        for power in {term.power for term in terms}:
            shape = power_of(shifted, power)
            for column, term in zip(added, terms, strict=True):
                if term.power == power:
                    own = (shape[:-1] - shape[-1]) * inside[term.part] if term.part else shape[:-1]
                    np.multiply(own, made[names.index(term.by)], out=column)
        return made.T
