import json

import exact
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from houses import design, houses
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso
from sklearn.model_selection import LeaveOneGroupOut

import ridgewalk as rw
from ridgewalk.errors import ConvergenceWarning, DivergenceError, NoveltyWarning

TABLE = houses()
X, Y = design(TABLE), TABLE["price"].to_numpy()


def coef(model):
    return list(model.coefficients.values())


@pytest.mark.parametrize(
    "kind", [lambda t: t, pl.from_pandas, pa.Table.from_pandas, lambda t: t.to_dict("list")]
)
def test_a_table_gives_tuned_standardised_ridge(kind):
    model = rw.fit(kind(TABLE), target="price", bands=False)
    slopes, intercept, fitted = exact.fit(X, Y, model.alpha, standardize=True)
    assert list(model.coefficients) == [
        "area",
        "age",
        "district[east]",
        "district[north]",
        "district[south]",
        "garden[true]",
    ]
    assert_allclose([*coef(model), model.intercept], [*slopes, intercept], rtol=1e-11)
    assert_allclose(model.predict(kind(TABLE[TABLE.columns[::-1]])), fitted, rtol=1e-12)


@pytest.mark.parametrize("solver", ["exact", "gd"])
def test_a_tuned_category_is_a_band_of_plain_indicators(solver):
    table = TABLE.assign(noise=np.resize(list("abcdefg"), 120))
    model, levels = rw.fit(table, "price", solver=solver), np.eye(7)[np.arange(120) % 7]
    bands = np.array([0, 0, 1, 1, 1, 0, *[2] * 7])
    scales = np.where(bands, 1, np.c_[X, levels].std(axis=0))
    peer = rw.RidgeCV(bands=bands).fit(np.c_[X, levels] / scales, Y)
    found = model.to_dict()["bands"]
    assert [band["column"] for band in found] == ["", "district", "noise"]
    assert_allclose([band["alpha"] for band in found], peer.alpha_, 1e-5)
    assert_allclose(coef(model), peer.coef_ / scales, 1e-5, 1e-5)
    assert f"{peer.alpha_[1]:.4g}" in model.summary()


def test_the_reported_errors_are_those_of_refits():
    found = rw.fit(TABLE[:25], "price", bands=False).to_dict()
    alphas = [found["alpha"], 0, found["alpha"] * 1.1, found["alpha"] / 1.1]
    errors = np.sqrt(exact.held_out_mse(X[:25], Y[:25], alphas, standardize=True))
    assert_allclose([found["cv_rmse"], found["ols_cv_rmse"]], errors[:2])
    assert errors.argmin() == 0


@pytest.mark.parametrize("by_folds", [False, True])
def test_the_nested_error_chooses_alpha_without_the_rows_it_scores(by_folds):
    table = TABLE.assign(batch=np.arange(120) % 4) if by_folds else TABLE[:10]
    options, total = {"group": "batch"} if by_folds else {}, 0
    labels, X, y = table.get("batch", np.arange(10)), design(table), table["price"].to_numpy()
    for train, test in LeaveOneGroupOut().split(X, y, labels):
        groups = np.array(labels)[train] if by_folds else None
        inner = rw.RidgeCV(cv=3 if by_folds else None, standardize=True).fit(
            X[train], y[train], groups=groups
        )
        total += np.sum((inner.predict(X[test]) - y[test]) ** 2)
    assert rw.fit(table, "price", bands=False, **options).to_dict()["nested_rmse"] == pytest.approx(
        np.sqrt(total / len(y))
    )


def test_intervals_of_levels_measure_the_level_and_not_the_prior():
    errors = rw.fit(TABLE, "price", alpha=1e-6).standard_errors
    peer = sm.OLS(Y, X).fit()
    # Ridge's limit measures each level against a mean of them, weighted by their variances.
    share = X[:, 2:5].var(axis=0) / X[:, 2:5].var(axis=0).sum()
    contrasts = np.c_[np.zeros((3, 2)), np.eye(3) - share, np.zeros(3)]
    assert_allclose(list(errors.values())[2:5], peer.t_test(contrasts).sd, rtol=1e-6)


def test_a_penalised_fit_does_not_depend_on_which_level_sorts_first():
    renamed = TABLE.replace({"east": "west"})
    assert_allclose(
        rw.fit(renamed, "price").predict(renamed), rw.fit(TABLE, "price").predict(TABLE)
    )


@pytest.mark.parametrize("errors", ["classical", "hc3", "cluster"])
def test_least_squares_has_a_reference_level_and_statsmodels_inference(errors):
    table = TABLE.assign(w=exact.weights(120), street=[f"s{k % 9}" for k in range(120)])
    model = rw.fit(table, "price", alpha=0, weights="w", group="street", errors=errors)
    kind = {"classical": "nonrobust", "hc3": "HC3", "cluster": "cluster"}[errors]
    peer = sm.WLS(Y, sm.add_constant(design(TABLE, reference=True)), table["w"].to_numpy())
    peer = peer.fit(
        cov_type=kind,
        cov_kwds={"groups": np.arange(120) % 9} if errors == "cluster" else None,
        use_t=True,
    )
    found = model.to_dict()
    assert "district[east]" not in model.coefficients
    ours = [
        [term[key] for term in found["terms"]] for key in ("coefficient", "standard_error", "p")
    ]
    assert_allclose(ours, [peer.params, peer.bse, peer.pvalues], rtol=1e-6)
    assert_allclose([found["aic"], found["f"]], [peer.aic, peer.fvalue])


def test_intervals_follow_the_weights_of_the_rows_predicted():
    table, exog = (
        TABLE.assign(w=1000 * exact.weights(120)),
        sm.add_constant(design(TABLE, reference=True)),
    )
    model, peer = rw.fit(table, "price", alpha=0, weights="w"), sm.WLS(Y, exog, table["w"]).fit()
    expected = peer.get_prediction(exog, weights=table["w"]).conf_int(obs=True)
    assert_allclose(model.prediction_interval(table), expected.T)
    with pytest.warns(NoveltyWarning, match="average weight"):
        average = model.prediction_interval(TABLE)
    assert_allclose(
        average, peer.get_prediction(exog, weights=table["w"].mean()).conf_int(obs=True).T
    )


def test_with_no_intercept_every_level_keeps_its_own_mean():
    model = rw.fit(TABLE, "price", features=["district"], alpha=0, fit_intercept=False)
    assert_allclose(coef(model), TABLE.groupby("district")["price"].mean())


def test_control_columns_are_not_shrunk():
    model = rw.fit(TABLE, "price", alpha=300, unpenalized=["District", "age"])
    expected = exact.fit(design(TABLE, reference=True), Y, 300, standardize=True, free=[1, 2, 3])[0]
    assert_allclose(coef(model), expected, rtol=1e-10)


def test_folds_in_time_only_look_back():
    order = np.random.default_rng(1).permutation(120)
    model = rw.fit(
        TABLE.assign(day=np.arange(120)).iloc[order],
        "price",
        time="day",
        cv=3,
        alpha=2,
        exclude="day",
    )
    splits = [(np.arange(stop), np.arange(stop, stop + 30)) for stop in (30, 60, 90)]
    assert model.to_dict()["cv_rmse"] ** 2 == pytest.approx(
        exact.held_out_mse(X, Y, [2], None, splits, standardize=True)[0]
    )


def test_other_ways_to_set_the_penalty():
    assert rw.fit(TABLE, "price", df=3.5).to_dict()["df"] == pytest.approx(3.5)
    for cv in ("gcv", "evidence", 5):
        assert rw.fit(TABLE, "price", cv=cv, bands=False).alpha == pytest.approx(
            rw.RidgeCV(cv=cv, standardize=True).fit(X, Y).alpha_
        )
    assert rw.fit(TABLE, "price", one_se=True).alpha > rw.fit(TABLE, "price").alpha
    lasso = rw.fit(TABLE, "price", l1=3)
    assert_allclose(
        coef(lasso) * X.std(axis=0), Lasso(3, tol=1e-14).fit(X / X.std(axis=0), Y).coef_, atol=1e-8
    )
    tuned = rw.fit("example:sparse", l1="auto", one_se=True)
    assert np.flatnonzero(np.abs(coef(tuned)) > 0.1).tolist() == [0, 1, 6]


@pytest.mark.parametrize("alpha", [None, 0])
@pytest.mark.parametrize("coefficients", [(1, 2), (2, -1, 5), (0, 1, 0, 0, 3)])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_the_degree_can_be_chosen(alpha, coefficients, noise):
    table = rw.datasets.quadratic(noise=noise, coefficients=coefficients).table
    assert rw.fit(table, "y", degree="auto", alpha=alpha).record.degree == len(coefficients) - 1


def test_indicators_are_not_raised_to_powers():
    names = list(rw.fit(TABLE, "price", degree=2).coefficients)
    assert names[6:] == ["area^2", "area age", "age^2"]


def test_a_descent_reaches_the_same_model_or_says_why_not():
    assert_allclose(
        coef(rw.fit(TABLE, "price", solver="gd")), coef(rw.fit(TABLE, "price")), rtol=1e-6
    )
    with pytest.warns(ConvergenceWarning, match="Not converged after 2 steps"):
        model = rw.fit(TABLE, "price", solver="adam", max_steps=2)
    assert set(model.standard_errors.values()) == {None}
    with pytest.raises(DivergenceError, match="largest stable rate"):
        rw.fit(TABLE, "price", solver="gd", learning_rate=9)


def test_what_is_new_at_prediction_is_counted():
    new = TABLE[:3].assign(district=["west", "west", "east"], area=[9000, 100, None])
    with pytest.warns(NoveltyWarning) as caught:
        assert np.isfinite(rw.fit(TABLE, "price").predict(new)).all()
    assert [str(w.message).split(": ")[1] for w in caught] == [
        "'district' (2 rows).",
        "'area' (1 row).",
        "'area' (1 row).",
    ]


@pytest.mark.parametrize("rows", [2, 3, 5])
@pytest.mark.parametrize("options", [{}, {"alpha": 0}, {"l1": "auto"}, {"degree": "auto"}])
def test_tiny_tables_fit_and_report(rows, options):
    model = rw.fit(TABLE[:rows], "price", **options)
    assert np.mean(model.predict(TABLE[:rows])) == pytest.approx(Y[:rows].mean())
    assert json.loads(json.dumps(model.to_dict(), allow_nan=False))["rows_used"] == rows
    assert rows > 2 or "Findings" in model.report()


def test_the_report_says_what_an_analyst_must_not_miss():
    lone = TABLE.assign(district=["airport", *TABLE["district"][1:]], shop=np.arange(120) % 3)
    page = rw.fit(lone, "price", alpha=0, errors="cluster", group="shop").report()
    assert all(
        part in page
        for part in ("whatever its target: row 1.", "only 3 groups", "no standard error for")
    )
    assert "the target has leaked" in rw.fit(TABLE.assign(copy=Y), "price").report()
    noise = rw.fit(TABLE, "area", features=["age"])
    assert "hardly better than the mean" in noise.report()
    assert (
        noise.standard_errors["age"] > 0.3 * sm.OLS(X[:, 0], sm.add_constant(X[:, 1])).fit().bse[1]
    )


def test_a_constant_target():
    model = rw.fit(TABLE.assign(price=4.2), "price")
    assert (model.intercept, set(coef(model))) == (4.2, {0})


@pytest.mark.parametrize(
    ("name", "target", "rows"),
    [
        ("gasoline", "octane", 60),
        ("penguins", "body_mass_g", 342),
        ("prostate", "lpsa", 97),
        ("winequality-red", "quality", 1599),
    ],
)
def test_published_tables_need_only_a_target(reference_data, name, target, rows):
    found = rw.fit(reference_data / f"tables/{name}.csv", target).to_dict()
    assert found["rows_used"] == rows
    assert found["cv_rmse"] < found["ols_cv_rmse"]


@pytest.mark.parametrize(("name", "kind"), [("pincode", "number"), ("month", "date")])
def test_a_postcode_is_no_month(name, kind):
    rng = np.random.default_rng(0)
    table = {name: 201301 + rng.integers(10, size=50), "y": rng.normal(size=50)}
    assert rw.fit(table, "y").record.encoding.features[0].kind == kind
