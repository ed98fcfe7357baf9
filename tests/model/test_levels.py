"""A category that is eliminated gives what a column for each of its levels would."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.inference import outliers
from ridgewalk.model.design import coding
from ridgewalk.model.presenting.interpretation import interpretation
from ridgewalk.model.reading import sources

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")


def panel(rows=900, firms=130, seed=0):
    """Firms of unequal size within states, whose level goes with their x."""
    rng = np.random.default_rng(seed)
    firm = np.r_[np.tile(np.arange(firms), 2), rng.integers(firms // 2, size=rows - 2 * firms)]
    level, year = rng.normal(size=firms), rng.integers(6, size=rows)
    table = pd.DataFrame({"x": 50 + level[firm] + rng.normal(size=rows)})
    table["firm"], table["z"] = [f"f{i:06}" for i in firm], rng.normal(size=rows)
    table["year"], table["state"] = [f"y{i}" for i in year], [f"s{i // 4:02}" for i in firm]
    noise = rng.normal(size=rows) * (1 + abs(table.z))
    table["y"] = 2 * table.x - table.z + 3 * level[firm] + year / 2 + noise
    return table.assign(w=rng.uniform(0.5, 2, rows))


def figures(model, key):
    return np.array([term[key] for term in model.to_dict()["terms"]], float)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": "w"},
        {"fit_intercept": False, "features": ["x", "firm", "z"]},
        {"degree": 2},
        {"smooth": "z"},
        {"alpha": 30},
        {"alpha": 3, "standardize": False, "weights": "w"},
        {"alpha": 30, "smooth": "z"},
        {"alpha": 0},
        {"alpha": 0, "fit_intercept": False, "features": ["x", "firm", "z"]},
        {"unpenalized": "firm"},
    ],
    ids=str,
)
def test_elimination_equals_a_column_for_each_level(options, monkeypatch):
    table = panel()
    options = {"features": ["x", "firm", "z", "year"], "errors": "classical"} | options
    monkeypatch.setattr(outliers, "UNUSUAL", 1e-300)  # only a column's widening reaches other terms
    eliminated = rw.fit(table, "y", **options)
    monkeypatch.setattr(coding, "MANY_LEVELS", 1000)
    dense = rw.fit(table, "y", **options)
    assert eliminated.record.encoding.coded
    assert not dense.record.encoding.coded
    assert list(eliminated.coefficients) == list(dense.coefficients)
    assert_allclose(*(figures(m, "coefficient") for m in (eliminated, dense)), 1e-5, 1e-6)
    assert_allclose(*(figures(m, "standardized") for m in (eliminated, dense)), 1e-5, 1e-6)
    averaged = 3e-5 if dense.record.bands else 1e-9  # over the alphas, on each route's own grid
    assert_allclose(*(figures(m, "standard_error") for m in (eliminated, dense)), averaged)
    ours, theirs = (figures(m, "vif") for m in (eliminated, dense))
    slopes = np.array([not term["name"].startswith("firm") for term in dense.to_dict()["terms"]])
    compared = slopes | (options.get("alpha") == 0)  # a penalised fit gives its levels none
    assert_allclose(ours[compared], theirs[compared], 1e-4)
    for key in ("r2", "adjusted_r2", "df", "alpha", "sigma", "f", "aic", "rank"):
        assert (eliminated.to_dict()[key] or 0) == pytest.approx(
            dense.to_dict()[key] or 0, averaged
        ), key
    new = panel(seed=1, firms=140)
    assert_allclose(eliminated.predict(new), dense.predict(new), 1e-6)
    assert_allclose(eliminated.prediction_interval(new), dense.prediction_interval(new), 1e-4)


@pytest.mark.parametrize("options", [{}, {"alpha": 30}, {"weights": "w"}])
def test_both_routes_follow_uneven_noise_alike(options, monkeypatch):
    table, options = panel(), {"features": ["x", "firm", "z", "year"]} | options
    eliminated = rw.fit(table, "y", **options)
    monkeypatch.setattr(coding, "MANY_LEVELS", 1000)
    dense = rw.fit(table, "y", **options)
    assert dense.record.variance
    assert_allclose(*(figures(m, "standard_error") for m in (eliminated, dense)), 0.05)
    widths = (np.diff(m.mean_interval(table), axis=0) for m in (eliminated, dense))
    assert_allclose(*widths, 0.1)


@pytest.mark.parametrize("options", [{"alpha": 5}, {"alpha": 0}, {"alpha": 0, "absorb": "firm"}])
def test_the_held_out_error_is_that_of_refits(options):
    table = panel()[["x", "firm", "z", "y"]]
    model = rw.fit(table, "y", cv=3, **options)
    folds, errors = model.fit.posed.rows.collect(model.fit.posed.folds.label), []
    for fold in range(3):
        train, test = table[folds != fold], table[folds == fold]
        errors += list(rw.fit(train, "y", categorical="firm", **options).predict(test) - test.y)
    assert model.to_dict()["cv_rmse"] == pytest.approx(np.sqrt(np.mean(np.square(errors))), 1e-9)


@pytest.mark.parametrize("levels", [20, 130])
def test_the_nested_error_chooses_every_alpha_again(levels):
    table = panel(firms=levels)[["x", "firm", "z", "y"]]
    model = rw.fit(table, "y")
    folds, errors = model.fit.posed.rows.collect(model.fit.posed.folds.label), []
    for fold in range(10):
        train, test = table[folds != fold], table[folds == fold]
        errors += list(rw.fit(train, "y").predict(test) - test.y)
    wanted = np.sqrt(np.mean(np.square(errors)))
    assert model.to_dict()["nested_rmse"] == pytest.approx(wanted, 1e-6)


@pytest.mark.parametrize("degree", [1, 2])
def test_absorbed_levels_of_one_fold_are_validated_as_refits_are(degree):
    table = panel()
    number = table.firm.str[1:].astype(int)
    table["part"] = np.where(number < 20, np.arange(len(table)), number) % 4
    options = {"features": ["x", "z", "firm"], "absorb": "firm", "degree": degree}

    def by_refits(**own):
        squares = 0
        for _, test in table.groupby("part"):
            refit = rw.fit(table.drop(test.index), "y", group="part", **options, **own)
            squares += np.sum((refit.predict(test) - test.y) ** 2)
        return np.sqrt(squares / len(table))

    fixed, tuned = (rw.fit(table, "y", group="part", **options, **o) for o in ({"alpha": 30}, {}))
    assert_allclose(fixed.record.figures.cv_rmse, by_refits(alpha=30), 1e-10)
    assert_allclose(tuned.record.figures.nested_rmse, by_refits(), 1e-3)


def test_a_band_of_levels_is_a_random_intercept():
    table = panel()
    model = rw.fit(table, "y", features=["x", "z", "firm"], unpenalized=["x", "z"])
    mixed = smf.mixedlm("y ~ x + z", table, groups="firm").fit(reml=True)
    (band,) = model.to_dict()["bands"]
    assert band["alpha"] == pytest.approx(mixed.scale / mixed.cov_re.iloc[0, 0], 1e-3)
    assert_allclose([model.coefficients[name] for name in "xz"], mixed.params[["x", "z"]], 1e-4)


@pytest.mark.parametrize("errors", ["classical", "hc3"])
@pytest.mark.parametrize("absorb", [["firm"], ["firm", "year"], ["year"]])
def test_absorbing_equals_the_dummy_regression(absorb, errors):
    table = panel()
    model = rw.fit(
        table, "y", features=["x", "z"], absorb=absorb, alpha=0, weights="w", errors=errors
    )
    dummies = " + ".join(f"C({name})" for name in absorb)
    kind = {"classical": "nonrobust", "hc3": "HC3"}[errors]
    full = smf.wls(f"y ~ x + z + {dummies}", table, weights=table.w).fit(cov_type=kind, use_t=True)
    found = model.to_dict()
    assert list(model.coefficients) == [term["name"] for term in found["terms"]] == ["x", "z"]
    for key, theirs in {"coefficient": full.params, "standard_error": full.bse}.items():
        assert_allclose(figures(model, key), theirs[["x", "z"]], 1e-10)
    assert_allclose(model.predict(table), full.fittedvalues, 1e-11)
    within = 1 - full.ssr / smf.wls(f"y ~ {dummies}", table, weights=table.w).fit().ssr
    wanted = [
        within,
        full.rsquared,
        full.rsquared_adj,
        full.aic,
        full.f_test("x = z = 0").fvalue,
        2,
    ]
    assert_allclose(
        [found[k] for k in ("within_r2", "r2", "adjusted_r2", "aic", "f", "df")], wanted
    )


@pytest.mark.parametrize(
    ("absorb", "group", "nested"),
    [
        (["firm"], "firm", 129),
        (["firm"], "state", 129),
        (["firm"], "year", 0),
        (["firm", "year"], "state", 129),
        (["firm", "year"], "year", 5),
    ],
)
@pytest.mark.filterwarnings("ignore:With only")
def test_levels_nested_in_clusters_cost_no_degrees_of_freedom(absorb, group, nested):
    table = panel()
    options = dict(features=["x", "z"], absorb=absorb, alpha=0, group=group, errors="cluster")
    formula = "y ~ x + z + " + " + ".join(f"C({name})" for name in absorb)
    clusters = {"groups": pd.factorize(table[group])[0]}
    full = smf.ols(formula, table).fit(cov_type="cluster", cov_kwds=clusters)
    wanted = full.bse[["x", "z"]] * np.sqrt(full.df_resid / (full.df_resid + nested))
    assert_allclose(figures(rw.fit(table, "y", **options), "standard_error"), wanted, 1e-9)
    if group == "firm":  # firms of one row say nothing, and change nothing
        lone = panel(seed=1)[:40].assign(firm=[f"lone{i}" for i in range(40)])
        both = rw.fit(pd.concat([table, lone]), "y", **options)
        assert_allclose(figures(both, "standard_error"), wanted, 1e-9)


@pytest.mark.parametrize("absorb", [["firm"], ["firm", "year"]])
@pytest.mark.parametrize("twin", [False, True])
def test_the_vif_is_within_all_absorbed_levels(absorb, twin):
    """The years, which are not the eliminated category, nearly repeat z."""
    table = panel().assign(z=lambda t: t.z + 10 * t.year.str[1].astype(int) + 30 * twin * t.x)
    model = rw.fit(table, "y", features=["x", "z"], absorb=absorb, alpha=0)
    levels = " + ".join(absorb)
    left = [smf.ols(f"z ~ {levels}{other}", table).fit().ssr for other in ("", " + x")]
    assert_allclose([term.vif for term in model.record.terms], left[0] / left[1])
    said = any("nearly repeat" in sentence for sentence in interpretation(model.record))
    assert said == (left[0] / left[1] > 10) == (twin and len(absorb) == 2)


def test_a_column_that_the_levels_explain_has_no_estimate():
    table = panel().assign(size=lambda t: t.groupby("firm").z.transform("mean") + 1e4 / 3)
    model = rw.fit(table, "y", features=["x", "size"], absorb="firm", alpha=0)
    alone = rw.fit(table, "y", features=["x"], absorb="firm", alpha=0)
    assert model.standard_errors == pytest.approx(alone.standard_errors)
    assert model.coefficients == pytest.approx(alone.coefficients)
    assert "absorbed levels account for: 'size'" in model.summary()


@pytest.mark.parametrize(
    "options",
    [{"alpha": 200}, {"l1": 0.2}, {"l1": "auto"}, {"cv": 5}, {"alpha": 9, "solver": "cg"}],
)
def test_absorbed_levels_are_unpenalised_ones(options, monkeypatch):
    table = panel()[["x", "firm", "z", "y"]]
    absorbed = rw.fit(table, "y", absorb="firm", **options)
    monkeypatch.setattr(coding, "MANY_LEVELS", 1000)
    chosen = {key: absorbed.to_dict()[key] for key in ("alpha", "l1")}
    dense = rw.fit(table, "y", unpenalized="firm", **chosen)
    assert_allclose(absorbed.predict(table), dense.predict(table), 1e-7)


@pytest.mark.parametrize("options", [{}, {"absorb": "firm", "alpha": 0}, {"smooth": "auto"}])
def test_streams_clusters_and_saved_models_agree(options, tmp_path, monkeypatch):
    import dask.dataframe as dd

    table = panel()[["x", "firm", "z", "year", "y"]]
    held = rw.fit(table, "y", **options)
    table.to_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(sources, "HELD_CELLS", 0)
    streamed = rw.fit(tmp_path / "t.parquet", "y", **options)
    assert not streamed.fit.posed.rows.in_memory
    held.save(tmp_path / "m.json")
    spread = rw.fit(dd.from_pandas(table, 3), "y", **options)
    for other in streamed, spread, rw.load(tmp_path / "m.json"):
        assert_allclose(other.prediction_interval(table), held.prediction_interval(table), 1e-7)
        assert other.to_dict()["cv_rmse"] == pytest.approx(held.to_dict()["cv_rmse"], 1e-7)


def test_groups_scale_the_bands_by_their_own_folds():
    """The evidence would take the rows of a state for so many independent ones."""
    rng, state = np.random.default_rng(0), np.arange(1200) % 30
    table = pd.DataFrame(rng.normal(size=(30, 20))[state]).add_prefix("x")
    table["y"] = rng.normal(size=30)[state] + rng.normal(size=1200) / 10
    for levels in 5, 150:
        table = table.assign(state=state, shop=[f"s{i}" for i in rng.integers(levels, size=1200)])
        found = rw.fit(table, "y", group="state").to_dict()
        assert found["chosen_by"] == "10-fold by group"
        assert found["cv_rmse"] < 1.1 * table.y.std() < found["ols_cv_rmse"]


def test_a_table_of_one_large_category():
    table = panel()[["firm", "y"]]
    means = table.groupby("firm").y.transform("mean")
    assert_allclose(rw.fit(table, "y", alpha=0).predict(table), means)
    shrunk = rw.fit(table, "y")
    assert 0.9 < np.std(shrunk.predict(table)) / np.std(means) < 1
    assert "firm (130 terms)" in shrunk.summary()
    assert "130 levels in order of effect" in shrunk.report()


def test_an_irrelevant_category_costs_nothing():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=4000), "zip": rng.integers(250, size=4000)})
    table["y"] = table.x + rng.normal(size=4000)
    train, test = table[:1000], table[1000:]
    fits = rw.fit(train, "y", categorical="zip"), rw.fit(train, "y", exclude="zip")
    ours, without = (np.std(fit.predict(test) - test.y) for fit in fits)
    assert ours < 1.01 * without


def test_the_limits_on_levels():
    many = pd.DataFrame({"a": np.arange(200_010) // 2, "x": np.arange(200_010) % 7})
    many["y"] = many.x * 2.0 + many.a % 13
    assert rw.fit(many[10:], "y", absorb="a", alpha=0).coefficients == pytest.approx({"x": 2})
    with pytest.raises(InputError, match="limit is 100,000"):
        rw.fit(many, "y", absorb="a")
    two = many[:5000].assign(b=np.arange(5000) % 2100)
    with pytest.raises(InputError, match="'b' has 2,100 levels"):
        rw.fit(two, "y", categorical=["a", "b"])
    for options in {"l1": 0.1}, {"solver": "gd"}, {"df": 1}:
        with pytest.raises(InputError, match="Give absorb="):
            rw.fit(many[:5000], "y", categorical="a", **options)
        assert rw.fit(many[:5000], "y", absorb="a", **options).coefficients["x"] > 1
    with pytest.raises(InputError, match="Give a number of folds"):
        rw.fit(many[:5000], "y", absorb="a", cv="loo")
