"""Published equations for basal metabolic rate (BMR), and the units that they come in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from quetelet.core.arrays import Floats, Integers
from quetelet.core.errors import QueteletError, require_choice
from quetelet.core.results import Printable
from quetelet.growth.people import Answer, People, by_sex, gather

# Each unit in MJ a day. The calorie is the thermochemical one, 4.184 J.
UNITS = {
    "MJ/day": 1.0,
    "kJ/day": 1e-3,
    "kcal/day": 4.184e-3,
    "kcal/hour": 24 * 4.184e-3,
    "W": 0.0864,
}
_PLAUSIBLE = {"weight_kg": (0.2, 650, "kilograms"), "height_cm": (20, 280, "centimetres")}


def convert_energy(rate: Any, *, unit: str, to: str) -> Answer:
    """Convert a metabolic rate between MJ/day, kJ/day, kcal/day, kcal/hour and W.

    >>> round(convert_energy(60, unit="kcal/hour", to="MJ/day"), 5)
    6.02496
    """
    require_choice("unit", unit, UNITS)
    require_choice("to", to, UNITS)
    people = gather(rate=rate)
    return people.answer(people.numbers("rate") * (UNITS[unit] / UNITS[to]), to)


@dataclass(frozen=True, repr=False, eq=False)
class BmrEquation(Printable):
    """A straight line in weight, height and age for each sex and band of ages.

    ``quetelet.datasets.bmr_equation`` returns the published ones. A band runs from ``age_from`` up
    to, but not including, ``age_to``, so a birthday belongs to the older band.
    """

    name: str
    _bands: pd.DataFrame

    def table(self, unit: str = "MJ/day") -> pd.DataFrame:
        """Return each band's intercept and its coefficients per kg, per cm and per year."""
        require_choice("unit", unit, UNITS)
        table = self._bands.copy()
        table[["intercept", "weight_kg", "height_cm", "age_years"]] /= UNITS[unit]
        return table

    def predict(
        self,
        *,
        sex: Any,
        age_years: Any,
        weight_kg: Any,
        height_cm: Any = None,
        unit: str,
        extrapolate: bool = False,
    ) -> Answer:
        """Return BMR in ``unit``, such as "MJ/day" or "kcal/day".

        Each input is one value or a column, and height is ignored by an equation that has no term
        for it. Ages that the equation was not made for are refused; with ``extrapolate`` they get
        the nearest band. A body so unlike those studied that its BMR is not positive is refused.
        """
        require_choice("unit", unit, UNITS)
        body = {"weight_kg": weight_kg}
        if self._bands["height_cm"].any():
            if height_cm is None:
                raise QueteletError(f"{self.name} uses height. Give height_cm.")
            body["height_cm"] = height_cm
        people = gather(sex=sex, age_years=age_years, **body)
        ages = people.ages()
        band = self._band(people, ages, extrapolate)

        def coefficient(name: str) -> Floats:
            return self._bands[name].to_numpy(dtype=np.float64).take(band)

        rate = coefficient("intercept") + coefficient("age_years") * ages
        for name in body:
            values, (low, high, word) = people.numbers(name), _PLAUSIBLE[name]
            outside = (values < low) | (values > high)
            people.refuse(outside, name, f"outside {low} to {high}", f"Give it in {word}.")
            rate += coefficient(name) * values
        remedy = f"{self.name} does not apply to those bodies; check them, or use another equation."
        people.refuse(rate <= 0, "The predicted BMR", "at or below zero", remedy)
        return people.answer(rate / UNITS[unit], f"BMR ({unit})")

    def _band(self, people: People, ages: Floats, extrapolate: bool) -> Integers:
        people.refuse(ages < 0, "age_years", "below zero", "Correct or exclude those rows.")
        band = np.zeros(len(ages), dtype=np.intp)
        starts, ends = self._bands[["age_from", "age_to"]].to_numpy().T
        for sex, chosen in by_sex(people.rows["sex"]).items():
            own = np.flatnonzero(self._bands["sex"] == sex)
            first, end = starts[own[0]], ends[own[-1]]
            if not extrapolate:
                span = f"{first:g} and over" if np.isinf(end) else f"{first:g} to {end - 1:g}"
                problem = f"outside the ages that {self.name} was made for, {span}"
                remedy = "Use another equation, or pass extrapolate=True."
                people.refuse(
                    chosen & ((ages < first) | (ages >= end)), "age_years", problem, remedy
                )
            band += chosen * (own[0] + sum(ages >= start for start in starts[own[1:]]))
        return band

    def _summary(self) -> tuple[str, pd.DataFrame]:
        table = self.table()
        table.index = pd.Index(
            f"{sex}, {start:g}+" if np.isinf(end) else f"{sex}, {start:g} to under {end:g}"
            for sex, start, end in table[["sex", "age_from", "age_to"]].to_numpy()
        )
        coefficients = table.iloc[:, 3:]
        return f"{self.name}, in MJ/day", coefficients.loc[:, coefficients.any()]
