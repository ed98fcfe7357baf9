"""Which rows are held out together."""

import contextlib
import functools
import heapq
import math
import numbers
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ridgewalk.data.array_rows import ArrayRows
from ridgewalk.data.groups import KeyIndex
from ridgewalk.data.labels import check_paired
from ridgewalk.data.rows import Block, Rows
from ridgewalk.data.sampling import scramble
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices, on_device, take_rows, to_host
from ridgewalk.options import check_count
from ridgewalk.selection.row_order import RowOrder

EARLY_ERRORS = 4  # times the later folds' mean squared error

Split = tuple[Indices, Indices]  # positions of the training rows, and of the held-out ones


@dataclass(frozen=True, eq=False)
class Splits:
    """Train and test positions, counted among the rows of positive weight."""

    pairs: list[Split]

    @property
    def count(self) -> int:
        return len(self.pairs)

    @property
    def name(self) -> str:
        return f"{self.count} splits" if self.count > 1 else "one split"

    def listed(self, rows: Rows) -> "Splits":
        return self


@dataclass(frozen=True)
class Folds:
    """Gives each row a fold, from 0 up to `count`. Rows of fold −1 are never held out."""

    name: str
    count: int
    label: Callable[[Block], Indices]
    forward: bool = False  # each fold is predicted from the earlier ones only
    untested: frozenset[int] = frozenset()  # forward ones that are only trained on, like the first

    def split(self, block: Block) -> Iterator[tuple[int, Block]]:
        """Each fold that the block has rows of, and those rows."""
        labels = self.label(block).astype(np.min_scalar_type(-self.count))  # to sort by radix
        order = np.argsort(labels, kind="stable")
        for run in np.split(order, np.flatnonzero(np.diff(labels[order]) != 0) + 1):
            yield int(labels[run[0]]), block.take(run)

    def listed(self, rows: Rows) -> Splits:
        """For these rows, if each fold trains on all the others. Only positions are read."""
        every = np.arange(rows.count)
        labels = self.label(Block(None, None, None, rows.feature_map, every, every))
        tested = np.unique(labels[labels >= 0])
        return Splits([(every[labels != k], every[labels == k]) for k in tested])


def shuffled(count: int, seed: int = 0) -> Folds:
    """Every run of `count` rows is dealt to the folds in a random order.

    A row's fold depends only on its position, so arrays, streams and partitions all agree.
    """
    return Folds(f"{count}-fold", count, functools.partial(_deal, count, seed))


def _deal(count: int, seed: int, block: Block) -> Indices:
    first = block.position[0] // count * count
    cards = np.arange(first, (block.position[-1] // count + 1) * count, dtype=np.uint64)
    keys = scramble(cards + scramble(np.array([seed], np.uint64)))
    folds: Indices = keys.reshape(-1, count).argsort(axis=1).ravel()
    return np.asarray(folds[block.position - first])


def consecutive(count: int, rows: int, runs: int = 1) -> Folds:
    """Each fold has so many runs of rows, taken in turn. With one, they are those of `KFold`."""
    size, longer = divmod(rows, count * runs)
    ends = np.cumsum(size + (np.arange(count * runs) < longer))
    name = f"{count}-fold consecutive"
    return Folds(name, count, lambda block: ends.searchsorted(block.position, "right") % count)


def _suited(rows: Rows, count: int, seed: int) -> Folds:
    """Shuffled, unless that would part rows that belong together. If those are sorted too, one run
    for each fold would hold out a whole end of their range."""
    order = RowOrder.of(rows)
    if not order.has_like_neighbours:
        return shuffled(count, seed)
    return consecutive(count, rows.count, 2 if order.is_sorted else 1)


def by_group(groups: Any, sizes: Any, count: int) -> Folds:
    """Folds of like size that keep rows with one tag together, planned on some tags' sizes."""
    order = np.argsort(groups)
    groups, sizes = groups[order], sizes[order]
    if len(groups) < 2:
        raise InputError("All rows are in one group, so none can be held out. Give 2 or more.")
    count = min(count, len(groups))
    # The largest group left goes to the lightest fold. Each is held as its load·count + its number.
    loads, largest = list(range(count)), np.argsort(-sizes, kind="stable")
    steps = (sizes[largest].astype(np.int64) * count).tolist()
    fold, index = np.empty(len(groups), np.intp), KeyIndex(groups)
    fold[largest] = [heapq.heapreplace(loads, loads[0] + step) % count for step in steps]

    def label(block: Block) -> Indices:
        tags = block.groups if block.groups.ndim == 1 else block.groups[:, 0]
        found = index.find(tags)
        labels, unplanned = fold[found], groups[found] != tags
        labels[unplanned] = tags[unplanned] % count
        return labels

    return Folds(f"{count}-fold by group", count, label)


def by_time(times: Any, sizes: Any, count: int) -> Folds:
    """`count` periods, each predicted from all that came before. Equal times stay together."""
    order = np.argsort(times)
    ranks = np.arange(1, count + 1) * (int(sizes.sum()) - 1) // (count + 1)
    cuts = np.unique(times[order][np.searchsorted(sizes[order].cumsum(), ranks, side="right")])
    cuts = cuts[cuts < np.max(times)]
    if not len(cuts):
        raise InputError("Nearly all rows have the same time, so there is no future to predict.")
    name = f"{len(cuts)}-fold forward in time"
    return Folds(name, len(cuts) + 1, lambda block: cuts.searchsorted(block.times), forward=True)


def early_ones_stray(errors: Array, floor: float) -> bool:
    """Whether the first half of forward folds have so large a mean squared error that it would
    outweigh the rest, and say nothing of a fit to all the rows."""
    early, late = np.split(errors, [len(errors) // 2])
    return bool(len(early) and early.mean() > EARLY_ERRORS * max(late.mean(), floor))


def only_trained_on(folds: Folds, labels: Iterable[int]) -> Folds:
    """Folds forward in time, of which these are not held out."""
    untested = folds.untested.union(labels)
    name = f"{folds.count - 1 - len(untested)}-fold forward in time"
    return replace(folds, name=name, untested=untested)


def later_half(folds: Folds) -> Folds:
    """Of those that are held out."""
    tested = [label for label in range(1, folds.count) if label not in folds.untested]
    return only_trained_on(folds, tested[: len(tested) // 2])


def each_alone(positions: Indices) -> Folds:
    """A fold for each row at these ascending positions. The other rows are never held out."""

    def label(block: Block) -> Indices:
        found = np.minimum(np.searchsorted(positions, block.position), len(positions) - 1)
        return np.where(positions[found] == block.position, found, -1)

    return Folds("single rows", len(positions), label)


def one_split(rows: Rows, share: float, groups: Any = None, seed: int = 0) -> Folds:
    """A share of the rows, or of the groups, held out.

    They are those that scikit-learn's `train_test_split`, or its `GroupShuffleSplit`, holds out
    with this `test_size` and `random_state`, so that anyone can draw the same rows.
    """
    codes = None if groups is None else group_codes(rows, groups)
    count, unit = (rows.count, "sample") if codes is None else (int(codes.max()) + 1, "group")
    if (held := math.ceil(share * count)) >= count:
        raise InputError(
            f"Holding out {share:g} of {count} {unit}(s) leaves none to train on. Hold fewer out."
        )
    shuffle = np.random.RandomState(check_count(seed, "--seed", least=0, most=2**32 - 1))
    fold = np.full(count, -1, np.int8)
    fold[shuffle.permutation(count)[:held]] = 0
    labels = fold if codes is None else fold[codes]
    name = f"{100 * (1 - share):g}/{100 * share:g} split"
    return Folds(name, 1, lambda block: labels[block.position].astype(np.intp))


def splits_of(rows: Rows, cv: Any, groups: Any = None, seed: int = 0) -> Folds | Splits:
    """Folds from a number, a share to hold out, a scikit-learn splitter or a list of splits."""
    if isinstance(cv, numbers.Real):
        if 0 < float(cv) < 1:
            return one_split(rows, float(cv), groups, seed)
        if not (float(cv) >= 2 and float(cv).is_integer()):
            raise InputError(
                f"cv is {cv!r}. Give a whole number of folds, at least 2, or a share to hold "
                "out, such as 0.2."
            )
        count = round(float(cv))
        if count > rows.count:
            raise InputError(f"{count} folds need more than {rows.count} sample(s). Use fewer.")
        if groups is None:
            return _suited(rows, count, seed)
        codes = group_codes(rows, groups)
        distinct, sizes = np.unique(codes, return_counts=True)
        return _looked_up(by_group(distinct, sizes, count), codes)
    if not (isinstance(rows, ArrayRows) and (hasattr(cv, "split") or hasattr(cv, "__iter__"))):
        raise InputError(
            f"cv is {cv!r}. Give 'loo', 'gcv', 'evidence', a number of folds, a share to hold out "
            "or, for arrays in memory, a splitter or a list of splits."
        )
    splits = _from_splitter(rows, cv, groups) if hasattr(cv, "split") else _from_list(rows, cv)
    splits = [(train, test) for train, test in splits if len(test)]
    if not splits or not all(len(train) for train, _ in splits):
        raise InputError("A split has no rows to train on or none to hold out. Change the splits.")
    if groups is not None and ignores_groups(cv):
        codes = group_codes(rows, groups)
        if any(np.isin(codes[test], codes[train]).any() for train, test in splits):
            raise InputError(
                "cv takes no notice of the groups, and has rows of one group on both sides of a "
                "split. Give a number of folds or a splitter such as GroupKFold, or no groups."
            )
    return _as_folds(splits, rows.count) or Splits(splits)


def ignores_groups(cv: Any) -> bool:
    """Whether this is a list of splits, or one of scikit-learn's splitters that reads no groups."""
    if not hasattr(cv, "split"):
        return hasattr(cv, "__iter__")
    theirs = type(cv).__module__.startswith("sklearn.")
    return theirs and not cv.get_metadata_routing().split.requests.get("groups")


def group_codes(rows: Rows, groups: Any) -> Indices:
    """A whole number for the group of each row used."""
    check_paired(getattr(rows, "frame", None), groups=groups)
    groups = to_host(groups)
    size, used = (rows.X.shape[0], rows.used) if isinstance(rows, ArrayRows) else (rows.count, None)
    if groups.shape != (size,):
        raise InputError(f"groups has shape {groups.shape}. Give one for each of {size:,} rows.")
    with contextlib.suppress(TypeError):  # which sorting raises for None, or text among numbers
        distinct, codes = np.unique(groups if used is None else groups[used], return_inverse=True)
        if (distinct == distinct).all():  # NaN and NaT are not
            return codes
    raise InputError(
        "groups has gaps, or both text and numbers. Give each row a label of one kind."
    )


def _looked_up(folds: Folds, tags: Indices) -> Folds:
    def label(block: Block) -> Indices:
        return folds.label(replace(block, groups=tags[block.position]))

    return Folds(folds.name, folds.count, label)


def _from_splitter(rows: ArrayRows, splitter: Any, groups: Any) -> list[Split]:
    """The splitter sees the user's X, y and groups, but for the rows of weight 0."""
    if hasattr(splitter, "test_fold"):  # PredefinedSplit names the user's own rows
        return _from_list(rows, splitter.split())
    if groups is not None:
        group_codes(rows, groups)  # refuses a wrong shape
        groups = to_host(groups) if on_device(groups) else groups
    groups = None if ignores_groups(splitter) else groups  # it would warn
    X, y = rows.X if rows.frame is None else rows.frame, to_host(rows.y)
    if (used := rows.used) is not None:
        X = X.take(used) if hasattr(X, "take") and X is rows.frame else take_rows(X, used)
        y, groups = y[used], None if groups is None else np.asarray(groups)[used]
    return _checked(splitter.split(X, y[:, 0] if y.shape[1] == 1 else y, groups), rows.count)


def _checked(splits: Any, count: int) -> list[Split]:
    def rows(side: Any) -> Indices:
        side = np.asarray(side)
        side = np.flatnonzero(side) if side.dtype == bool else side.astype(int)
        if len(side) and not 0 <= side.min() <= side.max() < count:
            raise InputError(
                f"A split names rows outside 0 to {count - 1}. Make it from these data."
            )
        return np.asarray(side)

    pairs = [tuple(pair) if np.iterable(pair) else () for pair in splits]
    if not all(len(pair) == 2 and all(np.ndim(side) == 1 for side in pair) for pair in pairs):
        raise InputError("cv is not a list of splits. Give [(train, test)], each a list of rows.")
    return [(rows(train), rows(test)) for train, test in pairs]


def _from_list(rows: ArrayRows, splits: Any) -> list[Split]:
    """A list names the data's rows, among which those of weight 0 drop out."""
    pairs = _checked(splits, rows.X.shape[0])
    if rows.used is None:
        return pairs
    position = np.where(rows.weights > 0, np.cumsum(rows.weights > 0) - 1, -1)
    return [(position[a][position[a] >= 0], position[b][position[b] >= 0]) for a, b in pairs]


def _as_folds(splits: list[Split], rows: int) -> Folds | None:
    """Splits that train on all they do not hold out need only one pass between them."""
    labels = np.full(rows, -1)
    for fold, (train, test) in enumerate(splits):
        whole = (np.bincount(np.concatenate([train, test]), minlength=rows) == 1).all()
        if not whole or (labels[test] >= 0).any():
            return None
        labels[test] = fold
    name = f"{len(splits)}-fold" if len(splits) > 1 else "one split"
    return Folds(name, len(splits), lambda block: labels[block.position])
