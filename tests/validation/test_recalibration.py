import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special

import quetelet as q
from quetelet.validation import recalibrate
from support import reference


@pytest.fixture
def data():
    rows = reference("val_prob")[0]
    generator = np.random.default_rng(0)
    return rows.assign(
        group=generator.choice(list("abc"), len(rows)), age=generator.normal(60, 9, len(rows))
    )


def test_without_covariates_it_matches_r(data):
    expected = reference("val_prob")[1]
    shift = recalibrate("y ~ 1", data, risk="p", method="shift")
    assert shift.coef.tolist() == approx([expected["citl"]])
    assert shift.predict(data).sum() == approx(data["y"].sum())
    both = recalibrate("y ~ 1", data, risk="p")
    assert both.coef.to_dict() == approx(
        {"Intercept": expected["intercept"], "logit(p)": expected["slope"]}
    )
    assert both.std_error.tolist() == approx(expected["se"])
    assert "by shift and slope" in repr(both)


@pytest.mark.parametrize("method", ["shift", "shift_and_slope"])
def test_with_covariates_it_matches_statsmodels(data, method):
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    log_odds = special.logit(data["p"])
    parts = [np.ones(len(data)), data["group"] == "b", data["group"] == "c", data["age"]]
    matrix = np.column_stack(parts if method == "shift" else [*parts, log_odds])
    peer = GLM(data["y"], matrix, Binomial(), offset=log_odds * (method == "shift")).fit(tol=1e-12)
    fit = recalibrate("y ~ group + age", data, risk="p", method=method)
    assert fit.coef.tolist() == approx(peer.params.tolist())
    assert fit.std_error.tolist() == approx(peer.bse.tolist())
    assert fit.log_likelihood == approx(peer.llf)
    assert fit.predict(data.drop(columns="y")).tolist() == approx(peer.fittedvalues.tolist())


def test_units_and_row_order_do_not_matter(data):
    moved = data.assign(age=data["age"] * 1e-6 + 1).iloc[::-1].set_axis([0] * len(data))
    risks = [recalibrate("y ~ age", rows, risk="p").predict(rows) for rows in (data, moved)]
    assert risks[0].tolist() == approx(risks[1].tolist()[::-1])
    assert risks[1].index.equals(moved.index)


@pytest.mark.parametrize("empty", ["a", "c"])
def test_a_group_without_events_is_named(data, empty):
    data.loc[data["group"] == empty, "y"] = 0
    with pytest.raises(q.QueteletError, match=r"separated by (group\[T.b\], )?group\[T.c\]:"):
        recalibrate("y ~ group + age", data, risk="p")


def test_bad_input_is_named(data):
    for formula, rows, options, message in [
        ("y ~ 1", data, {"risk": data["p"]}, "name of one column"),
        ("y ~ 1", data, {"risk": "q"}, "no column 'q'"),
        ("y ~ 1", data, {"risk": "p", "method": "scale"}, "shift, shift_and_slope"),
        ("y ~ 1", data.assign(p=0.2), {"risk": "p"}, "constant"),
        ("y ~ 1", data.assign(p=data["p"].round(1)), {"risk": "p"}, "exactly 0 or 1"),
        ("y ~ 1", data.assign(y=0), {"risk": "p"}, "0 events"),
        ("group ~ 1", data, {"risk": "p"}, "never guessed"),
    ]:
        with pytest.raises(q.QueteletError, match=message):
            recalibrate(formula, rows, **options)
    with pytest.raises(q.QueteletError, match="did not see"):
        recalibrate("y ~ group", data, risk="p").predict(pd.DataFrame({"group": ["z"], "p": [0.1]}))
