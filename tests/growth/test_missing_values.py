"""Fitted models drop incomplete rows, and calculators leave a gap in the same place."""

import numpy as np
import pandas as pd
import pytest

import quetelet as q
from quetelet import growth

WEIGHT, HENRY = q.datasets.cdc_reference("weight_kg"), q.datasets.bmr_equation("henry2005_w")
CALCULATORS = {
    "z_score": lambda value, **person: WEIGHT.z_score(value, **person),
    "measurement": lambda value, **person: WEIGHT.measurement(value, **person),
    "equation": lambda value, **person: HENRY.predict(weight_kg=value, unit="W", **person),
    "energy": lambda value, **_: growth.convert_energy(value, unit="W", to="MJ/day"),
}
BABY = {"value": 3.0, "age_years": 0.1, "sex": "male"}
INPUTS = [(name, key) for name in CALCULATORS for key in BABY if name != "energy" or key == "value"]

RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"age": RNG.uniform(1, 60, 200), "w": RNG.normal(size=200)})
DATA = DATA.assign(y=RNG.lognormal(2, 0.1, 200), study=DATA.index % 10)
SEAMLESS = growth.seamless("y ~ w", DATA, age="age", terms=["age"], study="study")
PREDICTIONS = {
    "lms": q.lms("y ~ age", DATA).z_scores,
    "fractional": q.fractional_polynomial("y ~ w", DATA, x="age").predict,
    "seamless": SEAMLESS.predict,
    "interval": SEAMLESS.prediction_interval,
    "fixed": growth.adjust_for_studies(SEAMLESS).prediction_interval,
    "random": growth.random_study_effects(SEAMLESS).predict,
}


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
@pytest.mark.parametrize(("name", "key"), INPUTS)
def test_calculators_leave_a_gap_where_an_input_is_missing(name, key, gap):
    def answer(value):
        with pytest.warns(q.RowsDroppedWarning) as caught:
            found = CALCULATORS[name](**BABY | {key: value})
        assert len(caught) == 1
        return found

    expected = pd.Series([np.nan, CALCULATORS[name](**BABY)], ["b", "a"])
    some = answer(pd.Series([gap, BABY[key]], ["b", "a"]))
    pd.testing.assert_series_equal(some, expected, check_names=False)
    assert answer([gap, gap]).isna().tolist() == [True, True]
    assert np.isnan(answer(gap))


@pytest.mark.parametrize("name", CALCULATORS)
def test_calculators_give_nothing_for_nobody(name):
    assert CALCULATORS[name](**BABY | {"value": []}).empty


@pytest.mark.parametrize("name", PREDICTIONS)
def test_predictions_drop_incomplete_rows_and_keep_the_index(name):
    new = DATA[:4].set_axis([9, 9, 5, 2])
    gappy = new.assign(age=new["age"].mask([False, True, False, False]), study=np.nan)
    with pytest.warns(q.RowsDroppedWarning, match="Dropped 1 row of 4") as caught:
        found = PREDICTIONS[name](gappy)
    assert len(caught) == 1
    assert found.index.tolist() == [9, 5, 2]
    np.testing.assert_allclose(found, PREDICTIONS[name](new).iloc[[0, 2, 3]])
