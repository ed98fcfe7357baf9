"""The ways to fit a table. Each gives the coefficients, the fitted values and the digits."""

from pathlib import Path
from unittest import mock

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

import ridgewalk as rw
from ridgewalk.model.reading import sources
from routes.problems import is_not_a_tables
from routes.registry import route

TABLE_FITS = {}


def of_model(model, table):
    return list(model.coefficients.values()), model.predict(table), model.to_dict()["digits"]


@route(TABLE_FITS, unless=is_not_a_tables)
def frame(case):
    return of_model(rw.fit(case.table, "y", **case.options), case.table)


@route(TABLE_FITS, unless=is_not_a_tables)
def dask_frame(case):
    with dask.config.set(scheduler="sync"):
        return of_model(rw.fit(dd.from_pandas(case.table, 2), "y", **case.options), case.table)


@route(TABLE_FITS, unless=is_not_a_tables)
def parquet_file(case):
    case.table.to_parquet("t.parquet")
    return of_model(rw.fit("t.parquet", "y", **case.options), case.table)


@route(TABLE_FITS, unless=is_not_a_tables)
def streamed_csv_file(case):
    case.table.astype(float).to_csv("t.csv", index=False)
    with mock.patch.object(sources, "HELD_CELLS", 0):
        return of_model(rw.fit("t.csv", "y", cv=3, **case.options), case.table)


@route(TABLE_FITS, unless=is_not_a_tables)
def saved_model(case):
    rw.fit(case.table, "y", **case.options).save("m.json")
    return of_model(rw.load(Path("m.json")), case.table)


def is_not_a_formulas(case):
    """Only columns are dependent to float32's precision. A product is taken to be exact."""
    return is_not_a_tables(case) or case.truth is not case.X


def by_formula(case):
    """Powers come from `poly`. Otherwise the last column is the exact product of two others."""
    table, options = case.table, case.options
    *columns, last = (f"x{j}" for j in range(case.X.shape[1]))
    if (degree := options.pop("degree")) > 1:
        terms = [f"poly({last}, {degree})"]
    else:
        twos = np.resize([1.0, -2, 4], len(table))
        table, terms = table.assign(a=table.pop(last) / twos, b=twos), [*columns, "a:b"]
    intercept = options.pop("fit_intercept")
    formula = f"y ~ {' + '.join(terms)}{'' if intercept else ' - 1'}"
    return rw.fit(table, formula=formula, **options), table


@route(TABLE_FITS, unless=is_not_a_formulas)
def formula(case):
    return of_model(*by_formula(case))


@route(TABLE_FITS, unless=is_not_a_formulas)
def saved_formula(case):
    model, table = by_formula(case)
    model.save("m.json")
    return of_model(rw.load("m.json"), table)


@route(TABLE_FITS, unless=lambda case: is_not_a_tables(case) or not case.intercept)
def absorbed_levels(case):
    """The rows twice at half their weight, in two levels that have different intercepts."""
    table = case.table.assign(w=0.5 if case.w is None else case.w / 2)
    both = pd.concat([table.assign(level="a"), table.assign(level="b", y=table.y + 1)])
    model = rw.fit(both, "y", absorb="level", **case.options | {"weights": "w"})
    coef, digits = list(model.coefficients.values()), model.to_dict()["digits"]
    return coef, model.predict(table.assign(level="a")), digits
