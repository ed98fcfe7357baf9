"""Curves that are too stiff for their rows, as ten knots are for a day with two rush hours."""

from collections.abc import Callable, Sequence

import numpy as np

from ridgewalk.data.rows import Block, Rows, add_each
from ridgewalk.data.splines import Spline
from ridgewalk.numerics.arrays import Array

FINER = 19, 37, 73  # knots; each halves the intervals of the last
BINS = 32  # between two knots
PRICE = 3  # of a knot, in variances of the noise; by chance it gains 1
WORTH_IT = 1e-4  # of the residuals' squares, for each knot
ROWS_A_KNOT = 4


def knots_wanted(
    splines: Sequence[Spline], rows: Rows, equation: Callable[[Array], Array]
) -> dict[int, int]:
    """By column, for the curves in whose residuals more knots would clearly find a pattern."""
    edges = [_edges(spline) for spline in splines]

    def of_block(block: Block) -> list[Array]:
        weights, residual = block.host_weights, (block.y - equation(block.X))[:, 0]
        sums = [weights @ residual**2]
        for spline, own in zip(splines, edges, strict=True):
            bins = own.searchsorted(x := block.X[:, spline.column])
            each = weights, weights * (x - own[0]), weights * residual
            sums.append(np.array([np.bincount(bins, values, len(own) + 1) for values in each]))
        return sums

    rss, *binned = rows.reduce(of_block, add_each, scale=4)
    wanted = (_wanted(s, b, float(rss), rows.count) for s, b in zip(splines, binned, strict=True))
    return {s.column: k for s, k in zip(splines, wanted, strict=True) if k > len(s.knots)}


def _edges(spline: Spline) -> Array:
    places = np.arange(len(spline.knots))
    edges = np.interp(np.linspace(0, places[-1], BINS * places[-1] + 1), places, spline.knots)
    return np.append(np.nextafter(edges[0], -np.inf), edges)  # the first knot's value has a bin


def _wanted(spline: Spline, sums: Array, rss: float, count: int) -> int:
    """From the weights of the bins, and their weighted sums of x and of the residuals."""
    weights, x, residuals = sums[:, sums[0] > 0]
    x, root = x / weights + spline.knots[0], np.sqrt(weights)

    def explained(curve: Spline) -> float:
        line = np.vander((x - x[0]) / np.ptp(x), 2)
        design = root[:, None] * np.hstack([line, curve(x)])
        return float(np.sum((design @ np.linalg.lstsq(design, residuals / root)[0]) ** 2))

    plain, net = explained(spline), {len(spline.knots): 0.0}
    for knots in {min(each, len(x) - 2) for each in FINER}:
        if len(spline.knots) < knots <= count / ROWS_A_KNOT:
            finer = Spline.on(spline.column, np.quantile(x[1:-1], np.linspace(0, 1, knots)), x)
            gain = explained(finer) - plain
            price = PRICE * (rss - plain - gain) / (count - knots) + WORTH_IT * rss
            net[knots] = gain - price * max(knots - len(spline.knots), FINER[0] // 2)
    best = max(sorted(net), key=net.__getitem__)
    # The penalty makes spare knots harmless, but no interval allows for too few.
    return min(2 * best - 1, max(net)) if net[best] > 0 else best
