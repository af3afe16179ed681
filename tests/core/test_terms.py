"""The looked-up model matrix against formulaic's own."""

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from hypothesis import given, settings
from hypothesis import strategies as st

from quetelet.core.formula import build_design

GENERATOR = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "y": GENERATOR.normal(size=300),
        "x": GENERATOR.normal(size=300),
        "waist (cm)": GENERATOR.normal(90, 9, size=300),
        "arm": GENERATOR.choice(["b", "a", "c"], 300),
        "size": pd.Categorical(GENERATOR.choice(["S", "L"], 300), ["S", "L"], ordered=True),
        "site": GENERATOR.integers(1, 15, 300),
        "ward": GENERATOR.integers(1, 13, 300),
    }
)
FACTORS = ["x", "`waist (cm)`", "C(arm, Treatment('b'))", "size", "C(site)"]
TERMS = st.lists(st.sampled_from(FACTORS), min_size=1, max_size=3, unique=True).map(":".join)


def assert_as_formulaic(right, data=DATA):
    design, expected = build_design(f"y ~ {right}", data), model_matrix(right, data)
    assert design.encoder.names == list(expected.columns)
    np.testing.assert_allclose(design.matrix, expected, rtol=1e-14)
    np.testing.assert_allclose(design.encoder.encode(data[7:9])[0], expected[7:9], rtol=1e-14)
    return design


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(TERMS, min_size=1, max_size=3), st.sampled_from(["1", "0"]))
def test_any_sum_of_products(terms, intercept):
    assert assert_as_formulaic(" + ".join([intercept, *terms])).encoder.plain


def test_more_combinations_than_a_category_code_can_hold():
    assert assert_as_formulaic("C(site):C(ward)").encoder.plain


@pytest.mark.parametrize("right", ["center(x)", "np.abs(x):size", "C(arm, contr.sum)", "2:x"])
def test_other_terms_are_left_to_formulaic(right):
    assert not assert_as_formulaic(right).encoder.plain


def test_one_formula_on_data_with_other_categories():
    for values in ([0, 1], [False, True], [0.0, 1.0], ["v", "u", "w"], ["u", "v"]):
        assert_as_formulaic("C(arm)", DATA.assign(arm=np.resize(values, 300)))
