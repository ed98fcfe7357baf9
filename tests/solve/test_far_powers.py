"""Ridge on plain powers of values far from 0, which float64 cannot tell apart."""

import itertools

import exact
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk.data import far_columns
from ridgewalk.errors import InputError

rng = np.random.default_rng(0)
YEAR = np.arange(1980.0, 2021)
NOISE, OTHER = rng.normal(size=(2, 41))
Y = np.sin(YEAR / 4) + 0.1 * NOISE
FLAG, RARE = 1.0 * (OTHER > 0), 1.0 * (np.arange(41) % 10 == 4)
COLUMNS = {
    "years": (YEAR[:, None], 10),
    "seconds": (1.7e9 + 600 * YEAR[:, None], 5),
    "milliseconds": (1.7e12 + 7 * YEAR[:, None], 3),
    "fewer values than powers": (YEAR[:, None] // 6 * 6, 9),
    "years and another": (np.c_[YEAR, OTHER], 6),
    "two far columns": (np.c_[YEAR, 5e4 + OTHER], 4),
    "a constant beside them": (np.c_[YEAR, 0 * YEAR + 3], 6),
    "two near columns": (np.c_[YEAR, 1 + OTHER, NOISE**2], 6),
    "an indicator": (np.c_[YEAR, FLAG], 8),
    "a rare indicator": (np.c_[RARE, YEAR], 7),
    "an indicator of 1 and 2": (np.c_[YEAR, FLAG + 1], 8),
    "both indicators": (np.c_[YEAR, FLAG, 1 - FLAG], 5),
    "year and age": (np.c_[YEAR, 2021 - YEAR], 6),
    "more terms than rows": (np.c_[YEAR, OTHER], 8),
}


@pytest.fixture(autouse=True)
def _more_digits():
    with exact.mp.workdps(260):
        yield


def powers(X, degree):
    X, columns = exact.lift(X), range(X.shape[1])
    each = (itertools.combinations_with_replacement(columns, k + 1) for k in range(degree))
    return np.column_stack([X[:, list(term)].prod(axis=1) for term in itertools.chain(*each)])


@pytest.mark.parametrize(("alpha", "standardize"), [(1, False), (1e-9, False), (1e-25, True)])
@pytest.mark.parametrize("name", COLUMNS)
def test_the_fit_is_the_exact_one_from_rows_a_summary_and_a_path(name, alpha, standardize):
    X, degree = COLUMNS[name]
    Z = powers(X, degree)
    coef, intercept, fitted = exact.fit(Z, Y, alpha, standardize=standardize)
    size = exact.spreads(*exact.features(Z)).astype(float) if standardize else 1
    problem = rw.Problem(X, Y, alpha, standardize=standardize, degree=degree)
    summary = rw.summarize(X[:17], Y[:17], degree=degree) + rw.summarize(
        X[17:], Y[17:], None, degree
    )
    merged = rw.Problem.from_summary(summary, alpha, standardize=standardize)
    path = rw.path(problem, [alpha, 1e5])
    for solution in problem.solve(), merged.solve():
        assert_allclose(solution.predict(X), fitted, 0, 1e-9)
        assert solution.intercept == pytest.approx(intercept, rel=1e-8)
        kept = np.abs(coef) > 1e-150
        assert solution.digits <= max(exact.digits(solution.coef[kept], coef[kept]), 0)
    for found in problem.solve().coef, merged.solve().coef, path.coef[0]:
        assert_allclose(found * size, coef * size, 0, 1e-8 * np.abs(coef * size).max())
    assert path.intercept[0] == pytest.approx(intercept, rel=1e-8)


@pytest.mark.parametrize("degree", [6, 8, 10, 15])
def test_even_the_least_coefficient_is_right(degree):
    coef = exact.fit(YEAR, Y, 1, degree=degree)[0]
    assert_allclose(rw.Ridge(1, degree=degree).fit(YEAR[:, None], Y).coef_, coef, 1e-13)
    assert_allclose(rw.path(rw.Problem(YEAR, Y, degree=degree), [1]).coef[0], coef, 1e-8)


@pytest.mark.parametrize(("alpha", "standardize"), [(1, False), (1e-25, True)])
@pytest.mark.parametrize("name", ["years", "fewer values than powers", "an indicator"])
def test_the_posterior_is_the_exact_one(name, alpha, standardize):
    X, degree = COLUMNS[name]
    Z, w = exact.features(powers(X, degree))
    scales = exact.spreads(Z, w) if standardize else 0 * Z[0] + 1
    A = np.column_stack([w, Z])
    hessian = A.T @ A + np.diag(np.append(0, alpha * scales**2))
    P = np.array((exact.mp.matrix(hessian.tolist()) ** -1).tolist())
    found = rw.infer(rw.Problem(X, Y, alpha, standardize=standardize, degree=degree))
    assert_allclose(found.standard_errors, found.sigma * P.diagonal().astype(float) ** 0.5, 1e-6)
    leverage = (A @ P * A).sum(axis=1).astype(float)
    assert_allclose(np.sum(found.covariance.whiten(X) ** 2, axis=1), leverage, 1e-6)
    assert found.df == pytest.approx(leverage.sum() - 1, rel=1e-8)


@pytest.mark.parametrize("cv", [None, 5])
def test_a_tables_own_choice_of_alpha_follows_the_curve(cv, tmp_path):
    table = pd.DataFrame({"year": YEAR, "y": np.sin(YEAR / 2) + 0.1 * NOISE})
    model = rw.fit(table, target="y", degree=10, cv=cv)
    model.save(tmp_path / "model.json")
    fitted = exact.fit(YEAR, table.y, model.alpha, degree=10, standardize=True)[2]
    assert_allclose(rw.load(tmp_path / "model.json").predict(table), fitted, 0, 1e-9)
    assert np.std(fitted - table.y) < 0.2


def test_the_choice_of_an_estimator_is_the_least_error_of_exact_refits():
    model = rw.RidgeCV(degree=10).fit(YEAR[:, None], Y)
    alphas = model.alpha_ * np.array([1, 1e-3, 0.1, 10, 1e3])
    errors = exact.held_out_mse(exact.features(YEAR, 10)[0], Y, alphas)
    assert -model.best_score_ == pytest.approx(errors[0], rel=1e-7)
    assert errors.argmin() == 0


@pytest.mark.parametrize("seed", range(8))
def test_digits_allow_for_the_rounding_of_dependent_powers(seed):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(3, 2)) * [0.05, 1e-3] + [5, -9])[np.arange(12) % 3]
    solution = rw.Problem(X, Y[:12], 1e-20, standardize=True, degree=3).solve()
    coef = exact.fit(powers(X, 3), Y[:12], 1e-20, standardize=True)[0]
    assert solution.digits <= exact.digits(solution.coef, coef)


def test_alphas_may_span_more_than_float64_can_divide():
    seconds = 1.7e9 + 2000 * (YEAR[:, None] - 1980)
    assert rw.RidgeCV(degree=12).fit(seconds, Y).score(seconds, Y) > 0.95


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("name", ["two far columns", "an indicator", "a rare indicator"])
def test_folds_give_the_error_of_refits(name, standardize):
    X, degree = COLUMNS[name]
    splits = [(np.flatnonzero(np.arange(41) % 3 != k), np.arange(k, 41, 3)) for k in range(3)]
    alphas, problem = [1e-30, 1e-12], rw.Problem(X, Y, standardize=standardize, degree=degree)
    truth = exact.held_out_mse(powers(X, degree), Y, alphas, None, splits, standardize=standardize)
    with rw.errors.quietly():
        assert_allclose(rw.cross_validate(problem, alphas, splits).mse, truth, 1e-7)


def test_a_value_that_no_row_had_is_predicted_by_the_exact_polynomial():
    X, degree = COLUMNS["fewer values than powers"]
    Z, new = powers(X, degree), np.array([[1983.0], [2017.0]])
    mean, y = Z.sum(axis=0) / len(Z), exact.lift(Y)
    hessian = exact.mp.matrix(((Z - mean).T @ (Z - mean) + np.eye(degree)).tolist())
    coef = np.array(list(exact.mp.lu_solve(hessian, ((Z - mean).T @ y).tolist())))
    expected = ((powers(new, degree) - mean) @ coef + y.sum() / len(y)).astype(float)
    assert_allclose(rw.Ridge(1, degree=degree).fit(X, Y).predict(new), expected, 1e-9)


def curve(seed, rows=200, period=4):
    rng = np.random.default_rng(seed)
    year, group = rng.uniform(1950, 2020, rows), rng.integers(0, 4, rows)
    y = np.sin(year / period) + 0.1 * rng.normal(size=rows)
    return pd.DataFrame({"year": year, "group": [f"g{k}" for k in group], "y": y})


def test_powers_by_group_are_the_exact_fit():
    table = curve(0, 80, 9)
    model = rw.fit(table, formula="y ~ poly(year, 6) * group", alpha=1e-22)
    P, G = powers(table[["year"]].to_numpy(), 6), 1.0 * pd.get_dummies(table.group).to_numpy()
    Z = np.column_stack([P, exact.lift(G), *(P * g[:, None] for g in G.T)])
    assert_allclose(
        model.predict(table), exact.fit(Z, table.y, 1e-22, standardize=True)[2], 0, 1e-8
    )


@pytest.mark.parametrize("options", [{"alpha": 0}, {"alpha": 1e-20}, {"bands": False}, {}])
def test_a_crossed_effect_is_measured_from_its_mean_over_the_rows(options):
    table = curve(1, period=9)
    effect = rw.fit(table, formula="y ~ poly(year, 6) * group", **options).effects("year")["year"]
    assert np.interp(table.year, effect.x, effect.value).mean() == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("standardize", [False, True])
def test_bands_of_powers_do_not_depend_on_the_zero(standardize):
    table, model = curve(0), rw.RidgeCV(degree=10, bands=[0] * 5 + [1] * 5, standardize=standardize)
    X = table[["year"]].to_numpy()
    near = model.fit(X - 1985, table.y).predict(X - 1985)
    assert np.std(near - table.y) < 0.15
    assert_allclose(model.fit(X, table.y).predict(X), near, 0, 1e-5)


def test_bands_of_powers_list_the_plain_coefficients():
    X = np.c_[OTHER + 3, NOISE - 1]
    model = rw.RidgeCV(degree=2, bands=[0, 0, 1, 1, 1]).fit(X, np.c_[Y + X[:, 0] ** 2, X.prod(1)])
    assert_allclose(powers(X, 2).astype(float) @ model.coef_.T + model.intercept_, model.predict(X))


def test_validation_takes_over_where_the_evidence_misses_the_curve():
    tables = [curve(seed, 41) for seed in range(5)]
    assert max(np.std(rw.fit(table, "y", degree=10).residuals) for table in tables) < 0.3


def test_a_far_cell_does_not_hand_the_choice_to_such_evidence():
    table = curve(0, period=6).drop(columns="group").assign(z=np.arange(200.0) % 2)
    table.loc[0, "z"] = 40
    assert np.std(rw.fit(table, formula="y ~ poly(year, 9) + z").residuals) < 0.2


def test_a_tuned_fit_has_about_the_intervals_of_its_alpha():
    table = curve(0).drop(columns="group")
    tuned = rw.fit(table, "y", degree=10)
    given = rw.fit(table, "y", degree=10, alpha=tuned.alpha)
    widths = [np.diff(model.mean_interval(table), axis=0) for model in (tuned, given)]
    assert np.median(widths[0] / widths[1]) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("standardize", [False, True])
def test_the_default_map_reaches_the_alphas_that_fit(standardize):
    table = curve(0)
    found = rw.degree_map(rw.Problem(table.year, table.y, standardize=standardize))
    assert found.validation.min() < 0.03 < 0.4 < found.validation[:, -1].min()
    assert len(found.alphas) <= 20


def test_too_many_far_powers_are_refused_and_the_advice_helps():
    X, y = exact.sample(500, 4)
    with pytest.raises(InputError, match=r"powers of 'x0', .* Subtract a typical value"):
        rw.Ridge(1, degree=7).fit(X + 2000, y)
    assert rw.Ridge(1, degree=7).fit(X - X.mean(axis=0), y).solution_.digits > 6


def test_a_search_for_the_degree_stops_at_that_limit(monkeypatch):
    monkeypatch.setattr(far_columns, "MAX_TERMS", 7)
    assert rw.fit(curve(0).drop(columns="group"), "y", degree="auto").record.degree <= 7


def test_dependent_columns_in_large_units_keep_their_intervals():
    X = 1e6 * np.c_[YEAR, OTHER, YEAR + OTHER]
    found, plain = rw.infer(rw.Problem(X, Y, 1)), rw.infer(rw.Problem(X[:, :2], Y))
    assert_allclose(found.prediction_interval(X), plain.prediction_interval(X[:, :2]), 1e-5)


def test_the_prior_of_dependent_columns_is_kept_beside_one_in_tiny_units():
    X = np.c_[1e12 * FLAG, 1e12 * YEAR, 1e12 * (FLAG + YEAR), 1e-6 * OTHER]
    found = rw.infer(rw.Problem(X, Y, 1))
    assert_allclose(found.standard_errors[1:4], found.sigma / 3**0.5, 1e-2)


@pytest.mark.parametrize("options", [{"degree": 3}, {"degree": 5, "alpha": 1e-6}])
def test_a_gap_in_the_year_adds_what_the_year_explains(options):
    table = curve(0, period=12).drop(columns="group").assign(flag=np.arange(200.0) % 2)
    model = rw.fit(table, "y", **options)
    with rw.errors.quietly():
        lower, upper = model.prediction_interval(table.assign(year=np.nan))
    missed = np.sqrt(np.mean(((lower + upper) / 2 - table.y) ** 2))
    assert_allclose(upper - lower, 2 * 1.97 * missed, 0.1)


@pytest.mark.parametrize("options", [{"alpha": 1}, {"bands": False}, {}])
def test_a_new_level_adds_what_the_levels_differ_by(options):
    table = curve(2, period=9)
    table["y"] += table.group.isin(["g0", "g1"])
    models = [rw.fit(table, formula=f"y ~ poly(year, 6) {op} group", **options) for op in "*+"]
    with rw.errors.quietly():
        crossed, added = (m.prediction_interval(table.assign(group="new")) for m in models)
    assert np.median(np.diff(crossed, axis=0) / np.diff(added, axis=0)) == pytest.approx(1, 0.25)


def test_a_band_of_powers_in_huge_units_is_not_switched_off():
    table = curve(0, 100, 14)
    X = 3e7 * (table[["year"]].to_numpy() - 1970)
    scores = [
        rw.RidgeCV(degree=4, bands=bands).fit(X, table.y).score(X, table.y)
        for bands in (None, [0, 1, 1, 1])
    ]
    assert scores[1] == pytest.approx(scores[0], abs=0.02)


def test_more_terms_than_rows_leave_the_leverages_adding_up():
    X = np.c_[1.7e9 + 3e5 * NOISE, YEAR, 1.7e9 + 1e7 * OTHER][:25]
    found = rw.infer(rw.Problem(X, Y[:25], 1000, degree=6))
    assert np.sum(found.covariance.whiten(X) ** 2) == pytest.approx(found.df + 1, rel=1e-6)


def posterior(X, new, degree):
    """At alpha 1: the exact fit at the new rows, and its variance there over σ²."""
    A, N = (np.insert(powers(each, degree), 0, 1, axis=1) for each in (X, new))
    hessian = A.T @ A + np.diag([0] + [1] * (A.shape[1] - 1))
    P = np.array((exact.mp.matrix(hessian.tolist()) ** -1).tolist())
    return (N @ (P @ (A.T @ exact.lift(Y)))).astype(float), (N @ P * N).sum(axis=1).astype(float)


@pytest.mark.parametrize("name", ["an indicator", "an indicator of 1 and 2", "year and age"])
def test_a_row_that_breaks_a_relation_gets_the_exact_polynomial(name):
    X, degree = COLUMNS[name]
    new = np.vstack([X[:3] + np.array([0, step]) for step in (0, 0.5, 1e-4)])
    fitted, variance = posterior(X, new, degree)
    found = rw.infer(rw.Problem(X, Y, 1, degree=degree))
    assert_allclose(found.problem.solve().predict(new), fitted, 1e-6)
    assert_allclose(np.sum(found.covariance.whiten(new) ** 2, axis=1), variance, 1e-5)
    both = rw.Ridge([1, 0, 1], degree=degree).fit(X, np.c_[Y, Y, -Y]).predict(new)
    assert_allclose(both[:, [0, 2]], np.c_[fitted, -fitted], 1e-6)


def test_a_saved_model_keeps_what_is_summed_apart(tmp_path):
    X = COLUMNS["year and age"][0]
    new, options = (
        np.vstack([X[1:3], X[1:3] + np.array([0, 0.5])]),
        {"standardize": False, "alpha": 1},
    )
    rw.fit({"t": YEAR, "k": X[:, 1], "y": Y}, "y", degree=6, **options).save(tmp_path / "m.json")
    model, rows = rw.load(tmp_path / "m.json"), {"t": new[:, 0], "k": new[:, 1]}
    fitted, variance = posterior(X, new, 6)
    assert model.record.departure
    assert_allclose(model.predict(rows), fitted, 1e-6)
    halves = np.diff(model.mean_interval(rows), axis=0)[0]
    assert_allclose(halves / halves[0], np.sqrt(variance / variance[0]), 1e-5)


@pytest.mark.parametrize("absorb", [None, "firm"])
def test_levels_take_back_what_is_constant_within_them(absorb):
    rng = np.random.default_rng(0)
    firm, year = rng.integers(0, 150, 900), rng.integers(1950, 2020, 900)
    y = np.sin(year / 9) + firm % 3 + 0.1 * rng.normal(size=900)
    table = {"firm": [f"f{k}" for k in firm], "t": year, "age": year - 1700 - firm, "y": y}
    table["k"] = rng.integers(0, 3, 900)
    model = rw.fit(table, "y", degree=6, absorb=absorb, standardize=False, alpha=1)
    assert np.std(model.predict(table) - y) < 0.2
    assert np.max(np.diff(model.prediction_interval(table), axis=0)) < 2


@pytest.mark.parametrize("offset", [0, 1])
def test_a_vast_doubt_about_summed_columns_does_not_spill_into_their_rows(offset):
    A = 1e12 * np.c_[YEAR % 7, YEAR % 11]
    X = np.c_[A, A.sum(axis=1) + 1e12 * offset]
    found, plain = rw.infer(rw.Problem(X, Y, 1e-6)), rw.infer(rw.Problem(A, Y))
    assert_allclose(found.prediction_interval(X), plain.prediction_interval(A), 1e-5)
    prior = found.sigma * 1000 / 3**0.5
    intercept = 1e12 * prior if offset else plain.standard_errors[0]
    assert_allclose(found.standard_errors, [intercept, prior, prior, prior], 1e-5)


@pytest.mark.parametrize("name", COLUMNS)
def test_least_squares_is_the_limit_of_ridge(name):
    X, degree = COLUMNS[name]
    with exact.mp.workdps(400):
        coef, intercept, fitted = exact.fit(powers(X, degree), Y, 1e-130)
    problem = rw.Problem(X, Y, degree=degree)
    solution = problem.solve()
    assert_allclose(solution.predict(X), fitted, 0, 1e-9)
    for found in solution.coef, rw.path(problem, [0, 1]).coef[0]:
        assert_allclose(found, coef, 0, 1e-7 * np.abs(coef).max())
    assert solution.intercept == pytest.approx(intercept, rel=1e-7)


@pytest.mark.parametrize("shift", [0, 1])
def test_least_squares_has_errors_for_what_dependent_powers_determine(shift):
    X = np.c_[YEAR, FLAG + shift]
    found = rw.infer(rw.Problem(X, Y, degree=6))
    own = rw.fit({"t": YEAR, "g": X[:, 1], "y": Y}, "y", degree=6, alpha=0)
    assert found.sigma == pytest.approx(own.record.figures.sigma, rel=1e-9)
    intervals = own.prediction_interval({"t": YEAR, "g": X[:, 1]})
    assert_allclose(found.prediction_interval(X), intervals, 1e-7)
    errors = dict(zip(found.names, found.standard_errors, strict=True))
    terms = {term.name: term.standard_error for term in (own.record.intercept, *own.record.terms)}
    assert errors["x0^6"] == pytest.approx(terms["t^6"], rel=1e-7)
    assert np.isnan(errors["x1^2"])
    expected = np.nan if shift else terms["intercept"]
    assert errors["intercept"] == pytest.approx(expected, rel=1e-7, nan_ok=True)


@pytest.mark.parametrize("cv", ["loo", 3])
def test_least_squares_on_dependent_powers_is_validated_as_by_refits(cv):
    X, degree = COLUMNS["an indicator"][0], 6
    splits = [(np.flatnonzero(np.arange(41) % 3 != k), np.arange(k, 41, 3)) for k in range(3)]
    splits = None if cv == "loo" else splits
    truth = exact.held_out_mse(powers(X, degree), Y, [1e-130], None, splits)
    found = rw.cross_validate(rw.Problem(X, Y, degree=degree), [0], splits or "loo")
    assert_allclose(found.mse, truth, 1e-7)


def test_more_terms_than_rows_are_not_warned_of_where_the_fit_is_exact():
    X, y = np.c_[YEAR + NOISE, 1.7e9 + 1e7 * OTHER][:25], Y[:25]
    with exact.mp.workdps(400):
        coef = exact.fit(powers(X, 8), y, 0.1)[0]
    solution = rw.Problem(X, y, 0.1, degree=8).solve()
    assert not solution.notes
    assert_allclose(solution.coef, coef, 0, 1e-12 * np.abs(coef).max())


@pytest.mark.parametrize("seed", range(6))
def test_the_rows_show_how_well_dependent_powers_share_their_effect(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(48, 0.5, 25).round(2), rng.choice([-1, 1], 25), rng.normal(size=25)]
    X[:, 2] = 1.7e9 + 1e7 * X[:, 2]
    coef = exact.fit(powers(X, 4), Y[:25], 1e-7, standardize=True)[0]
    solution = rw.Problem(X, Y[:25], 1e-7, standardize=True, degree=4).solve()
    assert not solution.notes
    kept = np.abs(coef) > 1e-150
    assert 3 < solution.digits <= exact.digits(solution.coef[kept], coef[kept])
