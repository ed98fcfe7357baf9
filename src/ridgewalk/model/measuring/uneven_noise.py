"""Whether the residuals are larger in some rows than in others, and what follows from that."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri

from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.sampling import at_random
from ridgewalk.formula.scale import Scale
from ridgewalk.inference.infer import Inference
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.reading.sources import LARGE_ROWS
from ridgewalk.numerics.arrays import Array, column_squares, ratio
from ridgewalk.tables.columns import Quantity
from ridgewalk.wording import quoted

FEWEST_ROWS, FEWEST_A_SIDE, MOST_ROWS = 30, 10, 2000
FALSE_ALARMS = 0.01  # of fits to even noise
MORE_LASTING = 1.3  # the sizes of lasting noise are jagged, so one lag understates their memory
UNEVEN = 1.3  # a smaller ratio of sizes does little harm to a test or an interval


def about_uneven_noise(
    posed: PosedTable, inference: Inference, scale: Scale | None, rows: Rows
) -> Iterator[str]:
    """Of the scores that the residuals' sizes follow, the clearest."""
    X, fitted, sizes, tags = _sampled(posed, inference, rows)
    if len(sizes) < FEWEST_ROWS:
        return
    scores, names = _scores(posed, X, fitted)
    z = _rank_statistics(scores, sizes, tags)
    clear = np.count_nonzero(np.abs(z) > -ndtri(FALSE_ALARMS / 2 / len(z)))
    for k in np.argsort(-np.abs(z).round(6), kind="stable")[:clear]:
        large = scores[:, k] * z[k] > 0
        factor = sizes[large].mean() / max(sizes[~large].mean(), 1e-300)
        if factor > UNEVEN and FEWEST_A_SIDE <= large.sum() <= len(large) - FEWEST_A_SIDE:
            there, other = ("high", "low") if z[k] > 0 else ("low", "high")
            verb = "grows" if z[k] > 0 else "shrinks"
            times = f"{factor:.1f}" if factor < 100 else "over 100"
            grows = bool(np.vecdot(scores[:, k] * z[k], fitted) > 0)
            yield (
                f"The {'weighted ' * rows.weighted}noise {verb} with {names[k]}: the residuals are "
                f"{times} times as large where that is {there} as where it is {other}, so "
                "prediction intervals are too narrow there. "
                + " ".join(_advice(posed, inference, scale, grows=grows))
            )
            return


def _sampled(posed: PosedTable, inference: Inference, rows: Rows) -> tuple[Any, ...]:
    """X, the fitted values, the studentised residuals' sizes, and the groups, times or positions.
    Rows with a filled gap are left out, since their intervals are wider already."""
    numbers = (f for f in posed.encoding.features if isinstance(f, Quantity))
    gaps = [posed.encoding.terms_of(f.name)[-1] for f in numbers if f.missing_share]

    def of_block(block: Block) -> list[list[Array]]:
        found = inference.model.influence(block)
        tags = block.position if block.tags is None else block.tags.reshape(len(block), -1)[:, 0]
        kept = np.isfinite(found.studentized) & ~block.X[:, gaps].any(axis=1)
        return [[each[kept] for each in (block.X, found.fitted, np.abs(found.studentized), tags)]]

    many = rows.count > LARGE_ROWS  # too many to hash
    sample = rows.take(at_random(rows.count, MOST_ROWS) if many else rows.sample(MOST_ROWS))
    return tuple(map(np.concatenate, zip(*sample.reduce(of_block), strict=True)))


def _scores(posed: PosedTable, X: Array, fitted: Array) -> tuple[Array, list[str]]:
    """What the noise may follow, each about its mean: a column, its distance from its mean, or the
    fitted value."""
    encoding, scores = posed.encoding, dict[str, Array]()
    terms = zip(encoding.terms, encoding.continuous, X.T, strict=False)
    for name, is_number, column in terms:
        scores["the indicator " * (not is_number) + quoted(name)] = column
        if is_number:
            scores[f"the distance of {quoted(name)} from its mean"] = np.abs(column - column.mean())
    scores["the fitted value"] = fitted
    matrix = np.column_stack([*scores.values()])
    centred = matrix - matrix.mean(axis=0)
    varies = np.ptp(matrix, axis=0) > 1e-12 * np.abs(matrix).max(axis=0)
    return centred * varies / np.maximum(np.abs(centred).max(axis=0), 1e-300), list(scores)


def _rank_statistics(scores: Array, sizes: Array, tags: Any) -> Array:
    """For each score, its covariance with the sizes' normal ranks (Fligner and Killeen 1976), over
    a standard error. That allows for rows of one tag, and tags in a row, that go together."""
    ordered, order = np.sort(sizes), np.argsort(tags, kind="stable")
    ranks = np.searchsorted(ordered, sizes, "left") + np.searchsorted(ordered, sizes, "right")
    normal = ndtri(0.5 + ranks / (4 * len(sizes)))
    products = (scores * (normal - normal.mean())[:, None])[order]
    sums = np.add.reduceat(products, np.unique(tags[order], return_index=True)[1])
    shared = ratio(column_squares(sums), column_squares(products))
    centred = sums - sums.mean(axis=0)
    lasting = ratio(np.sum(centred[1:] * centred[:-1], axis=0), column_squares(centred)).clip(0)
    lasting = np.minimum(MORE_LASTING * lasting, (1 + lasting) / 2)
    inflation = np.maximum(shared, 1) * (1 + lasting) / (1 - lasting)
    return ratio(sums.sum(axis=0), np.sqrt(column_squares(scores) * normal.var() * inflation))


def _advice(
    posed: PosedTable, inference: Inference, scale: Scale | None, *, grows: bool
) -> Iterator[str]:
    """Only what this fit can take up, and does not do already."""
    target = posed.encoding.target
    if scale and scale.function:
        yield f"Predictions are biased, since undoing {quoted(target)} assumes even noise."
    tails = posed.reading.profile.columns[target].statistics("number").tails
    remedies = ["a missing term", "other weights" if posed.rows.weighted else "weights"]
    remedies += ["a logarithm of the target"] * (grows and min(tails, default=0) > 0 and not scale)
    yield f"Consider {', '.join(remedies[:-1])} or {remedies[-1]}."
    if inference.sandwich.kind != "classical":
        yield "The coefficients' intervals allow for it."
    else:
        robust = "; with --errors hc3 they do not" * (inference.errors == "classical")
        yield f"The coefficients' intervals assume even noise too{robust}."
