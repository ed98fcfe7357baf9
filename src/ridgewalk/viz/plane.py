"""The plane through coefficient space that a picture shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ridgewalk.core.arrays import Array
from ridgewalk.errors import InputError

Pair = Sequence[int | str]


@dataclass(frozen=True, eq=False)
class Plane:
    """The points θ = origin + axes @ (u, v), with orthonormal axes."""

    origin: Array  # (features,)
    axes: Array  # (features, 2)
    labels: tuple[str, str]
    note: str = ""  # how to read the picture, if the plane is not the whole space

    def project(self, theta: Array) -> Array:
        """(..., features) → (..., 2)."""
        return (theta - self.origin) @ self.axes

    def lift(self, points: Array) -> Array:
        """(..., 2) → (..., features)."""
        return self.origin + points @ self.axes.T


def choose_plane(
    names: Sequence[str], centre: Array, paths: Sequence[Array], pair: Pair | None
) -> Plane:
    """A plane through `centre`, for two features or more: that of a pair of coefficients, or the
    one in which the paths move most."""
    if pair is None and len(names) > 2:
        return _principal(centre, np.vstack(paths) - centre)
    chosen = [position(names, name) for name in ((0, 1) if pair is None else pair)]
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        raise InputError(f"The pair is {pair!r}. Give two different features.")
    origin, axes = centre.copy(), np.zeros((len(names), 2))
    origin[chosen], axes[chosen, [0, 1]] = 0, 1
    first, second = (f"coefficient of {names[j]}" for j in chosen)
    note = "the other coefficients are held at the optimum" if len(names) > 2 else ""
    return Plane(origin, axes, (first, second), note)


def position(names: Sequence[str], name: int | str) -> int:
    """Where a feature stands, given its name or its number."""
    if name in names:
        return names.index(name)
    if isinstance(name, int | np.integer) and 0 <= name < len(names):
        return int(name)
    raise InputError(f"There is no feature {name!r}. Choose from {', '.join(names[:12])}.")


def _principal(centre: Array, offsets: Array) -> Plane:
    # Weighting by arc length keeps the many steps that crawl at the end from deciding.
    arc = np.linalg.norm(np.diff(offsets, axis=0, prepend=offsets[:1]), axis=1)
    arc += np.roll(arc, -1) + 1e-9 * (arc.max() or 1)
    weighted = np.vstack([offsets * np.sqrt(arc / arc.max())[:, None], np.zeros_like(centre)])
    _, s, Vt = np.linalg.svd(weighted, full_matrices=False)
    axes = Vt[:2].T * np.where(Vt[:2] @ offsets[0] > 0, -1, 1)
    shares = (s[:2] / s[0]) ** 2 / np.sum((s / s[0]) ** 2) if s[0] else np.zeros(2)
    first, second = (f"principal direction {k + 1} of the path ({shares[k]:.0%})" for k in (0, 1))
    return Plane(centre, axes, (first, second), "the path's principal plane, through the optimum")
