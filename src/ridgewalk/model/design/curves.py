"""Which columns get a curve, and where its knots are."""

import numpy as np

from ridgewalk.data.groups import distinct
from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.sampling import scramble
from ridgewalk.data.splines import Spline
from ridgewalk.errors import InputError
from ridgewalk.model.options import Options
from ridgewalk.names import match_names
from ridgewalk.numerics.arrays import Array
from ridgewalk.tables.encoding import Encoding
from ridgewalk.wording import quoted

KNOTS = 10
ENOUGH_VALUES = 10  # for smooth="auto"; a column that is named needs three
SAMPLE = 4096  # distinct values, on whose quantiles the knots are put


def splines_of(
    rows: Rows, encoding: Encoding, options: Options, knots: dict[int, int]
) -> tuple[Spline, ...]:
    """Some columns may be given a number of `knots`."""
    if not options.smooth:
        return ()
    numeric = {encoding.sources[j]: j for j in np.flatnonzero(encoding.continuous).tolist()}
    auto = options.smooth == ("auto",)
    known = list(dict.fromkeys([*encoding.names, *encoding.explained]))
    named = list(numeric) if auto else match_names(options.smooth, known, "The model")
    columns = [j for name, j in numeric.items() if name in named]

    def of_block(block: Block) -> list[Array]:
        return [_sampled(block.X[:, j]) for j in columns]

    def merge(left: list[Array], right: list[Array]) -> list[Array]:
        return [_sampled(np.append(a, b)) for a, b in zip(left, right, strict=True)]

    samples = dict(zip(columns, rows.reduce(of_block, merge, scale=10), strict=True))
    splines = []
    for name in (name for name in encoding.names if name in named):
        sample = samples[numeric[name]] if name in numeric else np.empty(0)
        if len(sample) >= (ENOUGH_VALUES if auto else 3):
            own = _knots(sample, knots.get(column := numeric[name], KNOTS))
            splines.append(Spline.on(column, own, sample))
        elif not auto:
            raise InputError(
                f"A curve needs a column of numbers or dates with three values or more, and "
                f"{quoted(name)} is not one. Give it no curve."
            )
    return tuple(splines)


def _sampled(values: Array) -> Array:
    """The distinct values of least hash, which the order of the rows cannot change."""
    keys = scramble(np.ascontiguousarray(values + 0.0).view(np.uint64))
    return np.unique(values[keys <= distinct(keys)[:SAMPLE][-1]])


def _knots(sample: Array, count: int) -> Array:
    """The outermost values are left to the straight ends, or a curve would swing to meet them."""
    outer = max(1, len(sample) // 200) * (len(sample) >= 2 * KNOTS)
    inner = sample[outer : len(sample) - outer]
    return np.quantile(inner, np.linspace(0, 1, min(count, len(inner))))
