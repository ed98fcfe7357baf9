"""The listed terms as one estimate: their table, and how they vary together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ridgewalk.data.recentred import as_listed
from ridgewalk.errors import InputError
from ridgewalk.inference.covariance import Covariance
from ridgewalk.inference.infer import MAX_FEATURES, Inference
from ridgewalk.inference.levels import LevelCovariance, common_variance
from ridgewalk.inference.sandwich import Sandwich
from ridgewalk.model.measuring.noise import MAX_INTERVAL_TERMS
from ridgewalk.model.record import Record, Term
from ridgewalk.numerics.arrays import Array, Indices

FIGURES = "coefficient", "standard_error", "t", "p", "lower", "upper", "standardized", "vif"


def listed_terms(record: Record) -> list[Term]:
    """The intercept first. It gives up its name to a column that has it."""
    if record.intercept is None:
        return list(record.terms)
    taken = any(term.name == record.intercept.name for term in record.terms)
    renamed = record.intercept.model_copy(update={"name": "(intercept)"})
    return [renamed if taken else record.intercept, *record.terms]


def coefficient_frame(record: Record) -> Any:
    import pandas as pd

    terms = listed_terms(record)
    figures = np.array([[getattr(term, name) for name in FIGURES] for term in terms], float)
    return pd.DataFrame(figures, pd.Index([term.name for term in terms], name="term"), FIGURES)


def stored_sandwich(record: Record) -> Sandwich:
    """The fit's own errors, or the reason why the record lacks them."""
    figures, spread = record.figures, record.spread
    if figures.l1:
        cause = "The lasso has no standard errors. Fit the columns that it chose, without --l1"
    elif not figures.converged:
        cause = "The descent did not converge, so there are no standard errors. Leave out --solver"
    elif figures.errors and figures.sigma is None:
        cause = "No degrees of freedom are left for standard errors. Use fewer terms or more rows"
    elif record.version == 1:
        cause = (
            "This file is of format version 1, which has too little of the covariance. Fit again"
        )
    elif spread is None:
        cause = (
            f"A model works out the covariance of up to {MAX_FEATURES:,} terms, and saves that of "
            f"up to {MAX_INTERVAL_TERMS:,}. Use fewer, or absorb a category"
        )
    else:
        if spread.meat is None and figures.errors not in ("classical", "posterior"):
            raise InputError("The fit has too few rows for robust errors. Use classical ones.")
        width = spread.meat_width
        times = round(((figures.lags or 0) + 1) / width) if width else None
        return spread.sandwich(figures.errors or "")._replace(units=times, lags=figures.lags)
    raise InputError(f"{cause}.")


class Parts(NamedTuple):
    """What some terms are made of, a row for each.

    Attributes:
        centre: Their weights on the whitened fit at the features' mean.
        slopes: On the coefficients of the covariance's features.
        own: On the noise in the means of the eliminated levels that take part, whitened.
        common: On a number added to every eliminated level and taken from the intercept.
    """

    centre: Array
    slopes: Array
    own: Array
    common: Array


@dataclass(frozen=True, eq=False)
class Estimates:
    """`null` and `units` are as in `Unknowns`, and `kept` and `common` as in `StoredCovariance`."""

    record: Record
    terms: list[Term]
    covariance: Covariance
    sandwich: Sandwich
    null: Array
    units: Array
    kept: Array | None
    common: float

    @staticmethod
    def of(record: Record, inference: Inference | None) -> "Estimates":
        """The `inference` is needed only for more terms than a record has the covariance of."""
        terms, spread = listed_terms(record), record.spread
        if spread is None and inference and record.figures.sigma is not None:
            levels = getattr(inference.covariance, "source", None)
            kept, common = None, 0.0
            if levels and not levels.absorbed:
                kept, common = levels.kept, common_variance(levels)
            whole = inference.covariance, inference.sandwich, inference.null, inference.units
            return Estimates(record, terms, *whole, kept, common)
        sandwich, covariance = stored_sandwich(record), record.to_covariance()
        assert covariance
        assert spread
        null, units = (spread.unknowns.null, spread.unknowns.units) if spread.unknowns else ((), ())
        kept = np.array(spread.level_kept) if spread.level_kept else None
        arrays = np.array(null), np.array(units), kept
        return Estimates(record, terms, covariance, sandwich, *arrays, spread.level_common)

    def parts(self, chosen: Sequence[int]) -> Parts:
        """Of the terms at these positions."""
        covariance, features = self.covariance, self.covariance.feature_map
        plain = features.about(None)
        change = (
            as_listed(features) if features.centre is None else plain.change_to(features).matrix
        )
        position = {name: j for j, name in enumerate(self.record.feature_map.names, 1)}
        levels, first = self._levels(), int(self.record.intercept is not None)
        # Each term as a sum of the intercept, the features and the eliminated levels' effects.
        of_features, level = np.zeros((len(chosen), features.size + 1)), np.full(len(chosen), -1)
        for row, k in enumerate(chosen):
            term = self.terms[k]
            if k < first:
                of_features[row, 0] = 1
            elif (term.column, term.name) in levels:
                level[row] = levels[term.column, term.name]
            else:
                of_features[row, position[term.name]] = 1
        constant = of_features[:, 0].copy()
        of_levels, used = self._of_levels(level, constant)
        if self.kept is None:  # a free level's term is the whole of its intercept
            of_features[:, 0] = of_levels.sum(axis=1) if len(used) else constant
        centred = of_features if change is None else of_features @ change
        slopes = centred[:, 1:] - np.outer(centred[:, 0], covariance.mean.high)
        centre = centred[:, 0].copy()
        if isinstance(covariance, LevelCovariance):
            kept = np.ones(len(used)) if self.kept is None else self.kept[used]
            slopes -= of_levels @ covariance.shifts[used]
            centre -= of_levels @ kept
            own = covariance.variances[used] - (1 - kept) ** 2 * covariance.share
            common, of_levels = of_levels.sum(axis=1) - constant, of_levels * np.sqrt(own.clip(0))
            return Parts(centre * np.sqrt(covariance.share), slopes, of_levels, common)
        return Parts(centre * np.sqrt(covariance.share), slopes, of_levels, 0 * constant)

    def _levels(self) -> dict[tuple[str | None, str], int]:
        """The number of each eliminated level that is listed, by its column and its term."""
        coded = self.record.encoding.coded
        if coded is None or self.record.encoding.absorbed:
            return {}
        return {(coded.name, coded.term(level)): k for k, level in enumerate(coded.levels)}

    def _of_levels(self, level: Indices, constant: Array) -> tuple[Array, Indices]:
        """Each term's weights on the levels that take part, and the numbers of those.

        A reference level is the intercept, and the others are measured from it.
        """
        coded = self.record.encoding.coded
        reference = coded and coded.reference and not self.record.encoding.absorbed
        on_first = (constant - (level >= 0)) * bool(reference)
        used = np.union1d(level[level >= 0], np.zeros(int(on_first.any()), int))
        return (level[:, None] == used) + np.outer(on_first, used == 0), used

    def whitened(self, parts: Parts) -> tuple[Array, Sandwich]:
        """Rows for the terms, and the sandwich whose meat is their covariance in those."""
        rows = np.column_stack([parts.centre, parts.slopes @ self.covariance.root, parts.own])
        meat, pinned = (np.pad(each, (0, parts.own.shape[1])) for each in self.sandwich[1:3])
        own = np.arange(len(self.sandwich.meat), len(meat))
        meat[own, own] = self.covariance.sigma**2
        return rows, self.sandwich._replace(meat=meat, pinned=pinned)

    def covariance_frame(self) -> Any:
        import pandas as pd

        if len(self.terms) > MAX_FEATURES + 1:
            raise InputError(
                f"The covariance would be a matrix of {len(self.terms):,}² numbers; the limit is "
                f"{MAX_FEATURES:,} terms. Absorb the largest category."
            )
        parts = self.parts(range(len(self.terms)))
        rows, sandwich = self.whitened(parts)
        matrix = rows @ sandwich.meat @ rows.T
        matrix -= self.covariance.sigma**2 * self.common * np.outer(parts.common, parts.common)
        # These correlations, with the listed errors: none for an undetermined term, and for a
        # penalised, eliminated level one that leaves aside the groups and times.
        listed = np.array([term.standard_error for term in self.terms], float)
        ratio = listed / np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), np.inf))
        names = pd.Index([term.name for term in self.terms])
        return pd.DataFrame((matrix + matrix.T) / 2 * np.outer(ratio, ratio), names, names)
