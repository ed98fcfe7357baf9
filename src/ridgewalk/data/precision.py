"""The precision that each column's values came in.

float32 is recognised by its values, not by its type, which a mixed frame, a file or a conversion
loses. Whole numbers, which it holds exactly, count as exact.
"""

import numpy as np

from ridgewalk.data.sampling import at_random
from ridgewalk.numerics.arrays import Array, Mask, Tensor, namespace, on_device, take_rows, to_host

SINGLE = 2.0**-23  # float32's epsilon
CHANCE = 1e-3  # decimals count as printed float32 if other ones would look so at most this often
_POWERS_OF_TEN = 10.0 ** np.arange(-300, 301)  # far quicker to look up than to raise
# By a float64's exponent: what makes its ninth digit the units, or for some values its tenth.
_TO_NINE_DIGITS = 10.0 ** np.clip(8 - np.floor(np.arange(-1023, 1025) * np.log10(2)), -300, 300)


def half_precision(X: Tensor) -> float:
    """The epsilon of float16 or bfloat16, whose values look like any short ones; else 0."""
    half = "float16" in str(X.dtype) if on_device(X) else X.dtype.char == "e"
    return float(namespace(X).finfo(X.dtype).eps) if half else 0.0


def coarser(first: Array | None, second: Array | None) -> Array | None:
    """The precision of two sets of rows together."""
    known = [each for each in (first, second) if each is not None]
    return np.max(known, axis=0) if known else None


def column_precision(X: Tensor, rows: int) -> Array | None:
    """SINGLE for each column that was rounded to float32, and 0 for the others; None if none was.

    Up to `rows` rows are sampled, but a column is left as soon as it has shown what it is.
    """
    first = np.ascontiguousarray(to_host(X[0, :]))
    scaled = first * _TO_NINE_DIGITS.take(first.view(np.int64) >> 52)
    stored, printed = first.astype(np.float32) == first, _are_equal(np.rint(scaled), scaled)
    undecided = (stored | printed).nonzero()[0]
    precision, rows = np.zeros(X.shape[1]), min(rows, 64) if on_device(X) else rows
    if not len(undecided):
        return None
    for count in sorted({min(rows, 64), rows}):
        sample = X if count >= X.shape[0] else take_rows(X, at_random(X.shape[0], count))
        possible, shown = _as_float32(to_host(sample)[:, undecided])
        precision[undecided[possible & shown]] = SINGLE
        undecided = undecided[possible & ~shown]
    return precision if precision.any() else None


def _as_float32(values: Array) -> tuple[Mask, Mask]:
    """For each column: whether it could be float32, and whether it shows float32's rounding."""
    single = values.astype(np.float32)
    stored = single == values
    fractional = (values != np.rint(values)) | (np.abs(values) > 2**24)
    possible = stored.all(axis=0)
    shown = (fractional & (single.view(np.uint32) % 8 > 0)).any(axis=0)  # the last bits are in use
    # A float32 is printed with the fewest digits that identify it, which is at most nine.
    if len(text := np.flatnonzero(~possible)):
        values, widened = values[:, text], single[:, text].astype(np.float64)
        short = _has_digits(values, widened, 6) | _has_digits(values, widened, 7) | stored[:, text]
        eight, nine = (_has_digits(values, widened, digits) for digits in (8, 9))
        # Any decimal passes with the chance of its last digit's unit over float32's spacing.
        unit = 10.0 ** (np.floor(np.log10(np.abs(widened))) - np.where(eight, 7, 8))
        chance = np.minimum(unit / np.spacing(np.abs(single[:, text])), 1).prod(0, where=~short)
        possible[text], shown[text] = (short | eight | nine).all(axis=0), chance < CHANCE
    return possible, shown


def _has_digits(values: Array, source: Array, digits: int) -> Mask:
    """Whether the values are `source` rounded to so many significant decimal digits."""
    decade = np.floor(np.log10(np.abs(source))).astype(np.intp)  # of 0 or NaN it does not matter
    scale = _POWERS_OF_TEN.take(digits - 1 + 300 - decade, mode="clip")
    return _are_equal(np.rint(source * scale), values * scale)


def _are_equal(whole: Array, scaled: Array) -> Mask:
    """But for the rounding of numbers up to 2e9."""
    return np.asarray(np.abs(whole - scaled) < 1e-6)
