"""Which columns are so far from 0 that ridge rotates their powers, and which terms that ties."""

from collections import defaultdict
from typing import Any

import numpy as np

from ridgewalk.data.features import FeatureMap, Identity
from ridgewalk.data.relations import Relation
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array, Indices, ratio
from ridgewalk.wording import listed, quoted

MAX_TERMS = 2000
QUICK_GROUP, MAX_GROUP = 140, 300  # terms in one rotation, which take about 3 and 30 seconds
# That a column's powers may lose for not being centred: in any case, and if they are corrected.
TOLERATED_DIGITS, CORRECTED_DIGITS = 4, 9


class TooManyPowersError(InputError):
    """Ridge needs a rotation, and that is past its limits."""


def _lost_digits(centred: FeatureMap, sd: Array) -> Array:
    """What each column's powers lose for not being about its centre. `sd` is the features'."""
    centre, linear = np.array(centred.centre), centred.linear
    distance = np.where(centre, np.inf, 0)
    distance[:linear] = ratio(np.abs(centre[:linear]), sd[:linear])
    degrees = np.zeros(len(centre))
    for source in centred.sources:
        degrees[list(source)] = np.maximum(degrees[list(source)], len(source) * (len(source) > 1))
    return np.asarray(degrees * np.log10(1 + np.minimum(distance, 1e32)))


def worth_centring(centred: FeatureMap, sd: Array) -> tuple[float, ...] | None:
    """The map's centre, but 0 for columns that are near enough to it already, and for those that
    corrections can serve if there are many. None if none is left, or too many."""
    centre, lost = np.array(centred.centre), _lost_digits(centred, sd)
    own = centre[: centred.linear]  # about a whole number, whole numbers keep exact relations
    np.copyto(own, own.round(), where=np.abs(own.round() - own) <= 0.75 * sd[: len(own)])
    centre[lost < TOLERATED_DIGITS] = 0
    for nearest in np.argsort(lost):
        if lost[nearest] >= CORRECTED_DIGITS or _work(_linked(centred, centre)) <= QUICK_GROUP**3:
            break
        centre[nearest] = 0
    possible = centred.size <= MAX_TERMS and 0 < _work(_linked(centred, centre)) <= MAX_GROUP**3
    return tuple(centre.tolist()) if possible else None


def refuse_far_columns(centred: FeatureMap, sd: Array) -> None:
    """If there are any that only a rotation could serve."""
    if len(far := np.flatnonzero(_lost_digits(centred, sd) >= CORRECTED_DIGITS)):
        names = centred.columns or Identity(centred.width).names
        which = listed(quoted(names[j]) for j in far if j < len(names)) or "some columns"
        raise TooManyPowersError(
            f"The powers of {which} are so far from 0 that ridge can fit at most {MAX_TERMS:,} "
            f"terms, and {MAX_GROUP} of such columns together. Subtract a typical value from each, "
            "or lower the degree."
        )


def _work(groups: list[Indices]) -> int:
    return sum(len(group) ** 3 for group in groups)


def _linked(features: FeatureMap, centre: Any) -> list[Indices]:
    """The groups of features that the centre mixes: those whose other factors are the same."""
    raised = {j for source in features.sources if len(source) > 1 for j in source if centre[j]}
    groups = defaultdict(list)
    for position, source in enumerate(features.sources):
        groups[tuple(j for j in source if j not in raised)].append(position)
    return [np.array(group) for group in groups.values() if len(group) > 1]


def groups_of(features: FeatureMap, relations: dict[int, Relation]) -> list[Indices] | None:
    """The linked groups, joined by the relations; None if they are then too large. Features count
    from 1 here."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    linked = [own + 1 for own in _linked(features, features.centre)]
    pairs = [(own[0], j) for own in linked for j in own]
    pairs += [(i, j) for j, relation in relations.items() for i in relation.weights if i]
    graph = coo_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(features.size + 1,) * 2)
    labels = connected_components(graph, directed=False)[1]
    groups = [np.flatnonzero(labels == k) for k in np.unique([labels[own[0]] for own in linked])]
    return groups if _work(groups) <= MAX_GROUP**3 else None
