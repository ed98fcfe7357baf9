"""Validation in scikit-learn's terms: a scorer in place of the squared error, and its scores."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices, take_rows, to_host
from ridgewalk.selection.folds import Split
from ridgewalk.selection.holdout import Holdout
from ridgewalk.selection.path import path_of
from ridgewalk.selection.plan import ValidationPlan
from ridgewalk.selection.row_errors import row_errors
from ridgewalk.selection.scores import Scores
from ridgewalk.selection.search import Validation

BATCH_CELLS = 20_000_000  # of leave-one-out predictions that are held at a time


class _Echo(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Lets a scorer judge predictions that are made already: they are passed to it as X."""

    def predict(self, X: Any) -> Any:
        return X


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredPlan(ValidationPlan):
    """Chooses by a scorer, of which more is better. Its `mse` is still the squared error.

    Attributes:
        metadata: For the scorer; what has an entry for each row of X is cut down to those scored.
        fitted: Makes an estimator of an alpha, its coefficients and its intercept.
        found: The scores so far, by alpha: one, or one for each target.
    """

    scorer: Callable[..., float]
    metadata: dict[str, Any]
    fitted: Callable[[float, Array, Any], Any]
    per_target: bool
    found: dict[float, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.method in ("gcv", "evidence") or not isinstance(self.problem.rows, ArrayRows):
            raise InputError(
                "scoring needs held-out predictions of arrays in memory, by leave-one-out or by "
                "splits. Change cv, or leave scoring out."
            )

    def score(self, values: Array) -> Scores:
        scores, method = super().score(values), self.method
        own = (
            self._by_splits(method, values)
            if isinstance(method, Holdout)
            else self._by_rows(values)
        )
        self.found.update(zip(values.tolist(), own, strict=True))
        return scores._replace(criterion=-own)

    def _by_rows(self, alphas: Array) -> Array:
        """All the rows' leave-one-out predictions are scored together."""
        rows = _arrays(self)
        used = np.arange(rows.count) if rows.used is None else rows.used
        size, scores = max(BATCH_CELLS // (rows.count * rows.targets), 1), []
        for start in range(0, len(alphas), size):
            each = left_out(self, alphas[start : start + size], predictions=True)[used]
            scores += [
                self._scored(_Echo(), self._shaped(a), used, a) for a in each.transpose(2, 0, 1)
            ]
        return np.array(scores)

    def _by_splits(self, holdout: Holdout, alphas: Array) -> Array:
        """The plain mean over the splits."""
        rows, scores = _arrays(self), []
        for train, test in _splits(holdout, rows):
            weights = None if rows.weights is None else rows.weights[train]
            X, y = take_rows(rows.X, train), take_rows(rows.y, train)
            path = path_of(
                self.problem.on(replace(rows, X=X, y=y, weights=weights)), alphas, "alpha"
            )
            models = map(self.fitted, alphas.tolist(), path.coef, path.intercept)
            X = take_rows(rows.X, test)
            scores.append([self._scored(model, X, test) for model in models])
        return np.asarray(np.mean(scores, axis=0))

    def _scored(self, model: Any, X: Any, positions: Indices, predicted: Any = None) -> list[float]:
        rows = _arrays(self)
        y, count = to_host(take_rows(rows.y, positions)), rows.X.shape[0]
        given = {
            name: to_host(value)[positions] if np.shape(value)[:1] == (count,) else value
            for name, value in self.metadata.items()
        }
        if not self.per_target:
            return [self.scorer(model, X, self._shaped(y), **given)]
        predicted = to_host(model.predict(X)) if predicted is None else predicted
        return [self.scorer(_Echo(), a, b, **given) for a, b in zip(predicted.T, y.T, strict=True)]

    def _shaped(self, columns: Array) -> Array:
        return columns[:, 0] if self.problem.one_target else columns


def left_out(plan: ValidationPlan, alphas: Array, *, predictions: bool) -> Array:
    """(rows of X, targets, alphas): leave-one-out predictions, or weighted squared errors.

    A row of weight 0 has an error of 0, and NaN for a prediction.
    """
    problem, rows = plan.problem, _arrays(plan)
    errors = row_errors(problem.policy, problem.penalty.at(alphas)).transpose(0, 2, 1)
    used = slice(None) if rows.used is None else rows.used
    found = np.full((rows.X.shape[0], *errors.shape[1:]), np.nan if predictions else 0.0)
    if predictions:
        root = 1 if rows.weights is None else np.sqrt(rows.weights[used])[:, None, None]
        found[used] = to_host(rows.y)[used][:, :, None] - errors / root
    else:
        found[used] = errors**2
    return found


def best_score(plan: ValidationPlan, validation: Validation, chosen: Any) -> Any:
    """At the chosen alpha, or at each target's: the scorer's score; without one, the mean R² over
    the splits, or the negative of the mean weighted squared error of the rows."""
    problem, each = plan.problem, isinstance(chosen, np.ndarray)
    at = (validation.alphas[:, None] == chosen).argmax(axis=0)
    if isinstance(plan, ScoredPlan):
        scores = np.array(
            [plan.found[alpha][k] for k, alpha in enumerate(np.ravel(chosen).tolist())]
        )
    elif isinstance(plan.method, Holdout) and validation.fold_mse is not None:
        if each:
            mse = validation.fold_mse[at, :, np.arange(len(at))].T
        elif problem.policy.source.targets == 1:
            mse = validation.fold_mse[at].T
        else:
            mse = np.asarray(plan.score(np.array([chosen])).by_fold)[0]
        variances = _variances(plan, plan.method)
        # As in scikit-learn, a constant target scores 1 if it is met exactly, and otherwise 0.
        r2 = np.where(variances > 0, 1 - mse / np.where(variances > 0, variances, 1), mse == 0)
        scores = r2.mean(axis=0)
    else:
        rows = problem.rows
        count = rows.X.shape[0] if isinstance(rows, ArrayRows) else rows.count
        mse = validation.mse[at, np.arange(len(at))] if each else validation.mse[at]
        scores = mse * (-problem.summary.weight / count)
    return scores if each else float(scores.sum()) / scores.size


def _variances(plan: ValidationPlan, holdout: Holdout) -> Array:
    """(splits, targets): of the held-out rows."""
    if partition := holdout.partition:
        return np.array([partition.parts[k].sd[plan.problem.size :] ** 2 for k in partition.tested])
    rows, found = _arrays(plan), []
    for _, test in _splits(holdout, rows):
        y, weights = to_host(rows.y)[test], None if rows.weights is None else rows.weights[test]
        found.append(np.average((y - np.average(y, 0, weights)) ** 2, 0, weights))
    return np.array(found)


def _splits(holdout: Holdout, rows: ArrayRows) -> list[Split]:
    """As rows of X, which has those of weight 0 too."""
    pairs, used = holdout.splits.listed(rows).pairs, rows.used
    return pairs if used is None else [(used[train], used[test]) for train, test in pairs]


def _arrays(plan: ValidationPlan) -> ArrayRows:
    if not isinstance(rows := plan.problem.rows, ArrayRows):
        raise InputError("store_cv_results needs the rows in memory. Pass arrays, or leave it out.")
    return rows
