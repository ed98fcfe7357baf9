"""What clustered errors lack where few groups carry a term, by leaving each group out."""

from typing import Any, NamedTuple

import numpy as np

from ridgewalk.data.groups import GROUPED_SCALE, GroupSums
from ridgewalk.data.levels import split_levels
from ridgewalk.data.rows import Block, Rows, add_each
from ridgewalk.inference.influence import RowModel
from ridgewalk.inference.levels import LevelCovariance
from ridgewalk.inference.sandwich import Keys, Sandwich, more_doubt, raised
from ridgewalk.numerics.arrays import Array, Indices, Mask, column_squares

# With 30 equal groups, a 5% test of a group's own trait rejects 8.4% of true nulls; with 40, 7.6%.
FEW_GROUPS = 40
DOUBTED = 12  # effective groups; a normal trait of 40 equal groups has 13
UNEVEN, FEWEST = 6, 3.5  # groups for each effective one, and effective ones, that say little
CROWDED = 0.05  # the leverage of a group's mean beyond that of one of its rows
WORK, CELLS = 2e10, 2**22  # a group costs terms³, and a pass holds terms² for each
UNSEEN = 1 / 9  # of the typical variance: a clustered one below that says nothing
SINGULAR = 1e-8  # a term of one group is left as it is without that group


class _Way(NamedTuple):
    """One way to group the rows.

    Attributes:
        keys: The groups, from the most leverage to the least.
        crowded: Whether the terms fit much of their means, and not by an effect for each.
        effective: For the intercept and each slope, how many equal groups would be as informative
            about its variance (Carter, Schnepel and Steigerwald 2017), if half of the noise is
            shared.
        typical: That variance, if each group's rows share as much noise as they do on average.
    """

    keys: Any
    crowded: bool
    effective: Array
    typical: Array


def with_excess(
    errors: Sandwich, model: RowModel, rows: Rows, groups: Keys, shown: Mask, *, named: bool = False
) -> Sandwich:
    """With the `effective` groups of the coefficients `shown` and, unless the user has `named`
    these errors, the `excess` that their tests call for.

    A group that carries a term has fitted much of its own noise, which its residuals then lack.
    The jackknife makes up for that (MacKinnon, Nielsen and Webb 2023), and is widened as for a t
    of the effective groups. The residuals of one or two say nothing, so typical ones stand in,
    and a standard error that is far below those is itself `widened`.
    """
    errors, count = errors._replace(excess=None if named else 0 * errors.meat), errors.clusters or 1
    if not ((shown := shown & ~np.asarray(errors.spread)).any() and np.isfinite(errors.meat).all()):
        return errors
    ways = _ways(model, rows, groups)
    effective = np.where(shown, np.min([way.effective for way in ways], axis=0), np.inf)
    errors = errors._replace(effective=effective)
    every = count < FEW_GROUPS or any(way.crowded for way in ways)
    doubted = np.flatnonzero(shown if every else effective < DOUBTED)
    if named or not len(doubted):
        return errors
    left_out = errors.meat
    for k, way in enumerate(ways):
        moves, scores = _left_out(model, rows, groups, k, way.keys)
        share = 1 - 1 / len(way.keys)
        left_out = left_out + share * moves - errors.correction / share * scores
    every_term = model.covariance.coefficients()
    terms, effective = every_term[doubted], effective[doubted]
    plain, variances = (np.vecdot(terms @ meat, terms) for meat in (errors.meat, left_out))
    variances = np.maximum(plain, variances) * more_doubt(effective + 1, errors.dof)
    typical = np.max([way.typical for way in ways], axis=0)[doubted]
    needy = effective < max(count / UNEVEN, FEWEST)
    needy |= np.abs(plain) < SINGULAR * typical  # as when the terms fit each group's mean
    unseen = needy & (np.abs(plain) < UNSEEN * typical)
    variances = np.maximum(variances, typical * needy)
    whole = raised(left_out if every else errors.meat, terms, variances, terms)
    meat = raised(errors.meat, terms[unseen], variances[unseen], terms[unseen])
    before, after = (np.vecdot(every_term @ each, every_term) for each in (errors.meat, meat))
    return errors._replace(meat=meat, excess=whole - meat, widened=after > before + after / 100)


def _ways(model: RowModel, rows: Rows, groups: Keys) -> list[_Way]:
    coefficients, noise = model.covariance.coefficients(), model.covariance.sigma**2

    def of_block(block: Block) -> list[GroupSums]:
        _, residual, q = model.parts(block)
        pull, root, q = q @ coefficients.T, np.sqrt(block.host_weights), _of_terms(model, q)
        rest = np.column_stack([np.vander(residual, 3), root**2, np.vecdot(q, q)])
        terms = (pull**2, None), (pull, None), (q, root), (rest, None)
        return [GroupSums.of(keys, terms) for keys in groups(block).T]

    def way(sums: GroupSums) -> _Way:
        keys, (own, shared, means, rest) = sums.total()
        squares, total, size, weight, leverage = rest.T
        pairs = np.sum((total**2 - squares) / size**2) / (np.sum(1 - 1 / size) or 1)
        each, of_means = own + shared**2, np.vecdot(means, means) / weight
        more = np.clip(pairs, 0, noise) * (shared**2 - own).sum(axis=0)
        return _Way(
            keys[np.argsort(-leverage)],
            np.mean((of_means - leverage / size) * (of_means < 1 - SINGULAR)) > CROWDED,
            1 / (column_squares(each / (each.sum(axis=0) + 1e-300)) + 1e-300),
            noise * own.sum(axis=0) + more,
        )

    return [way(sums) for sums in rows.reduce(of_block, add_each, GROUPED_SCALE)]


def _left_out(model: RowModel, rows: Rows, groups: Keys, way: int, keys: Any) -> Array:
    """The summed squares of how far the fit moves without each group, and those of their scores.
    Of many groups, the first ones are enough."""
    size = model.covariance.root.shape[1] + 1
    keys, step = keys[: int(np.clip(WORK // size**3, FEW_GROUPS, 1000))], CELLS // size**2 or 1
    squares = np.zeros((2, size, size))
    for start in range(0, len(keys), step):
        some = keys[start : start + step]
        grams, lost = _grams(model, rows, lambda block: groups(block)[:, way], some)
        scores, others = grams[:, :-1, -1], (1 + SINGULAR) * np.eye(size) - lost[:, :-1, :-1]
        moves = np.linalg.solve(others, lost[:, :-1, -1:])[:, :, 0]
        squares += [moves.T @ moves, scores.T @ scores]
    return squares


def _grams(model: RowModel, rows: Rows, groups: Keys, keys: Any) -> tuple[Array, Array]:
    """Of the whitened rows and the residuals, for each of some groups; and what the fit loses
    without it. That is more if it moves the means of eliminated levels (Woodbury's identity)."""
    size, keys = model.covariance.root.shape[1] + 2, np.sort(keys)

    def by_group(values: Array, places: Indices) -> Array:
        order = np.argsort(places, kind="stable")
        parts = np.split(values[order], places[order].searchsorted(np.arange(1, len(keys))))
        return np.array([part.T @ part for part in parts])

    def of_block(block: Block) -> list[Any]:
        if not len(chosen := np.flatnonzero(np.isin(groups(block), keys))):
            return [np.zeros((len(keys), size, size)), GroupSums([])]
        block = block.take(chosen)
        (_, residual, q), places = model.parts(block), keys.searchsorted(groups(block))
        of_level, both = q[:, 0].copy(), np.column_stack([_of_terms(model, q), residual])
        if not isinstance(model.covariance, LevelCovariance):
            return [by_group(both, places), GroupSums([])]
        cells = split_levels(block.X)[1].astype(np.int64) * len(keys) + places
        return [
            by_group(both, places),
            GroupSums.of(cells, [(both, of_level), (of_level**2, None)]),
        ]

    grams, in_levels = rows.reduce(of_block, add_each, GROUPED_SCALE)
    if not in_levels.parts:
        return grams, grams
    cells, (sums, leverage) = in_levels.total()
    left = np.where(leverage < 1 - SINGULAR, 1 - leverage, np.inf)
    return grams, grams + by_group(sums / np.sqrt(left)[:, None], cells % len(keys))


def _of_terms(model: RowModel, q: Array) -> Array:
    """The first entry serves all eliminated levels, and is no one term."""
    if isinstance(model.covariance, LevelCovariance):
        q[:, 0] = 0
    return q
