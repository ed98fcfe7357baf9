"""Checking a fitted estimator by its slopes and intercept, or a pipeline by its predictions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ridgewalk.descent.cost import QuadraticCost
from ridgewalk.display import frame
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import EPS, Array
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.check.coefficients import CLOSE, check_coefficients, penalty_effect
from ridgewalk.studies.check.finding import UNKNOWN, Check, penalty_slips
from ridgewalk.studies.check.setups import Data
from ridgewalk.wording import reason

OWN_TOL = "That is what its own tol leaves."
ITERATIVE = ("sag", "saga", "lsqr", "sparse_cg", "lbfgs")  # the solvers of Ridge that stop at a tol
MODEL = "Your model is"
LEVEL = ("intercept",), ("extra intercept",)
ON_CENTRED = "Its intercept is for centred features, so centre those that it predicts from."
PENALTY_SIZES = {*penalty_slips("alpha", 1), *penalty_slips("l1", 1), "another penalty"}


def check_estimator(data: Data, model: Any) -> Check:
    if isinstance(model, type):
        raise InputError(f"{model.__name__} is a class. Make one, fit it, and pass that.")
    model = getattr(model, "best_estimator_", model)
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    if hasattr(last, "get_params") and not any(name.endswith("_") for name in vars(last)):
        raise InputError(
            f"This {type(model).__name__} is not fitted. Fit it, or pass coefficients."
        )
    predicted = not hasattr(model, "coef_")
    readings = _predicted(data, model) if predicted else _coefficients(data, model)
    checks = [_judge(data, last, *reading, predicted) for reading in readings]
    if not checks:
        return Check(MODEL, ("other features",), np.inf)
    # A reading under which only the level is wrong has right slopes, which is no coincidence.
    found = min(checks, key=lambda check: (not check.ok, check.slips not in LEVEL, check.rank))
    if PENALTY_SIZES.intersection(found.slips):
        return replace(found, note=f"{found.note} {_in_scikit_learn(data.problem)}".strip())
    return found


def _in_scikit_learn(problem: Problem) -> str:
    """The estimator that has the problem's penalty, whatever its convention."""
    plain = problem.standard
    total = plain.l1 + plain.alpha / problem.summary.weight
    if not plain.l1:
        call = f"Ridge(alpha={plain.alpha:.10g})"
    elif not plain.alpha:
        call = f"Lasso(alpha={plain.l1:.10g})"
    else:
        call = f"ElasticNet(alpha={total:.10g}, l1_ratio={plain.l1 / total:.10g})"
    return f"In scikit-learn, the problem's penalty is that of {call}."


def _judge(data: Data, last: Any, values: Array, standardized: bool, predicted: bool) -> Check:
    """Right slopes are not enough: the predictions must be at the right level too."""
    found, problem = _judge_slopes(data, last, values, standardized), data.problem.standard
    if not found.ok:
        return found
    ends = () if len(values) == problem.size else (0,) if predicted else (0, -1)
    splits = [(values[at], np.delete(values, at)) for at in ends] or [(_intercept(last), values)]
    units, intercept = problem.scales if standardized else 1.0, problem.policy.fit_intercept
    off = min((_shift(problem, b, slopes / units) for b, slopes in splits), key=abs)
    spread, level = problem.fitted_summary.sd[-1], problem.origin.high[-1]
    single = np.asarray(getattr(last, "coef_", 0.0)).dtype == np.float32
    terms = abs(level) + np.abs(problem.means) @ np.abs(problem.solution.coef.ravel())
    allowed = max(CLOSE, found.error) * spread + (1e-6 if single else 100 * EPS) * terms
    if abs(off) <= allowed:
        return found
    if intercept and not predicted:  # it may have been fitted to centred features
        centred = min((b - level for b, _ in splits), key=abs)
        if abs(centred) <= allowed:
            return replace(found, note=f"{found.note} {ON_CENTRED}".strip())
        if not getattr(last, "fit_intercept", True) and len(values) == problem.size:
            note = f"It has no intercept, as for centred data: add {level:.6g} to what it predicts."
            return replace(found, note=f"{found.note} {note}".strip())
        off = centred if standardized else off
    note = f"Its predictions are {abs(off):.4g} too {'high' if off > 0 else 'low'}."
    slip = "intercept" if intercept else "extra intercept"
    return Check(MODEL, (slip,), abs(off) / (np.hypot(spread, level) or 1), note)


def _shift(problem: Problem, intercept: float, coef: Array) -> float:
    """How far the predictions lie above the right ones, if the slopes are right."""
    right, means = problem.solution, problem.summary.mean.high[:-1]
    means = means if problem.policy.fit_intercept else means * (problem.summary.sd[:-1] == 0)
    return float(intercept - np.sum(right.intercept) + means @ (coef - right.coef.ravel()))


def _intercept(model: Any) -> float:
    """A class of the user's own may have another name for it."""
    if hasattr(model, "intercept_"):
        return float(np.sum(model.intercept_))
    try:
        return _predict(model, np.zeros((1, np.size(model.coef_)))).item()
    except Exception:  # it makes no predictions from these features, so it adds nothing to them
        return 0.0


def _judge_slopes(data: Data, last: Any, values: Array, standardized: bool) -> Check:
    found = check_coefficients(data, values, standardized=standardized)
    if found.ok and _misses_the_penalty(data, last, found.error):
        return replace(found, slips=UNKNOWN, note="That is small, but so is the penalty's effect.")
    if found.slips != UNKNOWN:
        return found
    steps, most = np.max(getattr(last, "n_iter_", None) or 0), getattr(last, "max_iter", None)
    trace = getattr(last, "trace_", None)
    if (most and steps >= most) or (trace and trace.status == "max_steps"):
        return replace(found, slips=("not converged",), note=f"It ran out of steps at {steps:,}.")
    if (exact := _within_its_gap(data, last, values, standardized)) is not None:
        meant = check_coefficients(data, exact, standardized=True)
        note = meant.note or OWN_TOL * meant.ok
        return replace(meant, error=found.error, note=note)
    if getattr(last, "solver", None) in ITERATIVE and found.error <= 100 * last.tol:
        plain = data.problem.standard
        if not plain.l1 and np.allclose(last.alpha, plain.alpha, rtol=1e-9, atol=0):
            return replace(found, slips=(), note=OWN_TOL)
    if _leaves_out_features(data, values):
        return replace(found, subject=MODEL, slips=("other features",), note="")
    return replace(found, note="")


def _leaves_out_features(data: Data, values: Array) -> bool:
    problem = data.problem
    found = np.ravel(values)[-problem.size :], problem.solution.coef.ravel()
    theirs, right = (np.abs(coef) * problem.summary.sd[:-1] for coef in found)
    return bool(((theirs < 1e-10 * theirs.max()) & (right > 1e-6 * right.max())).any())


def _misses_the_penalty(data: Data, last: Any, error: float) -> bool:
    """A direct solve in float64 has no stopping rule to excuse an error of the penalty's size."""
    direct = getattr(last, "n_iter_", None) is None and hasattr(last, "coef_")
    direct = direct and getattr(last, "solver", None) not in ITERATIVE
    if not direct or np.asarray(last.coef_).dtype != np.float64 or error < 1e-7:
        return False
    return 0 < penalty_effect(QuadraticCost(data.problem.standard, None)) < 100 * error


def _within_its_gap(data: Data, last: Any, values: Array, standardized: bool) -> Array | None:
    """A lasso stops once its duality gap is small. If that gap holds for these data too, it is
    judged by the answer that it was heading for."""
    if not all(hasattr(last, name) for name in ("dual_gap_", "alpha", "l1_ratio")):
        return None
    problem, l1 = data.problem.standard, last.alpha * last.l1_ratio
    stated = problem.with_penalty((last.alpha - l1) * problem.summary.weight, l1)
    theta = values[-problem.size :] * (1 if standardized else problem.scales)
    excess = stated.cost(theta) - stated.cost(stated.solution.theta)
    return stated.solution.theta if excess <= last.dual_gap_ else None


def _coefficients(data: Data, model: Any) -> Iterator[tuple[Array, bool]]:
    """It may have been fitted to the features as they came, or as the problem scales them."""
    coef = np.array(model.coef_, np.float64).ravel()
    if len(coef) - data.problem.size not in (0, 1):
        return
    if len(coef) == data.problem.size + 1:  # PolynomialFeatures' ones share the intercept
        coef[0] += np.sum(getattr(model, "intercept_", 0.0))
    yield coef, False
    if data.problem.penalty.standardize:
        yield coef, True


def _predicted(data: Data, model: Any) -> Iterator[tuple[Array, bool]]:
    """The intercept and coefficients that give the model's predictions, whatever its steps."""
    problem, failures = data.problem, []
    if not data.has_rows:
        raise InputError("This problem holds no rows to predict. Pass the model's coefficients.")
    columns = problem.rows.collect(lambda block: block.X)
    if len(columns) <= 2 * problem.size:  # too few rows to tell the coefficients from
        rng, shape = np.random.default_rng(0), (2 * problem.size, columns.shape[1])
        columns = np.vstack([columns, rng.uniform(columns.min(0), columns.max(0), shape)])
    features = problem.feature_map(columns)
    mean, sd = features.mean(axis=0), np.where(np.ptp(features, axis=0), features.std(axis=0), 1)
    inputs = [columns] if columns.shape == features.shape else [columns, features]
    for X in inputs:
        try:
            predicted = _predict(model, X)
        except Exception as error:  # it may only be that it takes the other of the two
            failures.append(error)
            continue
        Z, level = (features - mean) / sd, predicted.mean()
        slopes = np.linalg.lstsq(Z, predicted - level)[0]
        left = np.abs(Z @ slopes + level - predicted).max()
        if left <= 1e-6 * np.ptp(predicted) + 1e-12 * abs(level):
            coef = slopes / sd
            if problem.alpha:  # of the coefficients that predict alike, ridge takes the shortest
                scaled = (features - mean) / problem.scales
                full = np.linalg.matrix_rank(Z) == problem.size
                coef = coef if full else np.linalg.lstsq(scaled, Z @ slopes)[0] / problem.scales
            yield np.append(level - mean @ coef, coef), False
    if len(failures) == len(inputs):
        raise InputError(
            f"This {type(model).__name__} cannot predict the problem's rows: "
            f"{reason(failures[0])}. Fit it to the problem's X."
        ) from failures[0]


def _predict(model: Any, X: Array) -> Array:
    names = getattr(model, "feature_names_in_", None)
    rows = X if names is None else frame(dict(zip(names, X.T, strict=True)), "polars")
    return np.asarray(model.predict(rows), np.float64).reshape(len(X))
