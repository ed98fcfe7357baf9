"""The plane through coefficient space that a picture shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.viz.labels import readable
from ridgewalk.wording import bare, listed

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

    def standardized(self) -> "Plane":
        """The same plane, with labels that say that its coefficients are standardised."""
        first, second = (
            name if name in ("cost", "intercept") else f"standardised {name}"
            for name in self.labels
        )
        return replace(self, labels=(first, second))


def choose_plane(
    names: Sequence[str], centre: Array, paths: Sequence[Array], pair: Pair | None
) -> Plane:
    """A plane through `centre`: that of a pair of coefficients, or the one in which the paths move
    most. For one coefficient it is a line."""
    if pair is None and len(names) == 1:
        return Plane(np.zeros(1), np.ones((1, 1)), (axis_label(names, 0), "cost"))
    if pair is None and len(names) > 2:
        return _principal(centre, paths)
    chosen = [0, 1] if pair is None else positions(names, pair)
    origin, axes = centre.copy(), np.zeros((len(names), 2))
    origin[chosen], axes[chosen, [0, 1]] = 0, 1
    first, second = (axis_label(names, j) for j in chosen)
    note = "the other coefficients are held at the optimum" if len(names) > 2 else ""
    return Plane(origin, axes, (first, second), note)


def axis_label(names: Sequence[str], j: int) -> str:
    """For the axis along which the j-th entry of θ varies."""
    return "intercept" if names[j] == "intercept" else f"coefficient of {readable(names)[j]}"


def positions(names: Sequence[str], pair: Pair) -> list[int]:
    given = np.array(pair, object)
    chosen = [position(names, name) for name in given] if given.shape == (2,) else []
    if len(set(chosen)) != 2:
        raise InputError(f"--pair is {pair!r}. Give two different features.")
    return chosen


def position(names: Sequence[str], name: int | str) -> int:
    """Where a feature stands, given its name, as it is or as figures show it, or its number."""
    for spelt in (names, readable(names)):
        if isinstance(name, str) and name in spelt:
            return spelt.index(name)
    if isinstance(name, int | np.integer) and 0 <= name < len(names):
        return int(name)
    raise InputError(f"There is no feature {name!r}. Choose from {listed(map(bare, names), 12)}.")


def _principal(centre: Array, paths: Sequence[Array]) -> Plane:
    # The spread is about the paths' own mean. About the optimum, it would be mostly the way
    # that a stalled run never went.
    points, weights = np.vstack(paths), np.concatenate([_arc_shares(path) for path in paths])
    spread = (points - np.average(points, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    _, s, Vt = np.linalg.svd(np.vstack([spread, np.zeros_like(centre)]), full_matrices=False)
    axes = Vt[:2].T * np.where(Vt[:2] @ (points[0] - centre) > 0, -1, 1)
    shares = (s[:2] / s[0]) ** 2 / np.sum((s / s[0]) ** 2) if s[0] else np.zeros(2)
    first, second = (f"principal direction {k + 1} ({shares[k]:.0%})" for k in (0, 1))
    return Plane(centre, axes, (first, second), "the plane of most motion, through the optimum")


def step_lengths(path: Array) -> Array:
    """How far each point is from the one before; 0 for the first."""
    return np.asarray(np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1))


def _arc_shares(path: Array) -> Array:
    """Each point's share of the path's length, so that steps that crawl count for little."""
    arc = step_lengths(path)
    arc += np.roll(arc, -1) + 1e-9 * (arc.max() or 1)
    return np.asarray(arc / arc.sum())
