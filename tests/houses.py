"""A small mixed table, and its design matrix built by hand."""

import numpy as np
import pandas as pd


def houses(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "area": rng.uniform(40, 200, rows).round(1),
            "age": rng.integers(0, 80, rows) * 1.0,
            "district": rng.choice(["north", "east", "south"], rows),
            "garden": rng.random(rows) < 0.4,
        }
    )
    effect = table["district"].map({"north": 30, "east": 0, "south": -20})
    noise = 25 * rng.normal(size=rows)
    return table.assign(price=90 + 2 * table["area"] - table["age"] + effect + noise)


def design(table, *, reference=False):
    levels = pd.get_dummies(table["district"], drop_first=reference)
    return np.column_stack([table["area"], table["age"], levels, table["garden"]]).astype(float)


def numbers(model):
    """What two routes to one model must agree on."""
    found = model.to_dict()
    figures = ("alpha", "intercept", "r2", "cv_rmse", "ols_cv_rmse", "df")
    errors = [error or 0 for error in model.standard_errors.values()]
    return [*model.coefficients.values(), *errors, *(found[name] for name in figures)]
