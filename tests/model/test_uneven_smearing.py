"""The mean of a transformed target follows uneven noise."""

import numpy as np
import pytest
from noisy import ROBUST, rows, weighted
from numpy.testing import assert_allclose

import ridgewalk as rw

pytestmark = pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")


def skewed(seed, n, sd, noise=np.random.Generator.normal):
    rng = np.random.default_rng(seed)
    x = rng.exponential(size=n)
    return {"x": x, "y": np.exp(0.2 * x + sd(x) * noise(rng, size=n))}


@pytest.mark.parametrize(
    ("sd", "target"),
    [
        (lambda x: 0.2 * (1 + x), "log(y)"),
        (lambda x: 0.4 * 1.22**x, "I(1 - log10(y))"),
        (lambda x: np.where(x > 2.5, 1.3, 0.4), "log(y)"),
    ],
)
def test_the_noisiest_rows_have_their_true_mean_and_an_interval_that_holds_it(sd, target):
    x, ratios, held = np.array([6.2]), [], 0  # which one row in 500 exceeds
    true = np.exp(0.2 * x + sd(x) ** 2 / 2)
    for seed in range(20):
        model = rw.fit(skewed(seed, 10_000, sd), formula=f"{target} ~ x")
        lower, upper = model.mean_interval({"x": x})
        ratios.append(model.predict({"x": x}) / true)
        held += ((lower < true) & (true < upper)).item()
    assert np.median(ratios) == pytest.approx(1, abs=0.15)
    assert held >= 17


def test_a_few_noisy_rows_at_the_end_of_a_mild_trend_are_not_overlooked():
    tables = (skewed(s, 10_000, lambda x: np.where(x > 5, 1.3, 0.3 + x / 20)) for s in range(15))
    means = [rw.fit(table, formula="log(y) ~ x").predict({"x": [6]}) for table in tables]
    assert np.median(means) == pytest.approx(np.exp(1.2 + 1.3**2 / 2), rel=0.15)


def test_a_rare_noisy_level_has_its_true_mean():
    ratios = []
    for rng in map(np.random.default_rng, range(9)):
        k = rng.choice(4, 20_000, p=[0.5, 0.3, 0.195, 0.005])
        y = np.exp(np.take([0.3, 0.4, 0.6, 1.5], k) * rng.normal(size=len(k)))
        model = rw.fit({"k": k, "y": y}, formula="log(y) ~ C(k)")
        ratios.append(model.predict({"k": [3]}) / np.exp(1.5**2 / 2))
    assert np.median(ratios) == pytest.approx(1, abs=0.15)


def test_a_vast_variance_that_few_rows_bear_out_does_not_blow_up_the_mean():
    for seed in range(30):
        table = skewed(seed, 300, lambda x: 0.5 * (1 + x))
        x = np.append(table["x"], 1000)
        logs = np.log(rw.fit(table, formula="log(y) ~ x").predict({"x": x}))
        assert (logs - 0.2 * x - (0.5 * (1 + x)) ** 2 / 2).max() < np.log(5)
        assert np.isfinite(logs).all()


@pytest.mark.parametrize("last", [10, 20])
def test_past_the_data_a_means_interval_holds_whether_the_noise_grows_on_or_not(last):
    true, held = np.exp((0.08 * min(15, last)) ** 2 / 2), 0
    for rng in map(np.random.default_rng, range(20)):
        x = rng.uniform(1, 10, 1500)
        table = {"x": x, "y": np.exp(0.08 * x * rng.normal(size=1500))}
        lower, upper = rw.fit(table, formula="log(y) ~ x").mean_interval({"x": [15]})
        held += lower[0] < true < upper[0]
    assert held >= 18


def test_a_heavy_tail_raises_the_upper_end_of_a_noisy_rows_mean():
    true, held = np.exp(0.2 * 4) / (1 - 0.7**2), 0
    for seed in range(20):
        table = skewed(seed, 10_000, lambda x: 0.14 * (1 + x), np.random.Generator.laplace)
        lower, upper = rw.fit(table, formula="log(y) ~ x").mean_interval({"x": [4]})
        held += lower[0] < true < upper[0]
    assert held >= 17


@pytest.mark.parametrize("options", [{"alpha": 0}, {}, {"l1": 0.001}])
@pytest.mark.parametrize("function", ["log", "log10", "sqrt"])
def test_a_transformed_target_has_its_true_mean_everywhere(function, options):
    table, x = rows(0, lambda t: 0.7 + t.x / 2, 8000), np.array([-0.9, 0, 0.9])
    noise, variance = table.y - 3 * table.z, (0.7 + x / 2) ** 2
    y, true = np.exp(table.x + noise), np.exp(x + variance / 2)
    if function == "sqrt":
        y, true = (8 + table.x + 2 * noise) ** 2, (8 + x) ** 2 + 4 * variance
    model = rw.fit(table.assign(y=y), formula=f"{function}(y) ~ x", **options)
    assert model.predict({"x": x}) == pytest.approx(true, rel=0.015 if function == "sqrt" else 0.07)


def test_noise_with_no_upper_tail_is_not_smeared_as_if_it_were_normal():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, 8000)
    shape = np.where(x, 0.5, 10)
    model = rw.fit({"x": x, "y": rng.gamma(shape) / shape}, formula="log(y) ~ x", alpha=0)
    assert model.predict({"x": [0, 1]}) == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("slope", [0, 1])
@pytest.mark.parametrize("function", ["log", "sqrt"])
def test_the_interval_of_a_mean_allows_for_the_error_of_its_smearing(function, slope):
    at, held = np.array([0.1, 0.5, 0.9]), []
    variance = (1 + slope * (at - 0.8)) ** 2
    true = np.exp(at + variance / 2) if function == "log" else (4 + at) ** 2 + variance
    for rng in map(np.random.default_rng, range(60)):
        x = rng.uniform(size=1500)
        line = x + (1 + slope * (x - 0.8)) * rng.normal(size=1500)
        y = np.exp(line) if function == "log" else (4 + line) ** 2
        model = rw.fit({"x": x, "y": y}, formula=f"{function}(y) ~ x", **ROBUST)
        lower, upper = model.mean_interval({"x": at})
        held.append((lower < true) & (true < upper))
    assert 0.91 < np.mean(held) < 0.99


@pytest.mark.parametrize("options", [ROBUST, {"l1": 1e-4}])
def test_the_smearing_follows_a_column_and_a_precision_together(options):
    table = weighted(0, 20_000, lambda t: (0.1 + 0.7 * t.x) / np.sqrt(t.w))
    model = rw.fit(table.assign(y=np.exp(table.y)), formula="log(y) ~ x", weights="w", **options)
    ratios = model.predict(table) / np.exp(table.x + table.sd**2 / 2)
    assert_allclose(ratios.groupby([table.x > 0.5, table.w > 1]).mean(), 1, atol=0.02)


def test_the_logarithm_of_mostly_zeros_is_not_smeared_far_above_them():
    ratios = []
    for rng in map(np.random.default_rng, range(15)):
        x = rng.normal(size=300)
        y = (rng.random(300) < 1 / (1 + np.exp(1.5 - x / 2))) * rng.lognormal(4, 1, 300)
        model = rw.fit({"x": x, "y": y}, formula="log(y + 1) ~ x")
        ratios.append(model.predict({"x": x}).mean() / y.mean())
    assert 0.85 < np.median(ratios) < 1.2
    assert max(ratios) < 2
