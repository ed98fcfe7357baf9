"""How often 95% prediction intervals hold beyond the training times, by how far beyond.

A design yields series, each with the number of its rows that are fitted.
"""

import warnings
from unittest import mock

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from statsmodels import datasets

import ridgewalk as rw
from ridgewalk.errors import NoveltyWarning
from ridgewalk.model.measuring import figures

RUNS, ORIGINS = 1000, 24
FEWEST = 20  # fits to average
HORIZONS = [0, 0.05, 0.1, 0.25, 0.5]  # as shares of the training span


def timed(y):
    return pd.DataFrame({"t": np.arange(len(y)), "y": np.asarray(y, float)})


def simulated(rows, rho, drift=0.0):
    """A line, AR(1) noise, and a slope that wanders by `drift` at each step."""
    for seed in range(1000, 1000 + RUNS):
        shocks, steps = np.random.default_rng(seed).normal(size=(2, 100 + rows * 3 // 2))
        noise = lfilter([1], [1, -rho], shocks)[100:]
        yield timed(noise + np.cumsum(0.01 + drift * np.cumsum(steps[100:]))), rows


def panels(times, firms, rho):
    """Each firm has a level and AR(1) noise of its own."""
    t, firm = np.divmod(np.arange(times * 3 // 2 * firms), firms)
    for seed in range(1000, 1000 + RUNS // 5):
        rng = np.random.default_rng(seed)
        noise = lfilter([1], [1, -rho], rng.normal(size=(firms, 100 + times * 3 // 2)))[:, 100:]
        x, y = rng.normal(size=len(t)), 3 * rng.normal(size=firms)[firm] + noise[firm, t]
        yield pd.DataFrame({"t": t, "firm": firm, "x": x, "y": x + y}), times * firms


def real(table):
    """From origins evenly spaced over 40% to 95% of its rows."""
    return ((table, int(rows)) for rows in np.linspace(0.4, 0.95, ORIGINS) * len(table))


def designs():
    co2 = datasets.co2.load_pandas().data.dropna().reset_index().set_axis(["t", "y"], axis=1)
    sea = timed(datasets.elnino.load_pandas().data.iloc[:, 1:].to_numpy().ravel())
    nile = timed(datasets.nile.load_pandas().data.volume)
    spots = timed(datasets.sunspots.load_pandas().data.SUNACTIVITY)
    gdp = timed(np.log(datasets.macrodata.load_pandas().data.realgdp))
    return [
        ("300 rows, independent noise", "t", simulated(300, 0)),
        ("30 rows, independent noise", "t", simulated(30, 0)),
        ("300 rows, ρ = 0.9", "t", simulated(300, 0.9)),
        ("60 rows, ρ = 0.8", "t", simulated(60, 0.8)),
        ("300 rows, a random walk", "t", simulated(300, 1)),
        ("300 rows, a slope that wanders", "t", simulated(300, 0, 0.005)),
        ("the same", "s(t)", simulated(300, 0, 0.005)),
        ("the same, with ρ = 0.7", "t", simulated(300, 0.7, 0.005)),
        ("30 firms at 40 times, ρ = 0.9", "x | firm", panels(40, 30, 0.9)),
        ("Mauna Loa CO₂", "poly(t, 3) + season(t)", real(co2)),
        ("the same", "poly(t, 2) + season(t)", real(co2)),
        ("the same", "s(t) + season(t)", real(co2)),
        ("El Niño sea temperature", "t + season(t, 12)", real(sea)),
        ("the Nile's flow", "t", real(nile)),
        ("sunspots", "t", real(spots)),
        ("log US GDP", "t", real(gdp)),
    ]


def coverage(terms, series, rows):
    """At each horizon that the series reaches, and last whether the fit names a problem. A curve
    is tuned, and the rest are least squares."""
    alpha = None if "s(t)" in terms else 0
    with mock.patch.object(figures, "_nested", return_value=None):  # slow, and no part of this
        model = rw.fit(series[:rows], formula=f"y ~ {terms}", time="t", alpha=alpha)
    new, (first, last) = series[rows : rows * 3 // 2], series.t.iloc[[0, rows - 1]]
    with warnings.catch_warnings(action="ignore", category=NoveltyWarning):
        lower, upper = model.prediction_interval(new)
    horizon = np.digitize((new.t - last) / (last - first), HORIZONS, right=True)
    covered = ((lower <= new.y) & (new.y <= upper)).groupby(horizon).mean()
    named = bool(model.record.findings or model.record.warnings)
    return [*covered.reindex(range(1, len(HORIZONS))), named]


def cells(results):
    """Coverage over all the fits, and in parentheses over those that name nothing, if some do."""
    covered, named = pd.DataFrame(results[:, :-1]), results[:, -1] > 0
    shown = [f"{share:.0%}" for share in covered.mean()]
    if named.any() and np.count_nonzero(~named) >= FEWEST:
        quiet = covered[~named].mean()
        shown = [f"{each} ({share:.0%})" for each, share in zip(shown, quiet, strict=True)]
    return [*shown, f"{named.mean():.0%}"]


def table():
    rows = [
        ["series", "terms", *(f"to {share:.0%}" for share in HORIZONS[1:]), "named"],
        ["---"] * 7,
    ]
    for name, terms, runs in designs():
        rows.append(
            [
                name,
                f"`{terms}`".replace("|", r"\|"),
                *cells(np.array([coverage(terms, *r) for r in runs])),
            ]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
