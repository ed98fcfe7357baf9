"""An estimate of the error that is not flattered by the choice of alpha."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ridgewalk.selection.folds import Folds
from ridgewalk.selection.holdout import Holdout
from ridgewalk.selection.scores import Scorer
from ridgewalk.selection.validate import Validation, choose, scorer
from ridgewalk.solve.design import UntrustedMomentsError

MAX_INNER_WORK = 3e9  # inner fits × features³; beyond it, fewer outer folds are used


def nested_mse(
    outer: Holdout, pick: Callable[[Validation], float], inner: str | None
) -> float | None:
    """Choose the penalty again on each training side, and score it on the side held out.

    Args:
        outer: The outer folds.
        pick: Takes the penalty from a validation.
        inner: "folds" to choose by the other outer folds, which needs no rows; else a `cv`.

    Returns None if there are too few rows or folds to do that.
    """
    if outer.folds is not None:
        with contextlib.suppress(UntrustedMomentsError):
            return _nested(outer, pick, inner)
    return _nested(outer.careful, pick, inner)


def _nested(outer: Holdout, pick: Callable[[Validation], float], inner: str | None) -> float | None:
    assert outer.folds is not None
    partition, design, splits = outer.partition, outer.design, outer.splits
    assert partition is not None
    assert isinstance(splits, Folds)
    cases = list(zip(partition.tested, outer.folds, strict=True))
    each = len(cases) * design.features * min(design.features, design.source.count) ** 2
    cases = cases[-max(3, int(MAX_INNER_WORK // each)) :]
    labels = None if inner == "folds" else design.rows.collect(splits.label)
    squares = weight = 0.0
    score: Scorer
    for label, fold in cases:
        rest = partition.training(label)
        if len(rest.parts) < 2:
            continue
        if labels is None:
            confirmed = design.factor.null.shape[1]
            side = replace(design, source=rest.total(), dependencies=confirmed)
            score = Holdout(
                side, splits, fixed_alphas=outer.fixed_alphas, partition=rest, form=outer.form
            )
        else:
            side = replace(design, source=design.rows.take(np.flatnonzero(labels != label)))
            score = scorer(side, inner)[1]
        penalty = pick(choose(side, "inner", score, fixed_alphas=outer.fixed_alphas))
        squares += float(fold.errors(np.array([penalty]))[0].mean())
        weight += fold.test.weight
    return squares / weight if weight else None
