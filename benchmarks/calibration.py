"""How often intervals hold and tests err, with default settings, in seeded simulations.

In each table the three columns `null…` have no effect on y, and nor has the time `t`. A
simulation returns the training rows, new rows, and the options that declare what a user would know
of them. Where time is declared, the new rows are the next ones, so their intervals are forecasts.
"""

from unittest import mock

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import ridgewalk as rw
from ridgewalk.model.measuring import figures

RUNS = 1000
NULLS = ["null0", "null1", "null2"]


def plain(rng, rows=200, columns=6, new=200):
    X = rng.normal(size=(rows + new, columns)) + 0.6 * rng.normal(size=(rows + new, 1))
    table = pd.DataFrame(X, columns=[*NULLS, *(f"x{j}" for j in range(1, columns - 2))])
    coef = np.append([0, 0, 0], rng.normal(size=columns - 3)) * 2 / np.sqrt(columns)
    table["y"] = X @ coef + rng.normal(size=len(X))
    return table[:rows].copy(), table[rows:].copy(), {}


def gaps(rng):
    train, new, _ = plain(rng)
    for table in train, new:
        for name in "x1", "x2":
            table[name] = table[name].mask(rng.random(len(table)) < 0.15)
    return train, new, {}


def rows_with_gaps(rng):
    train, new, _ = gaps(rng)
    return train, new[new.isna().any(axis=1)], {}


def gaps_in_new_rows(rng):
    train, new, _ = plain(rng)
    return train, new.assign(x1=np.nan, x2=np.nan), {}


def new_levels(levels):
    def simulate(rng):
        train, new, _ = plain(rng, 5 * levels + 100)
        shop = np.append(np.arange(len(train)) % levels, levels + np.arange(len(new)))
        both = pd.concat([train, new]).assign(shop=[f"s{i}" for i in shop])
        both["y"] += 2 * rng.normal(size=shop.max() + 1)[shop]
        return both[: len(train)], both[len(train) :], {}

    return simulate


def groups(count, uneven=0.0, declared=True):
    def simulate(rng):
        sizes = np.ceil(10 * rng.lognormal(0, uneven, count)).astype(int)
        group = np.repeat(np.arange(count + 200), np.append(sizes, [1] * 200))
        train, new, _ = plain(rng, sizes.sum())
        both, shared = pd.concat([train, new]), rng.normal(size=(4, count + 200))[:, group]
        both[NULLS], both["y"] = shared[:3].T, both.y + 1.5 * shared[3]
        both = both.assign(firm=group) if declared else both
        return both[:-200], both[-200:], {"group": "firm"} if declared else {}

    return simulate


def serial(rho, declared=True, times=300):
    def simulate(rng):
        train, new, _ = plain(rng, times, new=times // 10)
        shocks = rng.normal(size=(4, 200 + times + len(new)))
        series = lfilter([np.sqrt(1 - rho**2)], [1, -rho], shocks)[:, 200:]
        both = pd.concat([train, new])
        both[NULLS], both["y"] = series[:3].T, both.y + 3 * series[3]
        both = both.assign(t=np.arange(len(both))) if declared else both
        return both[:times], both[times:], {"time": "t"} if declared else {}

    return simulate


def random_walk(rng):
    train, new, _ = plain(rng, 300, new=30)
    both = pd.concat([train, new]).assign(t=np.arange(330))
    both["y"] += rng.normal(size=330).cumsum()
    return both[:300], both[300:], {"time": "t"}


def panel(absorbed, firms=30):
    """Firms at 40 times. Half are treated for the last 1, 4 or 12; or else have three traits."""

    def simulate(rng):
        t, firm = np.divmod(np.arange(41 * firms), firms)
        both = pd.concat(plain(rng, 40 * firms, new=firms)[:2]).assign(t=t, firm=firm)
        chosen = rng.permuted(np.tile([0, 1], (3, firms // 2)), axis=1).T
        treated = chosen[firm] * (t[:, None] > [38, 35, 27])
        both[NULLS] = treated if absorbed else rng.normal(size=(firms, 3))[firm]
        both["y"] += rng.normal(size=firms)[firm]
        options = {"absorb" if absorbed else "group": "firm", "time": "t"}
        return both[:-firms], both[-firms:], options

    return simulate


def uneven_noise(rng):
    train, new, _ = plain(rng)
    return *(t.assign(y=t.y + t.null0 * rng.normal(size=len(t))) for t in (train, new)), {}


def bad_cell(column):
    def simulate(rng):
        train, new, _ = plain(rng)
        train.loc[0, column] += 10 ** rng.uniform(0.5, 2.5)
        return train, new, {}

    return simulate


def heavy_tails(rng):
    train, new, _ = plain(rng)
    return *(t.assign(y=t.y + rng.standard_t(3, len(t))) for t in (train, new)), {}


SIMULATIONS = {
    "nothing amiss": plain,
    "gaps": gaps,
    "the same, new rows with gaps": rows_with_gaps,
    "gaps in new rows only": gaps_in_new_rows,
    "new levels, after 8": new_levels(8),
    "new levels, after 150": new_levels(150),
    "10 groups": groups(10),
    "25 uneven groups": groups(25, uneven=1.0),
    "50 groups": groups(50),
    "50 uneven groups": groups(50, uneven=1.0),
    "groups, not declared": groups(50, declared=False),
    "serial noise, ρ = 0.5": serial(0.5),
    "the same at 20 times": serial(0.5, times=20),
    "serial noise, ρ = 0.9": serial(0.9),
    "serial noise, ρ = 0.95": serial(0.95),
    "a random walk": random_walk,
    "serial noise, not declared": serial(0.5, declared=False),
    "a panel with brief treatments": panel(absorbed=True),
    "a panel with its firms' traits": panel(absorbed=False, firms=50),
    "uneven noise": uneven_noise,
    "one bad cell in x": bad_cell("x1"),
    "one bad cell in y": bad_cell("y"),
    "heavy-tailed noise": heavy_tails,
    "60 rows, 45 columns": lambda rng: plain(rng, 60, 45),
    "60 rows, 100 columns": lambda rng: plain(rng, 60, 100),
}


def one_run(simulate, alpha, seed):
    """The coverage, the share of true nulls rejected, whether a trend that is not there is found,
    whether the fit names a problem, and whether it makes any remark on one."""
    train, new, options = simulate(np.random.default_rng(seed))
    with mock.patch.object(figures, "_nested", return_value=None):  # slow, and no part of this
        model = rw.fit(train, "y", alpha=alpha, **options)
    if model.record.spread is None:
        return np.nan, np.nan, np.nan, True, True
    lower, upper = model.prediction_interval(new)
    found = {term.name: not term.lower <= 0 <= term.upper for term in model.record.terms}
    rejected, trend = np.mean([found[name] for name in NULLS]), found.get("t", np.nan)
    said = *model.record.findings, *model.record.warnings
    named = any(not each.startswith("Long forecasts") for each in said)  # these are short ones
    remarked = bool(said) or any("wander" in note for note in model.record.notes)
    return np.mean((lower <= new.y) & (new.y <= upper)), rejected, trend, named, remarked


def cells(results):
    """Errors are counted over the runs in which nothing is named, if those are a tenth or more."""
    covered, rejected, trend, named, _ = results.T
    quiet = named == 0 if named.mean() < 0.9 else np.ones(len(results), bool)
    shares = covered[quiet].mean(), rejected[quiet].mean(), trend[quiet].mean()
    shown = [f"{share:.1%}".replace("nan%", "–") for share in shares]
    shown = [f"({each})" if named.mean() >= 0.9 and each != "–" else each for each in shown]
    return [*shown, f"{named.mean():.0%}"]


def silent(results):
    covered, _, trend, _, remarked = results.T
    if not (quiet := remarked == 0).any():
        return "none"
    found = f"{trend[quiet].sum():.0f} with a trend; {covered[quiet].mean():.0%} covered"
    return f"{quiet.sum()} ({found})"


def table(runs=RUNS, names=SIMULATIONS):
    rates = ["rejected", "trend", "named"]
    header = ["rows", "least squares: covered", *rates, "tuned ridge: covered", *rates]
    rows, walks = [header, ["---"] * len(header)], []
    for name in names:
        each = [[one_run(SIMULATIONS[name], a, seed) for seed in range(runs)] for a in (0, None)]
        plain, tuned = np.array(each, float)
        rows.append([name, *cells(plain), *cells(tuned)])
        if SIMULATIONS[name] is random_walk:
            counts = f"least squares {silent(plain)}, tuned ridge {silent(tuned)}"
            walks = ["", f"Of {runs:,} random walks, those with no remark of any kind: {counts}."]
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), *walks])
