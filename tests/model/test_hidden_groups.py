"""Rows that go together are named though they are shuffled, and independent ones are not."""

import numpy as np
import pandas as pd
import pytest

import ridgewalk as rw

FINDING = "Rows with the same 'trait'"


def visits(seed, shared=1):
    rng = np.random.default_rng(seed)
    patient = rng.permutation(np.arange(1000) % 50)
    trait, level = rng.normal(size=(2, 50))[:, patient]
    y = shared * level + rng.normal(size=1000)
    return pd.DataFrame({"patient": patient, "trait": trait, "y": y})


@pytest.mark.parametrize("alpha", [0, None])
def test_they_are_named_and_the_advice_helps(alpha):
    wrong = {None: 0, "patient": 0}
    for table in map(visits, range(20)):
        for group in wrong:
            model = rw.fit(table, formula="y ~ trait", alpha=alpha, group=group)
            assert (FINDING in str(model)) == (group is None)
            wrong[group] += not model.record.terms[0].lower < 0 < model.record.terms[0].upper
    assert wrong["patient"] <= 3 < wrong[None]


@pytest.mark.parametrize(
    "target", ["y", "y + trait**2 / 4", "y + 2 * (trait > 0)", "y * exp(trait)", "exp(y)"]
)
def test_a_misfit_or_odd_noise_does_not_pass_for_them(target):
    tables = (visits(seed, shared=0).eval(f"y = {target}") for seed in range(30))
    assert sum(FINDING in str(rw.fit(table, formula="y ~ trait", alpha=0)) for table in tables) <= 1


@pytest.mark.parametrize("values", [12, 24, 60])
@pytest.mark.parametrize("shape", ["sin(6.28 * u)", "u**2", "exp(4 * u)", "abs(u - 0.5)"])
def test_a_clear_curve_is_not_taken_for_them(shape, values):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"trait": rng.integers(values, size=2000), "e": rng.normal(0, 0.05, 2000)})
    table = table.assign(u=table.trait / values).eval(f"y = {shape} + e")
    assert FINDING not in str(rw.fit(table, formula="y ~ trait"))


def test_codes_that_are_read_as_numbers_are_named_until_they_are_levels():
    table = visits(0).assign(trait=lambda t: t.patient)
    assert FINDING in str(rw.fit(table, "y", features="trait"))
    assert FINDING not in str(rw.fit(table, "y", features="trait", categorical="trait"))


def spectra(seed, samples=30, repeats=3, columns=60):
    """Each sample is measured several times over, and has a part of y that no column shows."""
    rng, sample = np.random.default_rng(seed), np.repeat(np.arange(samples), repeats)
    X = rng.normal(size=(samples, columns))[sample] + 0.05 * rng.normal(size=(len(sample), columns))
    y = X[:, 0] + rng.normal(size=samples)[sample] + 0.1 * rng.normal(size=len(X))
    return pd.DataFrame(X).add_prefix("x").assign(y=y, sample=sample)


@pytest.mark.parametrize("repeats", [2, 3, 10])
def test_runs_of_near_copies_are_named_and_their_group_mends_the_error(repeats):
    table, new = spectra(0, repeats=repeats), spectra(1, 500, 1)
    plain, grouped = rw.fit(table, "y", exclude="sample"), rw.fit(table, "y", group="sample")
    assert "about 30 runs of near copies" in str(plain)
    assert "near copies" not in str(grouped)
    with pytest.warns(rw.errors.NoveltyWarning):
        errors = [fit.score(new).rmse / fit.to_dict()["nested_rmse"] for fit in (plain, grouped)]
    assert errors[0] > 3
    assert 2 / 3 < errors[1] < 1.5


def test_independent_sorted_and_smooth_rows_are_no_near_copies():
    x = np.sort(np.random.default_rng(0).random(80))
    powers = pd.DataFrame(np.vander(x, 13)[:, :-1]).add_prefix("x").assign(y=np.sin(99 * x))
    for table in spectra(0, 90, 1), spectra(0, 90, 1).sort_values("y"), powers:
        assert "near copies" not in str(rw.fit(table.filter(regex="^[xy]"), "y"))
