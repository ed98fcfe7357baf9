"""The ways to validate. Each gives its error, and its splits unless it leaves one row out."""

from unittest import mock

import dask
import dask.array as da
import numpy as np
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit

import ridgewalk as rw
from ridgewalk.model.reading import sources
from routes.problems import as_large_sparse, has_free, has_powers, is_bounded, is_not_a_tables
from routes.registry import route

VALIDATIONS = {}


def splits(case, splitter):
    used = np.arange(len(case.y)) if case.w is None else np.flatnonzero(case.w)
    return [(used[train], used[test]) for train, test in splitter.split(used)]


def beside_others(case, cv, problem=None, **more):
    """The case's penalty in a grid with others, which must not change its score."""
    return rw.cross_validate(problem or case.problem(), [1e7, case.alpha], cv, **more).mse[1]


@route(VALIDATIONS, unless=is_bounded)
def leave_one_out(case):
    return beside_others(case, "loo"), None


@route(VALIDATIONS, unless=is_bounded)
def leave_one_out_alone(case):
    return rw.cross_validate(case.problem(), [case.alpha]).mse[0], None


@route(VALIDATIONS, unless=is_bounded)
def the_evidences_errors(case):
    return beside_others(case, "evidence"), None


@route(VALIDATIONS)
def a_fold_for_each_row(case):
    return beside_others(case, len(each := splits(case, LeaveOneOut()))), each


@route(VALIDATIONS)
def splitter(case):
    return beside_others(case, KFold(3)), splits(case, KFold(3))


@route(VALIDATIONS)
def overlapping_splits(case):
    each = splits(case, KFold(3)) + splits(case, KFold(4))[:1]
    return beside_others(case, each), each


def a_quarter(case):
    return splits(case, ShuffleSplit(1, test_size=0.25, random_state=0))


@route(VALIDATIONS)
def one_split(case):
    return beside_others(case, 0.25), a_quarter(case)


@route(VALIDATIONS)
def one_splits_training_side(case):
    curve = rw.degree_curve(case.problem(), [case.degree], 0.25)
    return curve.training[0], [(train, train) for train, _ in a_quarter(case)]


@route(VALIDATIONS, unless=has_powers)
def one_split_of_large_sparse(case):
    with as_large_sparse(case) as problem:
        return beside_others(case, 0.25, problem), a_quarter(case)


@route(VALIDATIONS, unless=has_free)
def one_split_on_dask(case):
    model = case.tuned(0.25)
    with dask.config.set(scheduler="sync"):
        return model.fit(da.from_array(case.X, (4, -1)), case.y, case.w).cv_mse_[0], a_quarter(case)


@route(VALIDATIONS)
def groups(case):
    labels, each = np.zeros(len(case.y), int), splits(case, KFold(3))
    for k, (_, test) in enumerate(each):
        labels[test] = k
    return beside_others(case, 3, groups=labels), each


@route(VALIDATIONS)
def degree_curve(case):
    curve = rw.degree_curve(case.problem(), [case.degree], KFold(3))
    return curve.validation[0], splits(case, KFold(3))


@route(VALIDATIONS)
def degree_map(case):
    found = rw.degree_map(case.problem(), [case.degree], [case.alpha, 1e7], KFold(3))
    return found.validation[0, 0], splits(case, KFold(3))


@route(VALIDATIONS, unless=has_powers)
def large_sparse_folds(case):
    with as_large_sparse(case) as problem:
        return beside_others(case, KFold(3), problem), splits(case, KFold(3))


@route(VALIDATIONS, unless=lambda case: has_free(case) or is_bounded(case))
def dask_leave_one_out(case):
    model = case.tuned(None)
    with dask.config.set(scheduler="sync"):
        return model.fit(da.from_array(case.X, (4, -1)), case.y, case.w).cv_mse_[0], None


def is_rescaled_by_a_table(case):
    """Its leave-one-out standardises each training side by itself, and has a test of its own."""
    return bool(case.standardize and case.alpha and not (case.l1 or is_not_a_tables(case)))


@route(VALIDATIONS, unless=lambda case: is_not_a_tables(case) or is_rescaled_by_a_table(case))
def a_tables_error(case):
    return rw.fit(case.table, "y", **case.options).to_dict()["cv_rmse"] ** 2, None


@route(VALIDATIONS, unless=lambda case: case.alpha or case.l1 or case.general)
def a_streamed_ridges_least_squares_error(case):
    with mock.patch.object(sources, "HELD_CELLS", 0), rw.errors.quietly():
        model = rw.fit(case.table, "y", **case.options | {"alpha": 1e12, "cv": "loo"})
    return model.to_dict()["ols_cv_rmse"] ** 2, None
