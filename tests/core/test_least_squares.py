import numpy as np
import pytest
import statsmodels.api as sm

from quetelet.core.basis import orthogonal_basis
from quetelet.core.least_squares import least_squares, normal_log_likelihood, project

RNG = np.random.default_rng(0)
MATRIX = np.column_stack([np.ones(60), RNG.normal(size=(60, 2))])
OUTCOMES = MATRIX @ [1, 2, -3] + RNG.normal(size=(4, 60))
BASIS = orthogonal_basis(MATRIX, "abc")


def test_one_fit_matches_statsmodels():
    ours, peer = least_squares(BASIS, OUTCOMES[0]), sm.OLS(OUTCOMES[0], MATRIX).fit()
    np.testing.assert_allclose(ours.coef, peer.params)
    np.testing.assert_allclose(ours.covariance, peer.cov_params())
    np.testing.assert_allclose(ours.leverage, peer.get_influence().hat_matrix_diag)
    np.testing.assert_allclose(ours.std_errors(MATRIX), peer.get_prediction().se_mean)
    assert (ours.sigma**2, ours.log_likelihood) == pytest.approx((peer.scale, peer.llf))


def test_a_stack_gives_each_outcome_its_own_fit():
    estimates, residuals = project(BASIS.matrix, OUTCOMES)
    peers = [sm.OLS(outcome, MATRIX).fit() for outcome in OUTCOMES]
    np.testing.assert_allclose(BASIS.coefficients(estimates), [peer.params for peer in peers])
    likelihoods = normal_log_likelihood((residuals**2).sum(axis=1), 60)
    np.testing.assert_allclose(likelihoods, [peer.llf for peer in peers])


def test_a_predictor_far_from_zero_keeps_its_slope():
    moved = orthogonal_basis(MATRIX + np.array([0, 1e8, 0]), "abc")
    slopes = [least_squares(basis, OUTCOMES[0]).coef[1:] for basis in (moved, BASIS)]
    np.testing.assert_allclose(*slopes, rtol=1e-6)


def test_an_exact_fit_has_a_finite_likelihood():
    fit = least_squares(BASIS, np.zeros(60))
    assert fit.sigma == 0
    assert 0 < fit.log_likelihood < np.inf
