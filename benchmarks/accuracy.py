"""Correct digits on NIST's certified regressions."""

import json
import os
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression

import ridgewalk as rw


def _powers(X, degree):
    return np.hstack([X**k for k in range(1, degree + 1)])


def _estimator(model):
    return [model.intercept_, *model.coef_]


def _statsmodels(X, y, degree, intercept):
    design = _powers(X, degree)
    return sm.OLS(y, sm.add_constant(design) if intercept else design).fit(method="qr").params


SOLVERS = {
    "ridgewalk": lambda X, y, degree, b: _estimator(rw.LinearRegression(b, degree).fit(X, y)),
    "scikit-learn": lambda X, y, degree, b: _estimator(
        LinearRegression(fit_intercept=b).fit(_powers(X, degree), y)
    ),
    "scikit-learn, `tol=0`": lambda X, y, degree, b: _estimator(
        LinearRegression(fit_intercept=b, tol=0).fit(_powers(X, degree), y)
    ),
    "statsmodels, QR": _statsmodels,
}


def table():
    if not os.environ.get("RIDGEWALK_REFERENCE_DATA"):
        return "\nThe accuracy table needs RIDGEWALK_REFERENCE_DATA; see docs/architecture.md."
    folder = Path(os.environ["RIDGEWALK_REFERENCE_DATA"], "nist")
    lines = ["", f"| data set | {' | '.join(SOLVERS)} |", "|---" * (len(SOLVERS) + 1) + "|"]
    for name, certified in json.loads((folder / "certified.json").read_text()).items():
        rows = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
        truth, model, scores = np.array(certified["coefficients"], float), certified["model"], []
        for solve in SOLVERS.values():
            found = solve(rows[:, 1:], rows[:, 0], model["degree"], model["intercept"])
            error = np.abs(np.array(found)[-len(truth) :] / truth - 1).max()
            scores.append(f"{-np.log10(np.clip(error, 1e-15, 1)) + 0:.1f}")
        lines.append(f"| {name} | {' | '.join(scores)} |")
    return "\n".join(lines)
