"""The problems and penalties that every route is given. A new penalty joins `PENALTIES`."""

import functools
from contextlib import contextmanager
from dataclasses import dataclass, replace
from unittest import mock

import exact
import numpy as np
import pandas as pd
from scipy import sparse

import ridgewalk as rw
from ridgewalk.solve import accuracy


@dataclass(frozen=True, eq=False)
class Case:
    X: np.ndarray
    y: np.ndarray
    w: np.ndarray | None = None
    degree: int = 1
    unrounded: np.ndarray | None = None  # what float32 columns stand for
    alpha: float = 0.0
    standardize: bool = False
    intercept: bool = True
    free: tuple = ()
    l1: float = 0.0
    general: tuple = ()  # which of `shape`'s arguments it has

    @functools.cached_property
    def shape(self):
        p = self.X.shape[1] * self.degree
        unit = 1 / exact.spreads(*exact.features(self.X, self.degree)).astype(float)
        every = {
            "penalty_weights": np.resize([0.5, 8 if "bounds" in self.general else 1e6, 0, 3], p),
            "penalty_matrix": np.diff(np.eye(p), axis=0),
            "prior": np.resize([0.5, -1], p) * unit,
            "positive": True,
            "bounds": (np.resize([-0.3, -np.inf, 0.05], p) * unit, 0.4 * unit),
        }
        return {name: every[name] for name in self.general}

    def problem(self, X=None):
        X = self.X if X is None else X
        settings = self.l1, self.intercept, self.standardize, self.degree, self.w
        return rw.Problem(X, self.y, self.alpha, *settings, unpenalized=self.free, **self.shape)

    def estimator(self):
        if self.l1:
            settings = self.intercept, self.standardize, self.degree, self.alpha
            return rw.Lasso(self.l1, *settings, **self.shape)
        if not (self.alpha or self.standardize):
            return rw.LinearRegression(self.intercept, self.degree, **self.shape)
        return rw.Ridge(self.alpha, self.intercept, self.standardize, self.degree, **self.shape)

    def tuned(self, cv):
        settings = self.intercept, self.standardize, self.degree
        return rw.RidgeCV([self.alpha], cv, False, *settings, **self.shape)

    def parts(self, *cuts):
        for rows in np.split(np.arange(len(self.y)), cuts):
            yield self.X[rows], self.y[rows], None if self.w is None else self.w[rows]

    @property
    def table(self):
        table = pd.DataFrame(self.X).add_prefix("x").assign(y=self.y)
        return table if self.w is None else table.assign(w=self.w)

    @property
    def options(self):
        return {
            "alpha": self.alpha,
            "l1": self.l1,
            "standardize": self.standardize,
            "fit_intercept": self.intercept,
            "degree": self.degree,
            "unpenalized": [f"x{j}" for j in self.free],
            "weights": None if self.w is None else "w",
        }

    @property
    def truth(self):
        """With no penalty to resolve it, a dependency to float32's precision is a dependency."""
        return self.X if self.unrounded is None or self.alpha else self.unrounded

    @property
    def tolerance(self):
        return 1e-8 if self.truth is self.X else 1e-5


def problems():
    X, y = exact.sample(30, 3)
    yield "easy", Case(X, y)
    yield "offset", Case(X + np.array([1e7, 0, -3e4]), y)
    year = np.linspace(1990, 2020, 30)
    yield "raw powers", Case(year[:, None], np.sin(year / 3), degree=6)
    yield "raw powers past float64", Case(year[:, None], np.sin(year / 3), degree=10)
    whole = (X * 64).round() / 8
    yield "dependent", Case(np.c_[whole, whole[:, 0] - 2 * whole[:, 1]], y)
    yield "wide", Case(*exact.sample(9, 12))
    yield "square", Case(*exact.sample(9, 8))
    yield "weighted", Case(X, y, exact.weights(30) * (np.arange(30) % 7 != 3))
    a, b = (X[:, :2] * [10, 5] + [50, 20]).astype("f4").T
    yield "float32", Case(np.c_[a, b, a + b], y, unrounded=np.c_[a, b, a.astype(float) + b])


PENALTIES = {
    "least squares": {},
    "ridge": {"alpha": 2.5},
    "standardised": {"alpha": 2.5, "standardize": True},
    "slight": {"alpha": 1e-20, "standardize": True},
    "no intercept": {"alpha": 2.5, "intercept": False},
    "unpenalised": {"alpha": 2.5, "standardize": True, "free": (0,)},
    "elastic net": {"alpha": 2.5, "standardize": True, "l1": 0.05},
    "weights, prior": {"alpha": 2.5, "standardize": True, "general": ("penalty_weights", "prior")},
    "matrix, prior": {"alpha": 2.5, "standardize": True, "general": ("penalty_matrix", "prior")},
    "bounds": {"alpha": 2.5, "standardize": True, "general": ("bounds",)},
    "positive": {"general": ("positive",)},
    "all at once": {
        "alpha": 2.5,
        "standardize": True,
        "l1": 0.05,
        "general": ("penalty_weights", "penalty_matrix", "prior", "bounds"),
    },
}


def cases():
    for name, case in problems():
        for kind, penalty in PENALTIES.items():
            if kind == "slight" and case.degree == 1:
                continue
            # Powers can be centred only beside an intercept.
            lower = {"degree": 3} if case.degree > 1 and kind == "no intercept" else {}
            # Bounds are on the plain powers too.
            lower = {"degree": 2} if case.degree > 1 and kind == "positive" else lower
            yield f"{name}, {kind}", replace(case, **penalty, **lower)


CASES = dict(cases())


def has_free(case):
    return bool(case.free)


def is_not_plain_ridge(case):
    return bool(case.free or case.l1)


def is_not_a_tables(case):
    """A table frees a column with its powers, and a problem one feature."""
    return bool(case.general or (case.free and case.degree > 1))


def is_bounded(case):
    return not {"positive", "bounds"}.isdisjoint(case.general)


def has_powers(case):
    return case.degree > 1


@contextmanager
def as_large_sparse(case):
    with mock.patch.object(accuracy, "DENSE_WORK", 0):
        problem = case.problem(sparse.csr_array(case.X))
        assert problem.policy.iterative != (is_bounded(case) or "penalty_matrix" in case.general)
        yield problem
