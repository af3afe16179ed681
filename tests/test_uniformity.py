"""What book/reference/library.md promises of every fitted model."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import quetelet as q

GENERATOR = np.random.default_rng(0)
DATA = pd.DataFrame({"x": GENERATOR.normal(size=400), "age": GENERATOR.uniform(1, 80, 400)})
DATA["y"] = (30 + 3 * DATA["x"] + np.log(DATA["age"])) * GENERATOR.lognormal(0, 0.1, 400)
DATA["grade"] = np.digitize(DATA["y"], [30, 35])
DATA["risk"] = GENERATOR.uniform(0.2, 0.8, 400)
DATA["event"] = GENERATOR.random(400) < DATA["risk"]
GAPPY = DATA.assign(x=DATA["x"].mask(DATA.index == 1)).rename(index="row {}".format)

ONE_NUMBER = {
    "lognormal": lambda data: q.lognormal_regression("y ~ x", data),
    "lasso": lambda data: q.lasso_bic("y ~ x", data),
    "fractional": lambda data: q.fractional_polynomial("y ~ x", data, x="age"),
    "seamless": lambda data: q.growth.seamless("y ~ x", data, age="age"),
    "recalibration": lambda data: q.validation.recalibrate("event ~ x", data, risk="risk"),
}
REGRESSIONS = ONE_NUMBER | {
    "continuous": lambda data: q.continuous_logistic("y ~ x", data),
    "ordinal": lambda data: q.ordinal_logistic("grade ~ x", data),
}


@pytest.mark.parametrize("name", REGRESSIONS)
def test_every_regression_has_the_same_parts(name):
    with pytest.warns(q.RowsDroppedWarning) as caught:
        fit = REGRESSIONS[name](GAPPY)
    assert (len(caught), fit.rows_used, fit.rows_dropped) == (1, 399, 1)
    table = fit.table()
    assert list(table) == ["estimate", "std_error", "lower", "upper", "p_value"]
    pd.testing.assert_series_equal(table["estimate"], fit.coef)
    np.testing.assert_allclose(np.diag(fit.covariance), fit.std_error**2)
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.rows_used = 0


@pytest.mark.parametrize("name", ONE_NUMBER)
def test_predict_gives_a_number_for_each_complete_row(name):
    fit = ONE_NUMBER[name](DATA)
    with pytest.warns(q.RowsDroppedWarning) as caught:
        predicted = fit.predict(GAPPY[:3])
    assert len(caught) == 1 and isinstance(predicted, pd.Series)
    assert list(predicted.index) == ["row 0", "row 2"]
    np.testing.assert_allclose(predicted, fit.predict(DATA)[[0, 2]])


def test_every_test_has_a_statistic_a_p_value_and_a_table():
    small, large = (q.continuous_logistic(f"y ~ {terms}", DATA) for terms in ("x", "x + age"))
    scored = DATA["event"], DATA["risk"]
    for test in (
        large.likelihood_ratio(small),
        q.calibration_belt(*scored),
        q.validation.hosmer_lemeshow(*scored),
    ):
        (row,) = test.table().itertuples()
        assert (row.statistic, row.p_value) == (test.statistic, test.p_value)
