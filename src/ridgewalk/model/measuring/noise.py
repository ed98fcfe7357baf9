"""What a model keeps for its prediction intervals: the doubt about its coefficients, the noise of
a new row, and what a gap or a new level adds to that."""

import math

import numpy as np
import polars as pl

from ridgewalk.inference.infer import Inference
from ridgewalk.inference.levels import LevelCovariance, common_variance
from ridgewalk.inference.sandwich import no_less
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.horizons import Backtest
from ridgewalk.model.measuring.gap_noise import calibrated
from ridgewalk.model.measuring.gaps import gap_moments
from ridgewalk.model.record import Pairs, StoredCovariance, StoredDeparture, Unknowns, by_row, flat
from ridgewalk.numerics.arrays import Array, Indices
from ridgewalk.tables.chunk import Chunk
from ridgewalk.tables.columns import Category
from ridgewalk.tables.parse.cells import read_cells

MAX_INTERVAL_TERMS = 1000  # prediction intervals put terms² numbers in the model file


def stored_covariance(
    posed: PosedTable, inference: Inference | None, forecast: Backtest | None
) -> StoredCovariance | None:
    if inference is None or len(inference.vif) > MAX_INTERVAL_TERMS or math.isnan(inference.sigma):
        return None
    covariance, sandwich = inference.covariance, inference.sandwich
    own = {name: getattr(covariance, name) for name in ("share", "sigma", "dof")}
    unknowns, uneven = _unknowns(posed, inference, forecast)
    sandwich = sandwich if uneven is None else sandwich._replace(meat=uneven)
    if (sandwich.kind != "classical" or uneven is not None) and np.isfinite(sandwich.meat).all():
        own |= {
            "meat": by_row(sandwich.meat),
            "meat_dof": sandwich.dof,
            "meat_width": sandwich.width,
        }
        own |= {"pinned": by_row(sandwich.pinned) if sandwich.pinned.any() else None}
        own |= {"excess": None if sandwich.excess is None else by_row(sandwich.excess)}
    if isinstance(covariance, LevelCovariance):
        own |= {
            "level_shifts": covariance.shifts.tobytes(),
            "level_variances": flat(covariance.variances),
        }
        if (levels := covariance.source) and not levels.absorbed:
            own |= {"level_kept": flat(levels.kept), "level_common": common_variance(levels)}
    own |= {
        "mean": Pairs.of(covariance.mean, covariance.feature_map),
        "root": by_row(covariance.root),
        "departure": StoredDeparture.of(covariance.departure),
    }
    weight = posed.problem.summary.weight / posed.rows.count
    return StoredCovariance(mean_weight=weight, unknowns=unknowns, **own)


def _unknowns(
    posed: PosedTable, inference: Inference, forecast: Backtest | None
) -> tuple[Unknowns, Array | None]:
    """And the covariance of the whitened coefficients, if gaps have changed it."""
    covariance = inference.covariance
    if forecast:  # which measures what lasting noise adds to the residuals of the fit shown
        noise, dof = max(covariance.sigma, inference.model.covariance.sigma) ** 2, covariance.dof
    else:
        noise, dof = _noise(inference, posed.rows.count)
    parts, moments = gap_moments(posed, inference.covariance.feature_map)
    noise, moments, meat = calibrated(posed, inference, noise, parts, moments)
    # Where a category is crossed, a new level moves several terms at once, as a gap does.
    crossed = posed.terms.crossed
    categories = [
        f for f in posed.encoding.features if isinstance(f, Category) and f.name not in crossed
    ]
    variance = inference.covariance.sigma**2
    unknowns = Unknowns(
        noise=noise,
        dof=dof,
        parts=parts,
        moments=by_row(moments),
        levels={f.name: _new_level(posed, f, variance) for f in categories},
        null=by_row(inference.null),
        units=flat(inference.units) if len(inference.null) else (),
        forecast=forecast,
        fit_share=_fit_share(inference),
    )
    return unknowns, meat


def _noise(inference: Inference, count: int) -> tuple[float, float]:
    """The variance of a row about the true line, and its degrees of freedom."""
    covariance, sandwich = inference.covariance, inference.sandwich
    noise, dof = covariance.sigma**2, covariance.dof
    if sandwich.kind in ("cluster", "hac"):
        # Correlated noise goes into the coefficients, and so out of the residuals, more than σ²
        # allows for. It also says less about σ² than so many independent rows would.
        meat = cautious(sandwich.meat, sandwich.dof, sandwich.width)
        if sandwich.excess is not None and inference.errors == "cluster":
            meat = no_less(meat, sandwich.meat + sandwich.excess / 2)  # a jackknife is too large
        robust = np.linalg.eigvalsh(np.nan_to_num(meat))
        excess = np.maximum(robust - noise, 0) * _fit_share(inference)
        noise = max(noise, inference.model.covariance.sigma**2)  # that of the fit shown
        noise, dof = noise + excess.sum() / count, dof / (1 + excess.max() / (2 * noise or 1))
    return float(noise), float(dof)


def _fit_share(inference: Inference) -> float:
    """The fit's degrees of freedom over those of the less shrunk one that the errors are of."""
    model = inference.model
    more = model.covariance.dof - inference.covariance.dof
    clustered = inference.sandwich.kind == "cluster"
    return (1 + model.parameters) / (1 + model.parameters + max(more, 0) * clustered)


def cautious(meat: Array, dof: float, width: float) -> Array:
    """A sandwich of few degrees of freedom is also too small on average. A coefficient's t allows
    for that, but in a sum of variances it would be lost. One with a `width` has no such bias."""
    return meat if width else meat * (1 + 3 / dof)


def _new_level(posed: PosedTable, category: Category, noise: float) -> tuple[float, float]:
    """The variance of a new level's effect about the average level, and its degrees of freedom."""
    choice, count = posed.choice, len(category.levels)
    if category.band and choice and choice.evidence and choice.likeliest is not None:
        band = [name.column for name in posed.terms.band_names].index(category.name)
        df = choice.evidence.degrees_of_freedom(choice.likeliest)[band]
        between = noise / choice.likeliest[band]
        return float(between * (1 + 1 / count)), float(max(df**2 / (count - 1), 1))
    # The effects' own variance, less what the noise in each level's mean accounts for.
    effects, weights = _unshrunk_effects(posed, category)
    deviations = effects - np.average(effects, weights=weights)
    observed = deviations @ deviations / (count - 1)
    between = max(observed - noise * np.mean(1 / weights), 0)
    of_average = np.sum((weights / weights.sum()) ** 2)
    dof = (count - 1) * (between / (observed or 1)) ** 2
    if posed.is_time(category.name):  # the next level is like the last
        deviations = deviations[_in_order_of_time(posed, category)]
        lasting = max(float(deviations[1:] @ deviations[:-1]), 0) / (observed * (count - 1) or 1)
        between += (lasting * deviations[-1]) ** 2
    return float(between * (1 + of_average)), float(max(dof, 1))


def _in_order_of_time(posed: PosedTable, category: Category) -> Indices:
    """Its levels. Those that are written like 31/01/2024 do not sort so as text."""
    encoding, order = posed.encoding, np.arange(len(category.levels))
    if not (time := encoding.time) or encoding.inputs.get(time.name) != category:
        return order
    chunk = Chunk(pl.DataFrame({time.name: category.levels}), order)
    cells = read_cells(chunk, [time.name], (), posed.reading.profile.format, encoding.ways)
    return np.argsort(cells[time.name].values.get(time.kind, order))


def _unshrunk_effects(posed: PosedTable, category: Category) -> tuple[Array, Array]:
    """Each level's effect with the penalty's pull undone, and the weight of its rows."""
    problem, levels = posed.problem, posed.levels
    if category.coded and levels:
        return levels.effects(problem.solution)[:-1] / levels.kept, levels.summary.weights
    own = posed.encoding.terms_of(category.name)
    weights = np.array(category.shares) * problem.summary.weight
    penalties = problem.alphas * problem.penalty.ridge_root(problem.summary)[own] ** 2
    effects = problem.solution.coef[own] * (1 + penalties / weights[category.reference :])
    return np.append([0.0] * category.reference, effects), weights
