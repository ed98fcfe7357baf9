"""Rows and features go by position. A pandas index can show that this is not what was meant."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.errors import InputError


@dataclass(frozen=True)
class Labels:
    """A fingerprint of an index. `a + b` is that of one index followed by another.

    With h the hash of each label, `total` is Σh and `moment` is Σ position·h, both modulo 2⁶⁴.
    """

    count: int
    total: int
    moment: int

    @staticmethod
    def of(values: Any) -> "Labels":
        from pandas.util import hash_pandas_object

        hashes = hash_pandas_object(values.index).to_numpy()
        moment = hashes @ np.arange(len(hashes), dtype=np.uint64)
        return Labels(len(hashes), int(hashes.sum()), int(moment))

    def __add__(self, later: "Labels") -> "Labels":
        moment = self.moment + later.moment + self.count * later.total
        return Labels(self.count + later.count, (self.total + later.total) % 2**64, moment % 2**64)

    def reorders(self, other: "Labels") -> bool:
        """Whether these are the same labels in another order."""
        return self.total == other.total and self.moment != other.moment


def has_labels(values: object) -> bool:
    return hasattr(type(values), "iat")  # pandas has it, and Dask does not


def check_paired(X: Any, **others: Any) -> None:
    """Refuse a companion of X that has X's labels in another order: either pairing may be meant."""
    for name, other in others.items() if has_labels(X) else ():
        differs = has_labels(other) and not other.index.equals(X.index)
        if differs and Labels.of(other).reorders(Labels.of(X)):
            raise InputError(
                f"{name} has the index of X in another order. Pass {name}.loc[X.index] to pair "
                f"the rows by label, or {name}.to_numpy() to pair them by position."
            )


def by_feature(given: Any, features: FeatureMap) -> Any:
    """A pandas series, or a frame's columns, in the features' order if it has just their names."""
    if isinstance(given, dict):
        raise InputError(
            "A penalty or a bound is given as a dict. Give a list with an entry for each feature, "
            "or a pandas series with each one's name."
        )
    if not has_labels(given):
        return given
    labels, names = given.keys(), list(features.names)
    named = labels.is_unique and len(labels) == len(names) and set(labels) == set(names)
    return given[names] if named else given
