"""Figures that would belong to another fit than the one shown."""

import numpy as np
import pandas as pd
import pytest

import ridgewalk as rw


def table(rng, effects, rows=20):
    level = rng.integers(len(effects), size=rows * len(effects))
    z, noise = rng.normal(size=(2, len(level)))
    y = 10 * z + effects[level] + 0.5 * noise
    return pd.DataFrame({"z": z, "g": [f"g{k}" for k in level], "y": y})


@pytest.mark.parametrize("alpha", [0, None])
def test_an_unconverged_descent_claims_no_held_out_error(alpha):
    rows = table(np.random.default_rng(0), np.arange(3.0))
    with pytest.warns(rw.errors.ConvergenceWarning):
        model = rw.fit(rows, "y", alpha=alpha, solver="gd", learning_rate=0.01, max_steps=10)
    assert "RMSE" not in model.summary()
    assert "RMSE" in rw.fit(rows, "y", alpha=alpha, solver="gd").summary()


@pytest.mark.filterwarnings("ignore::ridgewalk.errors.NoveltyWarning")
@pytest.mark.parametrize("levels", [50, 150])
def test_the_noise_that_gaps_put_into_the_levels_is_counted_once(levels):
    rng, covered = np.random.default_rng(0), []
    for _ in range(6):
        effects = 3 * rng.normal(size=levels)
        rows = table(rng, effects)
        model = rw.fit(rows.assign(z=rows.z.mask(rows.index % 4 == 0)), "y")
        covered.append(model.score(table(rng, effects)).coverage)
    assert 0.93 < np.mean(covered) < 0.97


def test_the_weight_of_a_residual_sd_is_given_only_with_one():
    rows = table(np.random.default_rng(0), np.arange(3.0)).assign(w=np.arange(60) % 3 + 1)
    assert "residual sd" not in rw.fit(rows, "y", weights="w", l1=0.1).summary()
    assert "residual sd is for weight 1" in rw.fit(rows, "y", weights="w").summary()
