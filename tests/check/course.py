"""Exercises as a student sees them, computed with NumPy alone, and how a case is marked."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.linalg import solve

import ridgewalk as rw


class Exercise:
    """V is the raw features, Z the centred and scaled ones, t the centred y, and n is Σw."""

    def __init__(self, X, y, lam=0.0, l1=0.0, degree=1, standardize=False, w=None):
        self.problem = rw.Problem(X, y, lam, l1, True, standardize, degree, w)
        self.X, self.y, self.lam, self.l1, self.degree = X, y, lam, l1, degree
        self.standardize, self.weighted = standardize, w is not None
        self.w = w = np.ones(len(y)) if w is None else w
        self.V = V = X ** np.arange(1, degree + 1) if degree > 1 else X
        self.n, self.p = w.sum(), V.shape[1]
        self.mean, self.ybar = w @ V / self.n, w @ y / self.n
        self.sd = np.sqrt(w @ (V - self.mean) ** 2 / self.n) if standardize else np.ones(self.p)
        self.Z, self.t = (V - self.mean) / self.sd, y - self.ybar
        self.A = np.c_[np.ones(len(y)), self.Z]
        self.I, self.G, self.b = np.eye(self.p), self.gram(self.Z), self.Z.T @ (w * self.t)
        self.L = np.linalg.eigvalsh(self.G + lam * self.I)[-1] / self.n
        self.best = self.ridge()
        if l1:
            self.best = self.loop(lambda th: shrink(th - self.smooth(th) / self.L, l1 / self.L))

    def gram(self, M):
        return M.T @ (self.w[:, None] * M)

    def r(self, th):
        return self.Z @ th - self.t

    def back(self, r, M=None):
        return (self.Z if M is None else M).T @ (self.w * r) / self.n

    def loss(self, th):
        return self.back(self.r(th))

    def pen(self, th):
        return self.lam * th / self.n + self.l1 * np.sign(th)

    def smooth(self, th):
        return self.loss(th) + self.lam * th / self.n

    def grad(self, th):
        return self.loss(th) + self.pen(th)

    def half(self, r):
        return self.w @ r**2 / (2 * self.n)

    def fine(self, th):
        return self.lam * th @ th / (2 * self.n) + self.l1 * np.abs(th).sum()

    def cost(self, th):
        return self.half(self.r(th)) + self.fine(th)

    def ridge(self, lam=None, M=None, y=None):
        M, y = self.Z if M is None else M, self.t if y is None else y
        lam = self.lam if lam is None else lam
        return solve(self.gram(M) + lam * np.eye(M.shape[1]), M.T @ (self.w * y))

    def path(self, step, steps, start=None):
        path = [np.zeros(self.p) if start is None else start]
        for _ in range(steps):
            path.append(step(path[-1]))
        return np.array(path)

    def loop(self, step, most=20_000):
        """Until it comes to rest."""
        th = np.zeros(self.p)
        for _ in range(most):
            th, last = step(th), th
            if abs(th - last).max() <= 1e-14 * abs(th).max():
                break
        return th

    def trace(self, step, steps):
        return rw.Trace.from_path(self.problem, self.path(step, steps))

    def fit(self, model, X=None):
        weight = {"sample_weight": self.w} if self.weighted else {}
        if hasattr(model, "steps"):
            takers = [name for name, _ in model.steps if name != "polynomialfeatures"]
            weight = {f"{name}__{key}": w for name in takers for key, w in weight.items()}
        return model.fit(self.X if X is None else X, self.y, **weight)

    def has(self, needs):
        facts = {
            "ridge": self.lam > 0,
            "l1": self.l1 > 0,
            "scaled": self.standardize,
            "weights": self.weighted,
            "powers": self.degree > 1,
        }
        return all(facts[need.lstrip("-")] != need.startswith("-") for need in needs.split())


def shrink(values, by):
    return np.sign(values) * np.maximum(abs(values) - by, 0)


def exercises():
    random = np.random.default_rng(7)
    x = random.uniform(-1, 1, (80, 1))
    curve = 1 / (1 + 25 * x[:, 0] ** 2) + 0.3 * x[:, 0] + 0.05 * random.normal(size=80)
    X = random.normal(size=(60, 4)) @ (np.eye(4) + 0.3 * random.normal(size=(4, 4))) + 0.5
    y = X @ [1.5, -2, 0.7, 0.3] + 3 + 0.5 * random.normal(size=60)
    far, w = X * [1, 3, 0.5, 2] + [100, -40, 7, 2000], random.uniform(0.3, 3, 60)
    return {
        "powers": Exercise(x, curve, 0.5, degree=4, standardize=True),
        "small alpha": Exercise(x, curve, 1e-4, degree=4, standardize=True),
        "large alpha": Exercise(X, y, 250.0, standardize=True),
        "no penalty": Exercise(X, y),
        "unscaled": Exercise(X, y, 3.0),
        "weights": Exercise(X, y, 3.0, standardize=True, w=w),
        "offsets": Exercise(far, y + 500, 0.01, standardize=True),
        "lasso": Exercise(X, y, l1=0.15, standardize=True),
        "elastic net": Exercise(X, y, 3.0, l1=1e-3),
    }


@dataclass(frozen=True)
class Case:
    """`make(exercise)` is handed in as the keyword `kind`. A right one has no cause.

    Causes joined by " + " all apply; those parted by " | " are other true words for the same.
    `needs` lists what the exercise must have, or with a minus must not, for the case to apply.
    """

    name: str
    kind: str
    make: Any
    cause: str = ""
    needs: str = ""
    optimizer: Any = None

    def check(self, exercise):
        more = {"optimizer": self.optimizer} if self.optimizer else {}
        with np.errstate(all="ignore"):
            return rw.check(exercise.problem, **{self.kind: self.make(exercise)}, **more)

    def mark(self, found):
        if not self.cause:
            return "right passed" if found else "right failed"
        if found or found.slips == ("unknown",):
            return "wrong passed" if found else "unnamed"
        true = [set(words.split(" + ")) for words in self.cause.split(" | ")]
        return "named" if set(found.slips) in true else "misdiagnosed"
