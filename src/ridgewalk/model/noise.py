"""What a model keeps for its prediction intervals: the doubt about its coefficients, the noise of
a new row, and what a gap or a new level adds to that."""

import math

import numpy as np

from ridgewalk.data.features import FeatureMap
from ridgewalk.data.rows import Block
from ridgewalk.inference.infer import Inference
from ridgewalk.inference.levels import LevelCovariance
from ridgewalk.model.posing import PosedTable
from ridgewalk.model.record import Pairs, StoredCovariance, Unknowns, by_row, flat
from ridgewalk.model.terms import mean_row
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.tables.columns import Category, Quantity
from ridgewalk.tables.parse.levels import MISSING

MAX_INTERVAL_TERMS = 1000  # prediction intervals put terms² numbers in the model file
PRIOR_ROWS = 3  # how many rows' worth of trust a gap's theoretical variance starts with

Parts = list[tuple[str, ...]]


def stored_covariance(posed: PosedTable, inference: Inference | None) -> StoredCovariance | None:
    if inference is None or len(inference.vif) > MAX_INTERVAL_TERMS or math.isnan(inference.sigma):
        return None
    covariance, sandwich = inference.covariance, inference.sandwich
    own = {name: getattr(covariance, name) for name in ("share", "sigma", "dof")}
    if sandwich.kind != "classical" and np.isfinite(sandwich.meat).all():
        own |= {"meat": by_row(sandwich.meat), "meat_dof": sandwich.dof}
    if isinstance(covariance, LevelCovariance):
        own |= {
            "level_shifts": covariance.shifts.tobytes(),
            "level_variances": flat(covariance.variances),
        }
    own |= {
        "mean": Pairs.of(covariance.mean, covariance.feature_map),
        "root": by_row(covariance.root),
    }
    weight = posed.problem.summary.weight / posed.rows.count
    return StoredCovariance(mean_weight=weight, unknowns=_unknowns(posed, inference), **own)


def _unknowns(posed: PosedTable, inference: Inference) -> Unknowns:
    covariance, sandwich, count = inference.covariance, inference.sandwich, posed.rows.count
    noise, dof = covariance.sigma**2, covariance.dof
    if sandwich.kind in ("cluster", "hac"):
        # Correlated noise goes into the coefficients, and so out of the residuals, more than σ²
        # allows for. It also says less about σ² than so many independent rows would.
        excess = np.maximum(
            np.nan_to_num(cautious(sandwich.meat, sandwich.dof).diagonal()) - noise, 0
        )
        noise, dof = noise + excess.sum() / count, dof / (1 + excess.max() / (2 * noise or 1))
    parts, moments = _gap_moments(posed, covariance.feature_map)
    if trained := [f.name for f in posed.encoding.features if MISSING in _slots(f)]:
        noise, moments = _calibrated(posed, inference, noise, parts, moments, trained)
    categories = (f for f in posed.encoding.features if isinstance(f, Category))
    levels = {f.name: _between_levels(posed, f, inference) for f in categories}
    own = dict(parts=tuple(parts), moments=by_row(moments), null=by_row(inference.null))
    return Unknowns(noise=float(noise), dof=float(dof), levels=levels, **own)  # type: ignore[arg-type]


def cautious(meat: Array, dof: float) -> Array:
    """A sandwich of few degrees of freedom is also too small on average. A coefficient's t allows
    for that, but in a sum of variances it would be lost."""
    return meat * (1 + 3 / dof)


def _slots(feature: Quantity | Category) -> tuple[str | None, ...]:
    return feature.levels if isinstance(feature, Category) else feature.slots


def _gap_moments(posed: PosedTable, features: FeatureMap) -> tuple[Parts, Array]:
    """A filled value leaves out how its parts of the fit vary over the rows."""
    encoding, problem, levels = posed.encoding, posed.problem, posed.levels
    sources, row = encoding.sources, np.array([mean_row(encoding)])
    each = [tuple(sorted({sources[j] for j in made_of})) for made_of in features.sources]
    position = {part: k for k, part in enumerate(dict.fromkeys(each))}
    coef = problem.solution.equation.in_terms_of(features).high[1:, 0]
    slots = [slot for f in encoding.features for slot in f.slots]
    coef = coef * [j >= len(slots) or slots[j] != MISSING for j in range(len(coef))]
    B = np.zeros((len(coef), len(position)))
    B[np.arange(len(coef)), [position[part] for part in each]] = coef
    if levels and encoding.coded:
        summary, effects = levels.summary, levels.effects(problem.solution)
        position[encoding.coded.name,] = len(position)
        between = np.column_stack(
            [(summary.means - summary.mean)[:, :-1] @ B, effects[:-1] - effects[-1]]
        )
        within = np.pad(summary.within[:, :-1] @ B, [(0, 0), (0, 1)])
        moments = (within.T @ within + between.T * summary.weights @ between) / summary.weight
        mean = (summary.origin + summary.mean)[:-1]
    else:
        whole = problem.policy.summary_behind(
            problem.policy.spectrum_for_variances(problem.penalty).factor
        )
        root = whole.mapped(lambda X: X @ B).to_qr().R
        moments, mean = root.T @ root / whole.weight, whole.mean[:-1]
    # What a penalty leaves of a part's effect is in the residuals, and goes with the part.
    shrunk = (problem.alphas * problem.penalty.ridge_root(problem.summary) ** 2) @ B**2
    shrunk = np.append(shrunk, [levels.alphas @ effects[:-1] ** 2] if levels else [])
    moments += np.diag(2 * shrunk / problem.summary.weight)
    # A power or a curve at the mean is not its own mean, unless a term for gaps makes up for that.
    gaps = {f.name: f.missing_share for f in encoding.features if isinstance(f, Quantity)}
    seen = np.array([math.prod(1 - gaps.get(name, 0) for name in part) for part in position])
    bias = np.resize(features.centred(row, mean, exact=True)[0] @ B if len(coef) else 0, len(seen))
    bias *= (seen == 1) & (np.arange(len(seen)) < B.shape[1])
    return list(position), moments / np.sqrt(np.outer(seen, seen)) + np.outer(bias, bias)


def gap_variance(parts: Parts, moments: Array, gaps: dict[str, Mask], rows: int) -> Array:
    """What the filling of these columns' gaps adds to each row's variance."""
    variance, gaps = np.zeros(rows), {name: mask for name, mask in gaps.items() if mask.any()}
    if affected := [k for k, part in enumerate(parts) if gaps.keys() & part]:
        masks = ([gaps[name] for name in parts[k] if name in gaps] for k in affected)
        unknown = np.column_stack([np.any(each, axis=0) for each in masks]).astype(float)
        variance = np.vecdot(unknown @ moments[np.ix_(affected, affected)], unknown)
    return np.asarray(np.maximum(variance, 0))


def _calibrated(
    posed: PosedTable,
    inference: Inference,
    noise: float,
    parts: Parts,
    moments: Array,
    trained: list[str],
) -> tuple[float, Array]:
    """σ² is an average over rows with and without gaps, so split it by their residuals.

    Squared residuals are regressed on the gaps' theoretical variance. The slope is below 1 where a
    gap means something, as "no garage" does, or where other columns stand in for it.
    """
    encoding, model = posed.encoding, inference.model
    slots = [(f.name, slot) for f in encoding.features for slot in f.slots]
    columns = {name: j for j, (name, slot) in enumerate(slots) if slot == MISSING}
    coded = encoding.coded if encoding.coded and encoding.coded.name in trained else None

    def of_block(block: Block) -> Array:
        gaps = {name: block.X[:, j] == 1 for name, j in columns.items()}
        gaps |= {coded.name: block.X[:, -1] == coded.levels.index(MISSING)} if coded else {}
        _, residual, q = model.parts(block)
        extra = gap_variance(parts, moments, gaps, len(block)) / (noise or 1)
        extra *= 1 if block.weights is None else block.weights
        complement = np.maximum(1 - np.vecdot(q, q), 0)
        design = np.column_stack([np.ones(len(block)), extra]) / (1 + extra[:, None])
        known = np.column_stack(
            [design * complement[:, None], residual**2 / (noise or 1) / (1 + extra)]
        )
        return np.asarray(design.T @ known)

    sums = posed.rows.reduce(of_block)
    gram, moment = sums[:, :2] + np.diag([1e-9, PRIOR_ROWS]), sums[:, 2] + [1e-9, PRIOR_ROWS]
    base, slope = np.linalg.solve(gram, moment)
    if not base > 0:  # too few rows are complete to tell
        return noise, moments
    scale = np.where(
        [bool(set(part) & set(trained)) for part in parts], math.sqrt(max(slope, 0)), 1
    )
    return noise * float(base), moments * np.outer(scale, scale)


def _between_levels(
    posed: PosedTable, category: Category, inference: Inference
) -> tuple[float, float]:
    """The variance of a new level's effect about the average level, and its degrees of freedom."""
    problem, levels, count = posed.problem, posed.levels, len(category.levels)
    variance = inference.covariance.sigma**2
    if (
        category.band
        and posed.choice
        and posed.choice.evidence
        and posed.choice.likeliest is not None
    ):
        band = [name.column for name in posed.terms.band_names].index(category.name)
        df = posed.choice.evidence.degrees_of_freedom(posed.choice.likeliest)[band]
        between = variance / posed.choice.likeliest[band]
        return float(between * (1 + 1 / count)), float(max(df**2 / (count - 1), 1))
    if category.coded and levels:
        effects, weights = (
            levels.effects(problem.solution)[:-1] / levels.kept,
            levels.summary.weights,
        )
    else:
        own = np.flatnonzero(np.array(posed.encoding.sources) == category.name)
        weights = np.array(category.shares) * problem.summary.weight
        penalties = problem.alphas * problem.penalty.ridge_root(problem.summary)[own] ** 2
        unshrunk = problem.solution.coef[own] * (1 + penalties / weights[category.reference :])
        effects = np.append([0.0] * category.reference, unshrunk)
    # The effects' own spread, less what the noise in each level's mean accounts for.
    about = effects - np.average(effects, weights=weights)
    spread, blur = about @ about / (count - 1), variance * np.mean(1 / weights)
    between, own = max(spread - blur, 0), np.sum((weights / weights.sum()) ** 2)
    return float(between * (1 + own)), float(max((count - 1) * (between / (spread or 1)) ** 2, 1))
