"""Tables with uneven noise, and what a fit says of it."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

ROBUST = {"alpha": 0, "errors": "hc3"}


def finding(model):
    return next((each for each in model.record.findings if "times as large" in each), "")


def rows(seed, sd, n=600):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.uniform(-1, 1, n), "z": rng.normal(size=n)})
    table["shop"] = rng.choice(["a", "b", "c"], n, p=[0.45, 0.45, 0.1])
    return table.assign(y=3 * table.z + sd(table) * rng.normal(size=n))


def widths(model, table):
    lower, upper = model.prediction_interval(table)
    return upper - lower


def firms(seed, count, each, rho=0.0, sd=1.2):
    rng, (t, firm) = np.random.default_rng(seed), np.divmod(np.arange(count * each), count)
    noise = lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=(count, each + 50)))[:, 50:]
    table = pd.DataFrame(
        {"t": t, "firm": firm, "x": rng.normal(size=len(t)), "noisy": firm % 5 == 0}
    )
    return table.assign(y=table.x + np.where(table.noisy, sd, 0.3) * noise.T.ravel())


def weighted(seed, n, sd):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.uniform(size=n), "w": np.exp(rng.uniform(-1, 1, n))})
    return table.assign(y=table.x + sd(table) * rng.normal(size=n), sd=sd)
