"""From the arguments that state a penalty to a checked `Penalty`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.inputs import as_numbers, check_penalties, is_sparse
from ridgewalk.data.labels import by_feature
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, to_host
from ridgewalk.options import check_count, check_number, check_switch
from ridgewalk.solve.bounds import Bounds
from ridgewalk.solve.penalty import Penalty
from ridgewalk.solve.penalty_matrix import PenaltyMatrix

Sides = Sequence[Any]  # (lower, upper): each None, a number, or one for each feature

SMALLEST, LARGEST = 1e-100, 1e100  # so that products with sums of squares stay within float64
MAX_MATRIX_FEATURES = 5000  # the change of variables is features × features


def checked_penalty(
    features: FeatureMap,
    alpha: ArrayLike,
    l1: float,
    standardize: bool,
    unpenalized: Sequence[int] = (),
    penalty_weights: ArrayLike | None = None,
    penalty_matrix: Any = None,
    prior: ArrayLike | None = None,
    positive: bool = False,
    bounds: Sides | None = None,
) -> Penalty:
    """The other arguments are those of `Problem`."""
    alphas, l1 = check_penalties(alpha, "alpha"), check_number(l1, "l1")
    if l1 and not alphas.any() and not (penalty_matrix is None and prior is None):
        raise InputError(
            "penalty_matrix and prior shape the ridge penalty only, which is 0 here. "
            "Give the lasso a ridge penalty as well, or leave them out."
        )
    weights = _weights(features.size, by_feature(penalty_weights, features), unpenalized)
    L = by_feature(penalty_matrix, features)
    matrix = None if L is None else _matrix(features.size, L, weights)
    centre = None if prior is None else _prior(features, prior)
    region = _bounds(features, bounds, check_switch(positive, "positive"))
    return Penalty(alphas, l1, bool(standardize), weights, (), matrix, centre, region)


def _weights(size: int, given: ArrayLike | None, unpenalized: Any) -> Array | None:
    listed = unpenalized if np.iterable(unpenalized) else [unpenalized]
    free = [check_count(j, "unpenalized", least=0, most=size - 1) for j in listed]
    if given is None and not free:
        return None
    weights = np.ones(size) if given is None else check_penalties(given, "penalty_weights")
    if len(weights) != size:
        raise InputError(
            f"penalty_weights has length {len(weights):,}. Give one for each of {size:,} features."
        )
    if len(extreme := weights[(weights > LARGEST) | ((weights > 0) & (weights < SMALLEST))]):
        raise InputError(
            f"A penalty weight is {extreme[0]:g}. Give 0, or from {SMALLEST:g} to {LARGEST:g}."
        )
    weights[free] = 0
    return None if (weights == 1).all() else weights


def _matrix(size: int, given: Any, weights: Array | None) -> PenaltyMatrix:
    if size > MAX_MATRIX_FEATURES:
        raise InputError(
            f"A penalty_matrix on {size:,} features needs matrices of {size:,}² numbers; the limit "
            f"is {MAX_MATRIX_FEATURES:,} features. Use fewer, or penalty_weights."
        )
    L = as_numbers(given, "penalty_matrix")
    if L.ndim != 2 or L.shape[1] != size:
        raise InputError(
            f"penalty_matrix has shape {L.shape}. Give a matrix with {size:,} columns, one for "
            "each feature, and a row for each combination of them to be penalised."
        )
    if sparse := is_sparse(L):
        from scipy.sparse import csr_array

        L = csr_array(L, dtype=np.float64)
    else:
        L = to_host(L).astype(np.float64)
    largest = np.abs(L.data if sparse else L).max(initial=0)
    if largest and not SMALLEST**0.5 <= largest <= LARGEST**0.5:
        raise InputError(
            f"penalty_matrix has an entry of size {largest:g}. Give finite numbers, the largest "
            f"from {SMALLEST**0.5:g} to {LARGEST**0.5:g}."
        )
    if weights is not None:  # a freed column may leave the rows dependent
        L = csr_array(L * (weights > 0)) if sparse else L * (weights > 0)
    return PenaltyMatrix.of(L)


def _per_feature(features: FeatureMap, given: Any, name: str) -> Array:
    """One for each feature; or, with no axis, one for all."""
    values, size = as_numbers(by_feature(given, features), name), features.size
    if values.shape not in ((), (size,)) or is_sparse(values):
        raise InputError(
            f"{name} has shape {values.shape}. Give a number, or one for each of {size:,} features."
        )
    return np.array(to_host(values), np.float64)


def _prior(features: FeatureMap, given: ArrayLike) -> Array | None:
    prior = _per_feature(features, given, "prior")
    if not (largest := np.abs(prior).max()) <= LARGEST:
        raise InputError(f"prior has an entry of size {largest:g}. Give numbers up to {LARGEST:g}.")
    return prior if largest else None


def _bounds(features: FeatureMap, given: Sides | None, positive: bool) -> Bounds | None:
    if given is None and not positive:
        return None
    sides: Any = (None, None) if given is None else given
    if not (
        isinstance(sides, tuple | list | np.ndarray) and np.iterable(sides) and len(sides) == 2
    ):
        raise InputError(
            "bounds is not a pair. Give (lower, upper): each None, a number, or one for each "
            "feature."
        )
    lower = _side(features, sides[0], "lower", -np.inf)
    upper = _side(features, sides[1], "upper", np.inf)
    lower, upper = np.broadcast_arrays(np.maximum(lower, 0) if positive else lower, upper)
    if len(empty := np.flatnonzero(~((lower <= upper) & (lower <= LARGEST) & (upper >= -LARGEST)))):
        low, high, which = lower.flat[empty[0]], upper.flat[empty[0]], f" {empty[0]}" * lower.ndim
        raise InputError(
            f"Coefficient{which or 's'} cannot lie from {low:g} to {high:g}"
            f"{' (with positive=True)' * bool(positive)}. Give bounds=(lower, upper) with "
            "lower ≤ upper, and None or infinity for no bound."
        )
    # A bound beyond any coefficient that float64 could square is none.
    lower, upper = np.where(lower < -1e150, -np.inf, lower), np.where(upper > 1e150, np.inf, upper)
    return Bounds(lower, upper) if np.isfinite([lower, upper]).any() else None


def _side(features: FeatureMap, given: Any, name: str, none: float) -> Array:
    if isinstance(given, tuple | list) or getattr(given, "dtype", None) == np.dtype(object):
        given = [none if each is None else each for each in by_feature(given, features)]
    return _per_feature(features, none if given is None else given, f"The {name} side of bounds")
