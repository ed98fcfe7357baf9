"""A table with two numbers, two categories and a panel's structure."""

import numpy as np
import pandas as pd


def wages(rows=600, firms=40, seed=0):
    rng, row = np.random.default_rng(seed), np.arange(rows)
    firm, year, d = row % firms, row // firms, rng.integers(3, size=rows)
    of_firm, of_year = rng.normal(size=(2, firms))[:, firm], rng.normal(size=(2, rows))[:, year]
    a, noise = rng.normal(size=(2, rows)) + 0.5 * of_firm + 0.3 * of_year
    b = 5 + 0.5 * a + rng.normal(size=rows)
    y = 1 + 0.3 * a + 0.2 * b + 0.2 * d + noise * (1 + 0.3 * np.abs(a))
    columns = {"a": a, "b": b, "d": np.array(list("pqr"))[d], "y": y, "w": 1.0 + row % 3}
    return pd.DataFrame(columns | {"firm": [f"f{k:04}" for k in firm], "year": year})
