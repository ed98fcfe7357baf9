"""A formula with every penalty, validation and way in, against columns that were made by hand."""

from contextlib import nullcontext

import dask.dataframe as dd
import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from surveys import streaming, survey

import ridgewalk as rw
from ridgewalk import cli
from ridgewalk.model.design import coding

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")
TABLE, NEW = survey(), survey(50, seed=1)
FORMULA = "y ~ log(a) * b + I(c**2) + I(a / b) + e + c:e"
OPTIONS = [
    {},
    {"alpha": 20},
    {"alpha": 20, "standardize": False, "weights": "w"},
    {"df": 3},
    {"cv": "gcv"},
    {"cv": 5, "one_se": True},
    {"l1": 0.05},
    {"l1": "auto", "alpha": 1},
    {"group": "firm"},
    {"alpha": 0, "group": ["firm", "k"], "weights": "w"},
    {"alpha": 0, "lags": 3},
    {"alpha": 5, "absorb": "firm", "group": "firm"},
    {"alpha": 5, "absorb": "firm"},
    {"alpha": 5, "solver": "cg"},
]


def by_hand(table):
    yes = (table.e == "yes") * 1.0
    columns = {"log(a)": np.log(table.a), "b": table.b, "log(a):b": np.log(table.a) * table.b}
    columns |= {"c^2": table.c**2, "I(a / b)": table.a / table.b, "e[yes]": yes}
    columns |= {"c:e[no]": table.c * (1 - yes), "c:e[yes]": table.c * yes}
    return table.assign(**columns), list(columns)


def assert_alike(model, peer, new, peer_new, rtol=1e-6):
    for name in ("coefficient", "standard_error", "standardized"):
        assert_allclose(model.to_frame()[name], peer.to_frame()[name], rtol=rtol, atol=1e-9)
    for name in ("alpha", "l1", "cv_rmse", "nested_rmse", "df", "r2"):
        assert_allclose(model.to_dict()[name] or 0, peer.to_dict()[name] or 0, rtol=rtol)
    assert_allclose(model.predict(new), peer.predict(peer_new), rtol=rtol)
    if bool(model.record.variance) != bool(peer.record.variance):
        # Uneven noise is tested along each column. The peer has more, so its test is stricter.
        model = rw.Model(model.record.model_copy(update={"variance": None}))
    if model.record.spread:
        assert_allclose(model.prediction_interval(new), peer.prediction_interval(peer_new), 1e-5)


@pytest.mark.parametrize("way", ["frame", "stream", "dask"])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_formula_is_its_columns(options, way, tmp_path):
    table, names = by_hand(TABLE)

    def given(table, name):
        table.to_csv(tmp_path / name, index=False)
        return {"frame": table, "stream": tmp_path / name, "dask": dd.from_pandas(table, 3)}[way]

    with nullcontext() if way == "frame" else streaming():
        peer = rw.fit(given(table, "made.csv"), "y", features=names, **options)
        model = rw.fit(given(TABLE, "plain.csv"), formula=FORMULA, **options)
    assert list(model.coefficients) == names
    assert_alike(model, peer, NEW, by_hand(NEW)[0])


def test_curves_and_bands_are_those_of_the_options():
    model = rw.fit(TABLE, formula="y ~ s(log(a)) + d + firm + s(t)")
    table, new = (each.assign(**{"log(a)": np.log(each.a)}) for each in (TABLE, NEW))
    peer = rw.fit(table, "y", features=["log(a)", "d", "firm", "t"], smooth=["log(a)", "t"])
    assert_alike(model, peer, NEW, new)


@pytest.mark.parametrize("options", [{}, {"alpha": 0}])
def test_gaps_and_spellings_pass_through_a_transform(options, tmp_path):
    def gapped(table):
        return table.assign(a=table.a.mask(table.t % 9 == 8), y=table.y.mask(table.t == 3))

    table, new = gapped(TABLE), gapped(NEW)
    table.fillna({"a": -999}).to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    with pytest.raises(rw.errors.InputError, match="-999"):
        rw.fit(tmp_path / "t.csv", formula="y ~ I(a / b)", **options)
    made = [each.assign(**{"log(a)": np.log(each.a)}) for each in (table, new)]
    with streaming():
        model = rw.fit(tmp_path / "t.csv", formula="y ~ log(a) + b", na="-999", **options)
        peer = rw.fit(made[0], "y", features=["log(a)", "b"], **options)
    assert_alike(model, peer, new, made[1])


def test_a_gap_in_a_factor_is_filled_and_has_a_term():
    table = TABLE.assign(a=TABLE.a.mask(TABLE.t % 9 == 8))
    made = table.assign(p=table.a.fillna(table.a.mean()) * table.b, gap=table.a.isna() * 1.0)
    peer = rw.fit(made, "y", features=["p", "gap"], alpha=3)
    with streaming():
        model = rw.fit(table, formula="y ~ a:b", alpha=3)
    assert list(model.coefficients) == ["a:b", "a[missing]"]
    assert_allclose(model.predict(table), peer.predict(made), rtol=1e-10)


def test_powers_of_a_year_keep_their_digits():
    table = TABLE.assign(year=1990 + TABLE.t / 16)
    model = rw.fit(table, formula="y ~ poly(year, 6) + e + year:e", alpha=0)
    with mpmath.workdps(80):
        each = zip(map(mpmath.mpf, table.year), table.e == "yes", strict=True)
        X = mpmath.matrix([[*(x**k for k in range(7)), int(yes), x * yes] for x, yes in each])
        exact = mpmath.lu_solve(X.T * X, X.T * mpmath.matrix(table.y.tolist()))
    assert_allclose(model.to_frame().coefficient, np.array(exact.tolist(), float)[:, 0], rtol=1e-12)


def slopes(rows, seed):
    """Thirty groups, each with its own level and trend."""
    truth, random = np.random.default_rng(0).normal(size=(2, 30)), np.random.default_rng(seed)
    g, x, b = random.integers(0, 30, rows), random.uniform(-10, 10, rows), random.normal(size=rows)
    y = truth[0, g] + 0.1 * (1 + truth[1, g]) * x + b + 0.05 * b * x + random.normal(size=rows)
    return pd.DataFrame({"x": x, "b": b, "g": [f"g{k:02}" for k in g], "y": y})


@pytest.mark.parametrize(
    ("options", "most_levels"),
    [
        ({"formula": "y ~ x * g + x * b"}, 100),
        ({"formula": "y ~ x * b + I(x**2) + s(b) + g"}, 10),
        ({"formula": "y ~ x * b + x:g | g"}, 100),
        ({"target": "y", "degree": 2}, 100),
    ],
    ids=str,
)
def test_where_a_column_has_its_zero_does_not_change_a_banded_fit(
    options, most_levels, monkeypatch, tmp_path
):
    monkeypatch.setattr(coding, "MANY_LEVELS", most_levels)
    table, new, options = slopes(600, 1), slopes(20, 2), options | {"errors": "classical"}
    near = rw.fit(table, **options)
    rw.fit(table.assign(x=table.x + 2000), **options).save(tmp_path / "m.json")
    far, new = rw.load(tmp_path / "m.json"), new.assign(near=new.x, x=new.x + 2000)
    assert_allclose(far.predict(new), near.predict(new.assign(x=new.near)), atol=1e-6)
    if "degree" in options or "|" in options["formula"]:
        return

    # The listed coefficients and their covariance are for the plain terms.
    def column(name, rows):
        factors = {"intercept": 1.0, "x": rows.x, "b": rows.b, "x^2": rows.x**2}
        values = (factors.get(f, rows.g == f[2:-1]) for f in name.split(":"))
        return np.prod([np.broadcast_to(each, len(rows)) for each in values], axis=0)

    frame = far.to_frame()
    X = np.column_stack([column(name, new) for name in frame.index])
    assert_allclose(X @ frame.coefficient, far.predict(new), atol=1e-5)
    sd = [column(name, table.assign(x=table.x + 2000)).std() for name in frame.index[1:]]
    assert_allclose(frame.standardized[1:], frame.coefficient[1:] * sd, rtol=1e-6, atol=1e-12)
    if most_levels == 100:
        lower, upper = far.mean_interval(new)
        ratio = (upper - lower) / 2 / np.sqrt(np.vecdot(X @ far.covariance.to_numpy(), X))
        assert_allclose(ratio, 1.964, rtol=2e-3)
    else:
        monkeypatch.setattr(coding, "MANY_LEVELS", 100)
        columns = rw.fit(table.assign(x=table.x + 2000), **options)
        assert_allclose(frame.standard_error, columns.to_frame().standard_error, rtol=1e-3)


def test_slopes_by_group_are_shrunk_and_a_new_group_is_covered():
    table, new = slopes(600, 1), slopes(4000, 2)
    model, plain = (rw.fit(table, formula="y ~ x * g + x * b", alpha=a) for a in (None, 0))
    assert [band.column for band in model.record.bands] == ["", "g", "x:g"]
    assert model.score(new).rmse < plain.score(new).rmse
    assert 0.92 < model.score(new.assign(g="new")).coverage < 0.98


def test_an_effect_is_what_the_column_does_to_the_predictions():
    model = rw.fit(TABLE, formula="y ~ a * d + log(a) + I(a**2):b + season(t, 12)", alpha=0)
    effects = model.effects()
    assert list(effects) == ["a", "d", "t", "b"]
    at_means = TABLE[["a", "b", "t"]].mean().to_dict()
    for name in ("a", "b", "t"):
        rows = [at_means | {name: effects[name].x, "d": level} for level in effects["d"].x]
        shares = TABLE.d.value_counts(normalize=True).sort_index()
        mean = np.average([model.predict(pd.DataFrame(each)) for each in rows], 0, shares)
        assert np.ptp(effects[name].value - mean) < 1e-9
    levels = model.predict(pd.DataFrame(at_means | {"d": effects["d"].x}))
    assert_allclose(effects["d"].value, levels - levels[0], atol=1e-10)
    contrast = model.test(f"d[west] + {float(at_means['a'])!r}*a:d[west] = 0")
    assert_allclose(
        [effects["d"].lower[-1], effects["d"].upper[-1]], [contrast.lower, contrast.upper]
    )


def test_every_command_takes_a_formula(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", index=False)
    given = ["t.csv", "--formula", "log(y) ~ log(a) * e"]
    assert not cli.run(["fit", *given, "-o", "m.json", "--report", "r.html"])
    assert "log(a):e[yes]" in capsys.readouterr().out
    assert not cli.run(["predict", "m.json", "t.csv", "-o", "p.csv"])
    expected = rw.fit(TABLE, formula=given[-1]).predict(TABLE)
    assert_allclose(pd.read_csv("p.csv").prediction, expected, rtol=1e-10)
    pair = ["--pair", "log(a),log(a):e[yes]"]
    assert not cli.run(["animate", *given, *pair, "--frames", "3", "-o", "a.html"])
    assert not cli.run(["explore", *given, *pair])
    assert "log(a):e[yes]" in (tmp_path / "explore.html").read_text()
    assert not cli.run(["sweep", *given, "--steps", "10"])
