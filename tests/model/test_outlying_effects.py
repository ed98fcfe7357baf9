"""One real effect among null ones is shrunk with them, and its interval still holds it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk.model.design import coding

NOTE = "Widened the interval of"


def one_level(seed, levels, effect=1.4, n=1500):
    rng = np.random.default_rng(seed)
    level = rng.permutation(np.r_[np.zeros(20, int), rng.integers(1, levels, n - 20)])
    table = pd.DataFrame({"t": range(n), "x": rng.normal(size=n), "c": [f"k{i}" for i in level]})
    return table.assign(y=table.x + effect * (level == 0) + rng.normal(size=n))


def one_column(seed, effect=0.35):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(300, 80))).add_prefix("x")
    return table.assign(y=effect * table.x0 + rng.normal(size=300))


@pytest.mark.parametrize(("levels", "options"), [(9, {}), (9, {"time": "t"}), (60, {}), (150, {})])
def test_a_levels_interval_and_its_means_hold_the_truth(levels, options):
    held = np.zeros(2)
    for seed in range(20):
        model = rw.fit(one_level(seed, levels), "y", **options)
        term = model.to_frame().loc["c[k0]"]
        lower, upper = model.mean_interval({"t": [700], "x": [0], "c": ["k0"]})
        held += term.lower < 1.4 * (1 - 1 / levels) < term.upper, lower[0] < 1.4 < upper[0]
    assert held.min() >= 17


def test_a_columns_interval_holds_the_truth_and_the_others_stay_narrow():
    frames = [rw.fit(one_column(seed), "y").to_frame() for seed in range(20)]
    assert sum(f.lower["x0"] < 0.35 < f.upper["x0"] for f in frames) >= 18
    assert max(f.standard_error.median() for f in frames) < 1 / np.sqrt(300)


def test_no_interval_rules_out_an_effect_that_its_own_refit_would_find():
    found = 0
    for table in (one_column(seed, 0.16) for seed in range(15)):
        model = rw.fit(table, "y")
        free = rw.fit(table, "y", alpha=model.to_dict()["alpha"], unpenalized="x0").record.terms[0]
        if free.coefficient > 2.1 * free.standard_error:
            found += 1
            assert model.record.terms[0].upper > free.coefficient
    assert found >= 8


def test_the_interval_ends_where_that_of_a_refit_with_no_penalty_on_the_column_does():
    table = one_column(0)
    model = rw.fit(table, "y")
    free = rw.fit(table, "y", alpha=model.to_dict()["alpha"], unpenalized="x0")
    assert model.to_frame().upper["x0"] == pytest.approx(free.to_frame().upper["x0"], rel=0.03)


def test_the_note_names_it_and_its_advice_helps():
    table = one_level(0, 60)
    model, free = rw.fit(table, "y"), rw.fit(table, "y", unpenalized="c")
    assert f"{NOTE} 'c[k0]'" in str(model)
    assert NOTE not in str(free)
    row = {"t": [700], "x": [0], "c": ["k0"]}
    assert abs(free.predict(row) - 1.4) < abs(model.predict(row) - 1.4) / 2


def test_effects_that_fit_the_prior_are_seldom_named():
    named = 0
    for seed in range(30):
        table, rng = one_level(seed, 60, effect=0), np.random.default_rng(seed + 99)
        table["y"] += 0.3 * rng.normal(size=60)[pd.factorize(table.c)[0]]
        named += NOTE in str(rw.fit(table, "y"))
    assert named <= 3


def test_arrays_eliminated_levels_and_a_saved_model_agree(tmp_path, monkeypatch):
    table = one_column(0)
    model = rw.fit(table, "y")
    problem = rw.Problem(table.iloc[:, :-1], table.y, model.to_dict()["alpha"], standardize=True)
    assert_allclose(rw.infer(problem, tuned=True).standard_errors, model.to_frame().standard_error)
    model.save(tmp_path / "model.json")
    assert_allclose(rw.load(tmp_path / "model.json").covariance, model.covariance)

    table = one_level(0, 150)
    eliminated = rw.fit(table, "y")
    monkeypatch.setattr(coding, "MANY_LEVELS", 1000)
    dense = rw.fit(table, "y")
    assert NOTE in str(dense)
    assert dense.standard_errors == pytest.approx(eliminated.standard_errors, rel=0.02)
