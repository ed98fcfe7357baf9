"""A transformed target, and the way back to its own units."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from surveys import streaming, survey

import ridgewalk as rw

TABLE = survey()
TRANSFORMS = {
    "log(y)": np.log,
    "log10(y)": np.log10,
    "log1p(y)": np.log1p,
    "I(100 * log(y / 2 + 3) - 1)": lambda y: 100 * np.log(y / 2 + 3) - 1,
    "I(1 - log2(y))": lambda y: 1 - np.log2(y),
    "sqrt(y + 50)": lambda y: np.sqrt(y + 50),
    "I(-(4 * y + 90)**0.5 / 3)": lambda y: -np.sqrt(4 * y + 90) / 3,
    "I((y - 32) / 1.8)": lambda y: (y - 32) / 1.8,
}


@pytest.mark.parametrize("target", TRANSFORMS)
def test_a_prediction_is_the_mean_over_the_residuals_and_an_interval_is_mapped_back(target):
    forward = TRANSFORMS[target]

    @np.vectorize
    def back(value):
        least = 1e-9 if target in ("log(y)", "log10(y)", "I(1 - log2(y))") else -0.999
        least = -20 if "log" not in target else least
        return brentq(lambda y: forward(y) - value, least, 1e4, xtol=1e-13)

    with streaming():
        model = rw.fit(TABLE, formula=f"{target} ~ a + e", alpha=0, weights="w", errors="classical")
    made = TABLE.assign(z=forward(TABLE.y))
    plain, new = rw.fit(made, "z", features=["a", "e"], alpha=0, weights="w"), TABLE.head(3)

    def smeared(fitted):
        return np.average(back(fitted[..., None] + plain.residuals), -1, TABLE.w)

    assert_allclose(model.residuals, plain.residuals, atol=1e-10)
    assert_allclose(model.predict(new), smeared(plain.predict(new)), rtol=1e-9)
    ends = np.sort(back(plain.prediction_interval(new)), axis=0)
    assert_allclose(model.prediction_interval(new), ends, rtol=1e-8)
    fitted, half = plain.predict(new), np.ptp(plain.mean_interval(new), axis=0) / 2
    half = np.hypot(half, 1.959963984540054 * model.record.scale.error(fitted, None))
    ends = np.sort(smeared(fitted + np.outer([-1, 1], half)), axis=0)
    assert_allclose(model.mean_interval(new), ends, rtol=1e-9)
    errors = (TABLE.y - model.predict(TABLE)) ** 2
    assert_allclose(model.score(TABLE).rmse, np.sqrt(np.average(errors, weights=TABLE.w)))


@pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")
@pytest.mark.parametrize(("rows", "columns"), [(2000, 2), (120, 80)])
def test_predictions_of_a_tuned_fit_are_means_and_their_intervals_cover(rows, columns):
    ratios, covered = [], []
    for seed in range(12):
        random = np.random.default_rng(seed)
        X = random.normal(size=(rows + 2000, columns))
        line = X @ random.normal(size=columns) * 0.6 / np.sqrt(columns)
        table = (
            pd.DataFrame(X).add_prefix("x").assign(y=np.exp(line + random.normal(0, 0.8, len(X))))
        )
        model = rw.fit(table[:rows], formula="log(y) ~ .")
        ratios.append(model.predict(table[rows:]).mean() / np.exp(line[rows:] + 0.32).mean())
        covered.append(model.score(table[rows:]).coverage)
    assert np.mean(ratios) == pytest.approx(1, abs=0.06)  # with no correction it is 0.73 or less
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


def test_errors_say_which_scale_they_are_on():
    model = rw.fit(TABLE, formula="log(y) ~ a + e")
    lines = [line for line in str(model).splitlines() if "RMSE" in line or "residual sd" in line]
    assert len(lines) == 3
    assert all(" in log(y)" in line for line in lines)
    assert "Predictions are of 'y'" in str(model)
    assert "Errors in y, in its own units" in str(model.score(TABLE))
    assert "in &#39;log(y)&#39;." in model.report()


@pytest.mark.parametrize(
    ("target", "own", "values"),
    [
        ("log(y / w)", "y / w", TABLE.y / TABLE.w),
        ("I(y - a)", "y - a", TABLE.y - TABLE.a),
        ("I(y > 5)", "y > 5", (TABLE.y > 5) * 1.0),
    ],
)
def test_what_cannot_be_undone_is_the_target(target, own, values):
    model = rw.fit(TABLE, formula=f"{target} ~ a + e", alpha=0)
    assert model.predict(TABLE).mean() == pytest.approx(values.mean(), rel=0.02)
    score = model.score(TABLE)
    assert score.target == own
    assert score.rmse == pytest.approx(np.sqrt(np.mean((values - model.predict(TABLE)) ** 2)))
    assert own in str(model).partition("Predictions are of")[2]


@pytest.mark.parametrize("precisions", [True, False])
@pytest.mark.parametrize("function", ["log", "sqrt"])
def test_the_mean_follows_the_weight_where_the_noise_does(function, precisions, tmp_path):
    rng, levels = np.random.default_rng(0), np.array([1.0, 4, 16])
    x, w = rng.normal(size=200_000), rng.choice(levels, 200_000)
    z = 4 + 0.1 * x + 0.8 * rng.normal(size=len(x)) / np.sqrt(w if precisions else 1)
    table = {"x": x, "w": w, "y": np.exp(z) if function == "log" else z**2}
    rw.fit(table, formula=f"{function}(y) ~ x", weights="w", alpha=0).save(tmp_path / "m.json")
    model, variance = rw.load(tmp_path / "m.json"), 0.64 / (levels if precisions else 1)
    expected = np.exp(4 + variance / 2) if function == "log" else 16 + variance
    assert_allclose(model.predict(new := {"x": 0 * levels, "w": levels}), expected, 0.015)
    assert_allclose(np.mean(model.mean_interval(new), axis=0), model.predict(new), 1e-3)
    assert ("for each row's weight" in model.summary()) == precisions


@pytest.mark.parametrize("options", [{"alpha": 0}, {}, {"l1": 1e-4}])
@pytest.mark.parametrize("terms", ["x + g", "x * g", "x | g"])
@pytest.mark.parametrize("function", ["log", "sqrt"])
def test_the_mean_allows_for_what_a_new_level_or_a_gap_hides(function, terms, options):
    rng = np.random.default_rng(0)
    x, level = rng.normal(size=3000), np.arange(3000) % 30
    z = 6 + 0.7 * x + rng.normal(size=30)[level] + 0.1 * rng.normal(size=3000)
    y = np.exp(z) if function == "log" else z**2
    table = pd.DataFrame({"x": x, "g": [f"g{k}" for k in level], "y": y})
    with rw.errors.quietly():
        model = rw.fit(table, formula=f"{function}(y) ~ {terms}", **options)
        means = [model.predict(table.assign(**u)).mean() for u in ({"g": "new"}, {"x": np.nan})]
    assert_allclose(means, y.mean(), 0.06 if function == "log" else 0.005)
