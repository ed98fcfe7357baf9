"""What a fit did with the user's roles, and how far its standard errors can be trusted."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
from scipy.special import ndtr

from ridgewalk.display import number
from ridgewalk.formula.scale import EVEN, Scale
from ridgewalk.inference.infer import Inference
from ridgewalk.inference.jackknife import DOUBTED, FEW_GROUPS
from ridgewalk.inference.sandwich import Sandwich
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.measuring.panel import has_time_effects, implied_units
from ridgewalk.model.reading.notes import about_explained
from ridgewalk.numerics.arrays import Array, Mask
from ridgewalk.tables.columns import Category
from ridgewalk.wording import bare, counted, listed, quoted

FEW_TIMES = 30
FRAGILE = 0.2  # of a test's size: the chance that a series wanders, and so makes such a coefficient
SMOOTH = 2  # times a term's classical error, which wandering gives it


def about_roles(posed: PosedTable, inference: Inference | None) -> Iterator[str]:
    roles, absorbed = posed.options, posed.encoding.absorbed
    categories = {f.name: f for f in posed.encoding.variables if isinstance(f, Category)}
    own = [f.name for f in posed.encoding.features if isinstance(f, Category) and f.reference]
    crossed = [
        name for p in posed.encoding.products for name, _, reference in p.factors if reference
    ]
    referenced = dict.fromkeys([*(name for name in own if name not in absorbed), *crossed])
    if first := [categories[name].term(categories[name].levels[0]) for name in referenced]:
        yield f"Levels are measured against {listed(map(bare, first))}."
    if absorbed:
        yield f"Fitted a free, unlisted effect for each level of {listed(map(quoted, absorbed))}."
    yield from about_explained(posed.encoding)
    if roles.weights:
        unit = "; the residual sd is for weight 1" * bool(inference)
        yield f"Weighted the rows by {quoted(roles.weights)}{unit}."
    if roles.time and posed.folds and not posed.folds.forward:
        yield "Shuffled the folds, since the absorbed levels leave nothing of the earlier rows."
    elif roles.time:
        yield f"Predicted each fold from its past, by {quoted(roles.time)}."
        yield from _about_late_terms(posed)
    elif roles.group:
        yield f"Kept the rows of each {quoted(str(roles.group[0]))} in one fold."
    if inference and inference.sandwich.kind in ("cluster", "hac"):
        subject = "Intervals" if inference.errors == "posterior" else "Standard errors"
        yield f"{subject} allow for {_shared_noise(posed, inference.sandwich)}."
        if roles.errors_implied and (local := _local_terms(posed, inference)):
            lasts = ", widened for rows that follow each other" * (inference.sandwich.lasting > 1)
            yield (
                f"Each term of {local} is fitted within one group, so classical errors stand in "
                f"for those{lasts}."
            )
        yield from _about_few_groups(posed, inference)
        if (traits := inference.sandwich.traits) is not None:
            yield _about_traits(posed, traits)
        yield from _about_wandering(inference.sandwich)


def _about_few_groups(posed: PosedTable, inference: Inference) -> Iterator[str]:
    known = _shown(posed, inference) & ~np.isnan(inference.standard_errors)
    widened = np.atleast_1d(inference.sandwich.widened)[-len(known) :]
    if names := [*compress(inference.names, widened & known)]:
        yield f"The errors of {listed(map(quoted, names))} allow for resting on a few groups."
    fewer = known & (inference.term_dof < inference.dof)
    each = sorted(compress(zip(inference.term_dof, inference.names, strict=True), fewer))
    if each:
        own = listed(f"{number(dof, 2)} for {quoted(name)}" for dof, name in each)
        tests = "p-values and " * (inference.p is not None)
        yield (
            f"A few groups weigh much, so {tests}intervals follow a jackknife of them. In "
            f"place of {number(inference.dof, 3)}, the degrees of freedom of t are {own}."
            + " For the usual ones, give --errors cluster."
            * (inference.errors == "cluster")
        )


def _about_traits(posed: PosedTable, traits: tuple[int, ...]) -> str:
    advice = "If the same firms or people recur over time, give their column as --group too"
    names = (name for j in traits for name in posed.terms.variables[j] if not posed.is_time(name))
    if not (columns := dict.fromkeys(names)):
        return f"{advice}."
    return (
        f"Much the same values of {listed(map(quoted, columns))} recur at each time, so those "
        f"errors also allow for a lasting level of whatever has them. {advice}; if none do, "
        "--errors hac leaves that out."
    )


def _about_late_terms(posed: PosedTable) -> Iterator[str]:
    if not (late := posed.late):
        return
    names = listed(map(quoted, late.names))
    if posed.options.tuned and late.variables:
        free = [n for n in late.names if not n.startswith(tuple(f"{c}[" for c in late.evident))]
        parts = ", and the columns of that" * (not {*free} <= {*late.variables})
        what = f"{listed(map(quoted, free))}{parts}"
        yield f"Left unpenalised what starts late and has a clear effect: {what}."
    if late.evident:
        columns = listed(map(quoted, late.evident))
        yield f"Penalised {columns} no more than the evidence does, as a clear level starts late."
    if late.folds:
        yield f"Held out no fold that has the start of {names}, which its past could not foresee."


def _about_wandering(errors: Sandwich) -> Iterator[str]:
    if (errors.units or 0) < FEW_TIMES:  # which say nothing of that
        return
    if errors.wanders:
        yield (
            "The residuals wander, so the level and smooth terms are hard to tell from noise. "
            "Fitting the changes from one time to the next may tell more."
        )
    elif errors.may_wander:
        yield (
            "The residuals may wander like a random walk: the series is too short to rule that "
            "out. If they do, the level, smooth terms and long forecasts are less sure than "
            "shown. Check by fitting the changes from one time to the next."
        )


def about_outlying(terms: list[str]) -> Iterator[str]:
    if terms:
        yield (
            f"Widened the interval of {listed(map(quoted, terms))} to hold the much larger "
            "effect that each has if it alone is spared the penalty, as by --unpenalized."
        )


def about_target(posed: PosedTable, scale: Scale | None) -> Iterator[str]:
    target, columns = posed.encoding.target, posed.encoding.columns_in(posed.encoding.target)
    if scale:
        smeared = ", as means (by Duan's smearing)" * bool(scale.function)
        smeared += " for each row's weight" * (scale.variance != EVEN)
        yield (
            f"Coefficients, R² and errors are on the scale of {quoted(target)}. Predictions are "
            f"of {quoted(scale.name)}{smeared}."
        )
    elif columns != (target,):
        yield f"Predictions are of {quoted(target)}, and not of {quoted(columns[0])} itself."


def _shared_noise(posed: PosedTable, errors: Sandwich) -> str:
    roles = posed.options
    groups = [units.name] if (units := implied_units(posed)) else roles.group
    shared = "noise shared within each " + " and each ".join(quoted(str(n)) for n in groups)
    if errors.kind == "cluster":
        return shared + f", and at each {quoted(str(roles.time))}" * errors.shocks
    also = f"{shared}, and " * bool(groups)
    window = counted(errors.lags or 0, "step" if roles.time else "row")
    window += f" of {quoted(roles.time)}" if roles.time else ""
    if errors.width:
        return f"{also}noise that lasts (Newey–West, bias-corrected, with a chosen lag of {window})"
    return f"{also}noise that lasts for {window} (Newey–West)"


def _shown(posed: PosedTable, inference: Inference) -> Mask:
    return np.append([not posed.encoding.absorbed], posed.terms.listed)[-len(inference.names) :]


def about_errors(posed: PosedTable, inference: Inference) -> Iterator[str]:
    errors, shown = inference.sandwich, _shown(posed, inference)
    names = np.array([quoted(name) for name in inference.names])
    unknown = np.isnan(inference.standard_errors)
    if len(blank := names[shown & unknown]):
        yield (
            f"There is no standard error for {listed(blank)}: the data do not determine it, or "
            "it rests on a row or a time that is fitted exactly."
        )
    if errors.clusters:
        yield from _about_groups(posed, inference, errors.clusters, names, ~unknown)
    if errors.kind != "hac" or errors.units is None:
        return
    if errors.units < FEW_TIMES and posed.options.lags is not None:
        yield (
            f"With only {errors.units} times, Newey–West errors of a given lag are often too "
            "small. Without --lags, they are corrected for that."
        )
    elif len(fragile := names[shown & _fragile(inference) & ~_beside_curves(posed, len(names))]):
        yield (
            f"The evidence for {listed(fragile)} needs the residuals to return to their mean, and "
            "this series is too short to be sure of that. Check it by fitting the changes from one "
            "time to the next."
        )


def _about_groups(
    posed: PosedTable, inference: Inference, count: int, names: Array, known: Mask
) -> Iterator[str]:
    if not posed.options.errors_implied and (effective := inference.sandwich.effective) is not None:
        advice = "Without --errors and --lags, tests and intervals allow for that."
        if count < FEW_GROUPS:
            yield f"With only {count} groups, clustered errors are often too small. {advice}"
        elif len(few := names[known & (effective < DOUBTED)[-len(names) :]]):
            yield (
                f"A few groups carry most of {listed(few)}, so those errors are often too small. "
                f"{advice}"
            )
    only_groups = inference.sandwich.kind == "cluster" and not inference.sandwich.shocks
    if posed.options.time and only_groups and not has_time_effects(posed):
        yield (
            "Clustered errors miss any noise that the groups share at one time. Take it out with "
            f"an effect for each time: add {quoted(posed.options.time)} to --absorb."
        )
    if not posed.options.errors_implied and (local := _local_terms(posed, inference)):
        yield (
            f"Clustered errors of {local} are far too small, as each term is fitted within one "
            "group. Without --errors cluster, classical ones stand in."
        )


def _local_terms(posed: PosedTable, inference: Inference) -> str:
    """The columns or products whose terms are listed with clustered errors alone."""
    variables, shown = posed.terms.variables, posed.terms.listed
    local = (quoted(":".join(variables[j])) for j in inference.sandwich.local if shown[j])
    return listed(dict.fromkeys(local)) if inference.errors == "cluster" else ""


def _beside_curves(posed: PosedTable, count: int) -> Mask:
    """The intercept and the curved columns' own terms, which are only parts of the curves."""
    curved = [posed.encoding.sources[spline.column] for spline in posed.terms.splines]
    return np.array([bool(curved), *(column in curved for column in posed.terms.columns)])[-count:]


def _fragile(inference: Inference) -> Mask:
    """The terms that stand out from 0, but might not if the noise were a random walk."""
    errors, count = inference.sandwich, len(inference.names)
    if errors.if_wandering is None:
        return np.zeros(count, bool)
    rows = inference.covariance.coefficients()[-count:]
    sd = np.sqrt(np.maximum(np.vecdot(rows @ errors.if_wandering, rows), 1e-300))
    chance = errors.wandering * 2 * ndtr(-np.abs(inference.coef) / sd)
    doubted = chance > FRAGILE * (1 - inference.level)
    if errors.wanders:  # perhaps more slowly still than a random walk
        doubted |= sd > SMOOTH * inference.sigma * np.linalg.norm(rows, axis=1)
        doubted[: count - len(inference.vif)] = False  # a note speaks of the intercept
    return np.asarray(doubted & ((inference.lower > 0) | (inference.upper < 0)))
