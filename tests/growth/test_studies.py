import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import quetelet as q
from quetelet.growth import adjust_for_studies, funnel, random_study_effects, seamless
from support import reference


def pooled(studies=20, size=25, study_sd=5.0, seed=0):
    rng = np.random.default_rng(seed)
    study = np.repeat(np.arange(studies), size)
    data = pd.DataFrame({"study": study, "closed": study % 2, "w": rng.normal(size=len(study))})
    data["age"] = np.append(rng.uniform(20, 60, len(study) - 2), [20, 60])
    data["percent"] = data.eval("180 - 0.3 * age + 6 * w + 2 * closed")
    data["percent"] += rng.normal(0, study_sd, studies)[study] + rng.normal(0, 8, len(study))
    return data.assign(y=np.exp(data["percent"] / 100))


def fitted(data, formula="y ~ w + closed", **options):
    return seamless(formula, data, age="age", study="study", **{"terms": ["age"]} | options)


DATA = pooled().sample(400, random_state=0)
FIT = fitted(DATA)
PLAIN = smf.ols("percent ~ w + closed + age", DATA).fit()


def test_the_funnel_by_hand():
    groups = (PLAIN.resid / PLAIN.scale**0.5).groupby(DATA["study"])
    table = funnel(FIT)
    np.testing.assert_allclose(table["mean_residual"], groups.mean())
    assert table["outlying"].tolist() == (groups.mean().abs() > 3 / groups.size() ** 0.5).tolist()
    assert 0 < table["outlying"].sum() < funnel(FIT, limit=1)["outlying"].sum()


def test_adjusting_all_studies_matches_statsmodels_and_says_what_is_lost():
    ours, peer = adjust_for_studies(FIT), smf.ols("percent ~ w + age + C(study, Sum)", DATA).fit()
    np.testing.assert_allclose(ours.coef[["w", "age"]], peer.params[["w", "age"]])
    np.testing.assert_allclose(ours.std_error[["w", "age"]], peer.bse[["w", "age"]])
    effects = ours.study_effects()["estimate"]
    np.testing.assert_allclose(effects.iloc[:-1], peer.params.filter(like="study"))
    np.testing.assert_allclose(
        ours.study_effects()["p_value"].iloc[:-1], peer.pvalues.filter(like="study")
    )
    np.testing.assert_allclose(ours.diagnostics()["leverage"], peer.get_influence().hat_matrix_diag)
    assert ours.log_likelihood == pytest.approx(peer.llf)
    statistic, p_value, gained = peer.compare_f_test(PLAIN)
    assert (ours.f_statistic, ours.p_value) == pytest.approx((statistic, p_value), rel=1e-6, abs=0)
    assert ours.f_degrees_of_freedom == (gained, peer.df_resid) == (18, 378)
    assert ours.not_estimable == ("closed",)
    assert "closed is not estimable" in repr(ours)
    np.testing.assert_allclose(funnel(ours)["mean_residual"], 0, atol=1e-10)
    expected = peer.fittedvalues - DATA["study"].map(effects)
    np.testing.assert_allclose(100 * np.log(ours.predict(DATA)), expected)


def test_a_covariate_far_from_zero_gives_the_same_predictions():
    moved = DATA.assign(w=DATA["w"] + 1e9)
    found = adjust_for_studies(fitted(moved)).prediction_interval(moved)
    np.testing.assert_allclose(found, adjust_for_studies(FIT).prediction_interval(DATA), rtol=1e-5)


def test_adjusting_chosen_studies_keeps_technique():
    ours = adjust_for_studies(FIT, [7, 2])
    peer = smf.ols("percent ~ w + closed + age + I(study == 7) + I(study == 2)", DATA).fit()
    assert ours.coef["closed"] == pytest.approx(peer.params["closed"])
    np.testing.assert_allclose(ours.study_effects()["estimate"], peer.params.filter(like="study"))
    np.testing.assert_allclose(ours.study_effects()["std_error"], peer.bse.filter(like="study"))
    assert ours.f_statistic == pytest.approx(peer.compare_f_test(PLAIN)[0])
    assert (ours.not_estimable, ours.study_sd) == ((), 0)
    assert adjust_for_studies(FIT, range(1, 20, 2)).not_estimable == ("closed",)


def test_the_absolute_model_is_reweighted_with_its_study_effects():
    ours = adjust_for_studies(fitted(DATA, model="absolute"))
    peer = q.lognormal_regression("y ~ w + age + C(study)", DATA, method="wls")
    np.testing.assert_allclose(ours.table().loc["w"], peer.table().loc["w"], rtol=1e-6)
    assert ours.f_statistic == pytest.approx(adjust_for_studies(FIT).f_statistic, rel=0.1)


def test_balanced_studies_have_the_analysis_of_variance_answer():
    data = pooled()
    groups = data.groupby("study")["percent"]
    within, between = groups.var().mean(), groups.mean().var()
    fit = fitted(data, "y ~ 1", terms=[])
    mixed = random_study_effects(fit)
    for found in (mixed, adjust_for_studies(fit)):
        assert found.study_sd == pytest.approx((between - within / 25) ** 0.5, 1e-10)
        assert found.residual_cv == pytest.approx(within**0.5, 1e-10)
    assert mixed.std_error["Intercept"] == pytest.approx((between / 20) ** 0.5, 1e-10)
    assert mixed.degrees_of_freedom == 19


def test_random_effects_match_the_formula_interface_of_statsmodels():
    ours = random_study_effects(FIT)
    peer = smf.mixedlm("percent ~ w + closed + age", DATA, groups="study").fit()
    np.testing.assert_allclose(ours.coef.iloc[1:], peer.fe_params.iloc[1:], rtol=1e-4)
    np.testing.assert_allclose(ours.std_error.iloc[1:], peer.bse_fe.iloc[1:], rtol=0.01)
    predicted = [effect.iloc[0] for effect in peer.random_effects.values()]
    np.testing.assert_allclose(ours.study_effects()["estimate"], predicted, atol=0.005)
    absolute = random_study_effects(fitted(DATA.assign(y=DATA["y"] * 1e6), model="absolute"))
    assert 100 * absolute.study_sd / 1e6 / DATA["y"].mean() == pytest.approx(ours.study_sd, 0.1)


@pytest.mark.parametrize("case", ["proportional", "absolute", "no_spread"])
def test_random_effects_match_nlme(case):
    data, expected = reference("random_studies")
    expected, model = expected[case], "absolute" if case == "absolute" else "proportional"
    outcome = "flat" if case == "no_spread" else "y"
    ours = random_study_effects(fitted(data, f"{outcome} ~ w + closed", model=model))
    np.testing.assert_allclose(ours.coef, expected["coef"], rtol=1e-6)
    np.testing.assert_allclose(ours.std_error, expected["se"], rtol=1e-5)
    assert ours.residual_cv == pytest.approx(expected["sigma"], rel=1e-6)
    # nlme searches on the log scale, so it can only come near zero.
    assert ours.study_sd == pytest.approx(
        expected["study_sd"], rel=1e-5, abs=1e-3 * (outcome != "y")
    )
    np.testing.assert_allclose(ours.study_effects()["estimate"], expected["effects"], atol=1e-5)
    assert (ours.study_sd == 0) == (case == "no_spread")


def test_random_effects_solve_hendersons_equations():
    ours = random_study_effects(FIT)
    rows = np.column_stack([PLAIN.model.exog, np.eye(20)[DATA["study"]]])
    pull = np.diag([0] * 4 + [(ours.residual_cv / ours.study_sd) ** 2] * 20)
    inverse = np.linalg.inv(rows.T @ rows + pull)
    errors = ours.residual_cv * np.sqrt(np.diag(inverse))
    np.testing.assert_allclose(ours.study_effects()["std_error"], errors[4:])
    hat, found = rows @ inverse @ rows.T, ours.diagnostics()
    np.testing.assert_allclose(found["leverage"], np.diag(hat))
    np.testing.assert_allclose(100 * np.log(found["fitted"]), hat @ DATA["percent"])


@pytest.mark.parametrize("slope", [6, 12])
def test_the_higher_of_two_peaks_is_found(slope):
    # The slope between studies is zero, so the data must side with it or with the slope within.
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"study": np.repeat(np.arange(8), 6), "age": 30})
    within = np.tile(np.linspace(-0.25, 0.25, 6), 8)
    data["w"], percent = 10 * data["study"] + within, slope * within + rng.normal(size=48)
    ours = random_study_effects(fitted(data.assign(y=np.exp(percent / 100)), "y ~ w", terms=[]))

    matrix, same = np.c_[np.ones(48), data["w"]], np.kron(np.eye(8), np.ones((6, 6)))

    def deviance(ratio):
        weights = np.linalg.inv(np.eye(48) + ratio * same)
        gram = matrix.T @ weights @ matrix
        left = percent - matrix @ np.linalg.solve(gram, matrix.T @ weights @ percent)
        sizes = np.linalg.slogdet(gram)[1] - np.linalg.slogdet(weights)[1]
        return sizes + 46 * np.log(left @ weights @ left)

    profile = np.array([deviance(ratio) for ratio in [0, *np.geomspace(1e-3, 1e7, 200)]])
    assert (np.diff(np.sign(np.diff(profile)), prepend=-1) != 0).sum() >= 3
    assert deviance((ours.study_sd / ours.residual_cv) ** 2) <= profile.min() + 1e-9
    assert (ours.study_sd > 10) == (slope == 12)


def test_thousands_of_studies_need_no_column_each():
    data = pooled(3000, 3)
    assert random_study_effects(fitted(data)).study_sd == pytest.approx(5, abs=0.4)
    assert adjust_for_studies(fitted(data)).coef["w"] == pytest.approx(6, abs=0.3)
    with pytest.raises(q.QueteletError, match="up to 1,000 studies"):
        adjust_for_studies(fitted(data, model="absolute"))


def test_identical_studies_have_no_spread():
    data = pd.concat([pooled(1).assign(study=number) for number in range(6)], ignore_index=True)
    fit = fitted(data, "y ~ w")
    mixed = random_study_effects(fit)
    assert mixed.study_sd == 0
    assert not mixed.study_effects().any(axis=None)
    np.testing.assert_allclose(mixed.table()[["estimate"]], fit.table()[["estimate"]], rtol=1e-10)
    assert adjust_for_studies(fit).p_value == pytest.approx(1)


@pytest.mark.parametrize("refit", [adjust_for_studies, random_study_effects])
def test_intervals_cover_people_measured_in_new_studies(refit):
    fit, new = refit(fitted(pooled(150, 12, 8), "y ~ w")), pooled(5000, 1, 8, seed=1)
    interval = fit.prediction_interval(new, level=0.9)
    assert new["y"].between(interval["lower"], interval["upper"]).mean() == pytest.approx(0.9, 0.03)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: funnel(seamless("y ~ w", DATA, age="age")), "knows its studies"),
        (lambda: funnel(FIT, limit=0), "must be positive"),
        (lambda: adjust_for_studies(FIT, [99]), "no study 99"),
        (lambda: adjust_for_studies(FIT, []), "is empty"),
        (lambda: adjust_for_studies(adjust_for_studies(FIT)), "already has study effects"),
        (lambda: adjust_for_studies(fitted(DATA.assign(study="A"))), "need at least two"),
        (lambda: adjust_for_studies(fitted(pooled(2))), "nothing to adjust"),
        (lambda: adjust_for_studies(fitted(DATA.assign(age=DATA["study"]))), "too few ages"),
        (lambda: adjust_for_studies(fitted(pooled(40, 1), "y ~ 1", terms=[])), "Too few rows"),
        (lambda: adjust_for_studies(fitted(DATA.assign(y=DATA["study"] + 1))), "exactly"),
        (lambda: random_study_effects(fitted(DATA.assign(y=DATA["study"] + 1))), "exactly within"),
        (lambda: random_study_effects(fitted(pooled(3))), "Use more studies"),
        (lambda: random_study_effects(fitted(pooled(40, 1))), "Use more studies"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(q.QueteletError, match=message):
        call()


def test_the_simulated_database_has_its_stated_structure():
    database = q.datasets.simulate_bmr_database(seed=3)
    assert database.notna().all(axis=None)
    assert (database["age_years"] == 0).sum() == 93
    assert database["age_years"].between(0, 1, inclusive="neither").sum() == 89
    assert (database["exact_age_years"] - database["age_years"]).between(0, 1, "left").all()
    studies = database.groupby("study")
    assert studies.ngroups == 264
    assert (studies["closed"].nunique() == 1).all()
    assert studies.size()[["M001", "M002", "M003"]].tolist() == [589, 571, 130]
    rest = database.eval(
        "100 * log(bmr_mj / true_bmr_mj) - 4 * caucasian - closed - study_bias_percent"
    )
    assert (rest.mean(), rest.std()) == pytest.approx((0, 8.5), abs=0.25)

    young = database.query("23 < exact_age_years < 24")
    people = young[["sex", "age_years", "weight_kg", "height_cm"]]
    henry = q.datasets.bmr_equation("henry2005_wh").predict(**people, unit="MJ/day")
    np.testing.assert_allclose(young["true_bmr_mj"], henry, rtol=0.02)

    calm = q.datasets.simulate_bmr_database(seed=3, outliers=False)
    changed = database.loc[calm["bmr_mj"] != database["bmr_mj"], "study"]
    assert changed.unique().tolist() == ["M001", "M002", "M003", "M004"]


@pytest.mark.parametrize("studies", [["1"], [[1, 2]], [True, False]])
def test_labels_of_the_wrong_kind_are_shown_the_right_kind(studies):
    with pytest.raises(q.QueteletError, match="labels like 0,"):
        adjust_for_studies(FIT, studies)


@pytest.mark.parametrize("bad", [{"seed": -1}, {"closed_percent": 1e6}, {"study_sd_percent": -1}])
def test_impossible_simulations_are_refused(bad):
    with pytest.raises(q.QueteletError, match=next(iter(bad))):
        q.datasets.simulate_bmr_database(**{"seed": 1} | bad)
