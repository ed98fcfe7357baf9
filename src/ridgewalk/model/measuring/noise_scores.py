"""A sample of a fit's residuals, and a test of what their sizes follow."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.special import ndtri

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.rows import Block, Rows, each_at
from ridgewalk.data.sampling import spread_out, stride_of
from ridgewalk.inference.influence import PINNED, RowModel
from ridgewalk.model.layout import gap_columns, levels_in
from ridgewalk.model.reading.sources import LARGE_ROWS
from ridgewalk.model.variance_function import Source, score_of
from ridgewalk.numerics.arrays import (
    Array,
    Indices,
    Mask,
    column_norms,
    column_squares,
    label_means,
    ratio,
)
from ridgewalk.tables.columns import Category
from ridgewalk.tables.encoding import Encoding
from ridgewalk.tables.parse.levels import MISSING
from ridgewalk.wording import quoted

FEWEST_ROWS, FEWEST_A_SIDE = 30, 10
FEWEST_SCATTERED, SCATTERED = 5, 2.5  # rows, and their median deviation over the others'
LONGEST = 32  # times a usual block, where few of its rows are wanted
FALSE_ALARMS = 0.01  # of fits to even noise
STEP = 1.5  # the least ratio of sizes that is sought on the two sides of a cut
PLACES = 20  # the independent tests that the search for it is worth
ALIKE = 1e-9  # a tag's rows that scatter by less than this share of a usual size are copies
MORE_LASTING = 1.3  # the sizes of lasting noise are jagged, so one lag understates their memory


def gaps_in(encoding: Encoding, X: Array) -> tuple[Mask, Mask]:
    """The rows with any gap, and those with one that is filled in. Where most of a category is
    blank, that is a level like the others."""
    some, filled = np.zeros((2, len(X)), bool)
    for f in encoding.features:
        if isinstance(f, Category) and MISSING in f.levels:
            k = f.levels.index(MISSING)
            rows = levels_in(encoding, f, X) == k
            some, filled = some | rows, filled | (rows & ((f.row_shares or f.shares)[k] < 1 / 2))
        elif MISSING in f.slots:
            filled |= X[:, gap_columns(encoding)[f.name]] == 1
    return some | filled, filled


class Sample(NamedTuple):
    """Rows with no filled gap, whose intervals are wider already.

    Attributes:
        roots: Of the weights.
        sizes: Of the weighted residuals, with what their leverage took restored.
        times: Or else their positions.
        tags: Their groups, or else those.
    """

    X: Array
    fitted: Array
    residuals: Array
    roots: Array
    sizes: Array
    times: Any
    tags: Any
    row: Indices

    @staticmethod
    def of(encoding: Encoding, model: RowModel, rows: Rows, most: int) -> "Sample":
        def of_block(block: Block) -> list[list[Array]]:
            fitted, weighted, q = model.parts(block)
            left = 1 - np.nan_to_num(np.vecdot(q, q))  # the lasso has no leverage
            sizes = np.abs(weighted) / np.sqrt(np.maximum(left, PINNED))
            times = block.position if block.times is None else block.times
            tags = times if block.groups is None else block.groups[:, 0]
            kept = (left > PINNED) & ~gaps_in(encoding, block.X)[1]
            residuals, roots = block.y[:, 0] - fitted, np.sqrt(block.host_weights)
            fields = block.X, fitted, residuals, roots, sizes, times, tags, block.row
            return [[each[kept] for each in fields]]

        many = rows.count > LARGE_ROWS  # too many to hash
        stride = stride_of(rows.count, most)
        sample = rows.take(spread_out(rows.count, stride) if many else rows.sample(most))
        parts = sample.reduce(
            of_block, scale=min(rows.count / sample.count, LONGEST) if many else 1
        )
        return Sample(*map(np.concatenate, zip(*parts, strict=True)))

    def score(self, source: Source) -> Array:
        return np.asarray(score_of(source, self.X, self.fitted, self.roots**2, self.times))

    def refitted(
        self, encoding: Encoding, features: FeatureMap, without: Sequence[int]
    ) -> "Sample":
        """With the sizes that a fit to these rows alone would leave. It has no rows if such a fit
        would leave too little to judge."""
        rest = Sample(*each_at(np.flatnonzero(~np.isin(self.row, without)), *self))
        coded, X, weights = encoding.coded, rest.X, rest.roots**2
        levels = levels_in(encoding, coded, X) if coded else np.zeros(len(X), int)
        shares = weights / np.bincount(levels, weights)[levels]
        both = np.column_stack([features(X[:, : features.width]), rest.fitted, rest.residuals])
        means, lengths = np.zeros((levels.max() + 1, both.shape[1])), column_norms(both)
        np.add.at(means, levels, shares[:, None] * both)
        within = (both - means[levels]) * rest.roots[:, None]
        basis, residuals = orth(ratio(within, lengths)[:, :-1], 1e-10), within[:, -1]
        left = 1 - shares - np.vecdot(basis, basis)
        sizes = np.abs(residuals - basis @ (residuals @ basis)) / np.sqrt(np.maximum(left, PINNED))
        kept = np.flatnonzero((left > PINNED) & (left.mean() > 1 / 2))
        return Sample(*each_at(kept, *rest._replace(sizes=sizes)))


class Lead(NamedTuple):
    """A score that the sizes follow, and what it is made of. That is None for a category.

    Attributes:
        rises: Whether they grow with it, by a `factor` from its low side to its high one. None
            for a category as a whole.
        with_fit: Whether they are then large where the fitted value is.
    """

    name: str
    column: Source | None
    rises: bool | None
    factor: float
    with_fit: bool


def leads(encoding: Encoding, sample: Sample, sizes: Array) -> Iterator[Lead]:
    """The clearest first. Then any steps, which few rows may lie beyond: in time, and along the
    clearest score."""
    if len(sizes) < FEWEST_ROWS:
        return
    scores, sources = _scores(encoding, sample)
    z = _rank_statistics(scores, sizes, sample)
    least = -ndtri(FALSE_ALARMS / 2 / len(z))
    clear = np.argsort(-np.abs(z).round(6), kind="stable")[: np.count_nonzero(np.abs(z) > least)]

    def lead(source: tuple[str, Source], score: Array, sign: float) -> Iterator[Lead]:
        large = score * sign > 0
        enough = FEWEST_A_SIDE <= large.sum() <= len(large) - FEWEST_A_SIDE
        if enough or _few_but_scattered(sample, large):
            factor = sizes[large].mean() / max(sizes[~large].mean(), 1e-300)
            with_fit = bool(np.vecdot(score * sign, sample.fitted) > 0)
            yield Lead(*source, bool(sign > 0), float(factor), with_fit)

    for k in clear:
        yield from lead(sources[k], scores[:, k], z[k])
    stepping = [(sources[k], scores[:, k]) for k in clear[:1]]
    if time := encoding.time:
        name = quoted(time.name)
        stepping.append(((name, dict(sources).get(name, "time")), sample.times))
    for source, score in stepping:
        if (step := _step(score, sizes)) is not None:
            (own,) = _rank_statistics(step[:, None], sizes, sample, step=True)
            if own**2 > least**2 + 2 * np.log(PLACES):
                yield from lead(source, step, own)


def _step(score: Array, sizes: Array) -> Array | None:
    """The centred indicator of the rows past the clearest of the cuts that part large sizes from
    small. Each side has two of the score's values or more, since one may be a passing shock."""
    values, place = np.unique(score, return_inverse=True)
    summed = None, _centred(normal_ranks(sizes)), sizes
    before, ranked, total = (np.bincount(place, each).cumsum()[1:-2] for each in summed)
    after = len(score) - before
    means = np.array([total / before, (sizes.sum() - total) / after])
    wanted = means.max(axis=0) > STEP * means.min(axis=0)
    wanted &= np.minimum(before, after) >= FEWEST_A_SIDE
    if not wanted.any():
        return None
    return _centred(1.0 * (score > values[1 + np.argmax(wanted * ranked**2 / before / after)]))


def _few_but_scattered(sample: Sample, rows: Mask) -> bool:
    """One far target moves a rare level's mean, and so makes all its residuals large, but alike."""
    if not FEWEST_SCATTERED <= rows.sum() < FEWEST_A_SIDE:
        return False
    sides = ((sample.residuals * sample.roots)[side] for side in (rows, ~rows))
    own, others = (np.median(np.abs(side - np.median(side))) for side in sides)
    return bool(own > SCATTERED * others)


def _scores(encoding: Encoding, sample: Sample) -> tuple[Array, list[tuple[str, Source]]]:
    """What the noise may follow, each about its mean: a column, its distance from its mean, the
    fitted value, the weight or the time."""
    scores = dict[tuple[str, Source], Array]()
    terms = zip(map(quoted, encoding.terms), encoding.continuous, sample.X.T, strict=False)
    for j, (name, is_number, column) in enumerate(terms):
        scores["the indicator " * (not is_number) + name, j] = column
        if is_number:
            scores[f"the distance of {name} from its mean", j] = np.abs(column - column.mean())
    scores["the fitted value", "fitted"] = sample.fitted
    if np.ptp(sample.roots):
        scores["the weight", "weight"] = sample.score("weight")
    if (time := encoding.time) and time.name not in compress(encoding.sources, encoding.continuous):
        scores[quoted(time.name), "time"] = sample.times
    matrix = np.column_stack([*scores.values()])
    centred = _centred(matrix)
    varies = np.ptp(matrix, axis=0) > 1e-12 * np.abs(matrix).max(axis=0)
    return centred * varies / np.maximum(np.abs(centred).max(axis=0), 1e-300), list(scores)


def normal_ranks(sizes: Array) -> Array:
    ordered = np.sort(sizes)
    ranks = np.searchsorted(ordered, sizes, "left") + np.searchsorted(ordered, sizes, "right")
    return np.asarray(ndtri(0.5 + ranks / (4 * len(sizes))))


def _rank_statistics(scores: Array, sizes: Array, sample: Sample, *, step: bool = False) -> Array:
    """For each score, its covariance with the sizes' normal ranks (Fligner and Killeen 1976), over
    a standard error. Across k tags that cannot exceed the root of k, however uneven the noise, so
    the scatter within the tags is tested too, and the clearer result counts."""
    order = np.lexsort((sample.times, sample.tags))
    scores, signed = scores[order], np.copysign(sizes, sample.residuals)[order]
    tags, times = np.unique(sample.tags[order], return_inverse=True)[1], sample.times[order]
    across = _across_tags(scores, signed, tags, step=step)
    deviations = np.abs(signed - label_means(tags, signed))
    kept = label_means(tags, deviations) > ALIKE * sizes.mean()
    if kept.sum() < len(np.unique(tags[kept])) + FEWEST_ROWS:
        return across
    scatter = deviations[kept] / np.sqrt(1 - 1 / np.bincount(tags)[tags[kept]])
    within = _within_tags(scores[kept], scatter, tags[kept], times[kept])
    return np.where(np.abs(within) > np.abs(across), within, across)


def _across_tags(scores: Array, signed: Array, tags: Indices, *, step: bool) -> Array:
    """Allows for rows of one tag, and tags in a row, that go together. A `step` itself makes the
    sizes do so, which is discounted as far as the signed residuals do not."""

    def inflation(values: Array) -> Array:
        sums, shared = _by_tag(values, tags)
        return np.asarray(np.maximum(shared, 1) * _memory(sums))

    normal = _centred(normal_ranks(np.abs(signed)))
    found = inflation(scores * normal[:, None])
    if step:
        rest = normal[:, None] - scores * ratio(normal @ scores, column_squares(scores))
        found = np.minimum(found, np.maximum(inflation(scores * rest), inflation(signed[:, None])))
    return _standardised(scores, normal, found)


def _within_tags(scores: Array, scatter: Array, tags: Indices, times: Any) -> Array:
    """Allows for tags that stray from each score's line, and for a tag's rows that follow each
    other in time."""
    scores, normal = _centred(scores), _centred(normal_ranks(scatter))
    products = scores * (normal[:, None] - scores * ratio(normal @ scores, column_squares(scores)))
    sums, shared = _by_tag(products, tags)
    shared *= 1 + 4 / len(sums)  # the line is fitted to these tags, and so lies near them
    lasting = _memory(products, ((tags[1:] == tags[:-1]) & (times[1:] > times[:-1]))[:, None])
    return _standardised(scores, normal, np.maximum(shared * _memory(sums), lasting))


def _by_tag(products: Array, tags: Indices) -> tuple[Array, Array]:
    """The sums of each run of one tag, and by how much its rows' going together inflates the
    variance of each column's total."""
    sums = np.add.reduceat(products, np.unique(tags, return_index=True)[1])
    return sums, ratio(column_squares(sums), column_squares(products))


def _centred(values: Array) -> Array:
    return np.asarray(values - values.mean(axis=0))


def _memory(series: Array, follows: Mask | bool = True) -> Array:
    """By how much each column's correlation from row to row inflates the variance of its sum."""
    centred = _centred(series)
    lasting = ratio(np.sum(centred[1:] * centred[:-1] * follows, axis=0), column_squares(centred))
    lasting = np.minimum(MORE_LASTING * lasting, (1 + lasting) / 2).clip(0)
    return np.asarray((1 + lasting) / (1 - lasting))


def _standardised(scores: Array, normal: Array, inflation: Array) -> Array:
    """Both are centred."""
    spread = np.sqrt(column_squares(scores) * normal.var())
    skew = ratio(np.sum(scores**3, axis=0) * np.mean(normal**3), spread**3)
    return _unskewed(ratio(normal @ scores, spread * np.sqrt(inflation)), skew)


def _unskewed(z: Array, skew: Array) -> Array:
    """A few rows, as of a rare level, give a statistic one long tail (Wilson and Hilferty 1931)."""
    root = np.cbrt(1 + np.maximum(skew * z, 0) / 2)
    return np.asarray(
        3 * z / (1 + root + root**2) + np.sign(z) * np.maximum(np.sign(z) * skew, 0) / 6
    )
