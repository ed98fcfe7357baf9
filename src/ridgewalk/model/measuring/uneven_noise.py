"""Whether the residuals are larger in some rows than in others, and the variance of each row."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ridgewalk.formula.scale import Scale
from ridgewalk.inference.infer import Inference
from ridgewalk.inference.influence import RowModel
from ridgewalk.inference.jackknife import FEW_GROUPS
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.model.measuring.level_noise import LevelNoise, level_noise
from ridgewalk.model.measuring.noise_regression import regressed
from ridgewalk.model.measuring.noise_scores import Lead, Sample, gaps_in, leads
from ridgewalk.model.reading.drawn import FEWEST, sample_size
from ridgewalk.model.variance_function import Dependence, Source, VarianceFunction
from ridgewalk.numerics.arrays import Array
from ridgewalk.tables.columns import Category
from ridgewalk.tables.encoding import Encoding
from ridgewalk.wording import quoted

UNEVEN = 1.3  # a smaller ratio of sizes does little harm to a test or an interval
FURTHER, MOST_DEPENDENCES = 1.15, 6  # the same, once there is a variance function anyway
FEW_LEVELS = 5  # of which one is worth naming


class UnevenNoise(NamedTuple):
    """`variance` is None where the user has said that the noise is even."""

    lead: Lead
    variance: VarianceFunction | None
    sample: Sample

    def of_sample(self, encoding: Encoding) -> Array:
        """The variance of each of its rows, times the weight."""
        assert self.variance
        sample = self.sample
        known = sample.X, sample.fitted, sample.roots**2
        return self.variance.at(encoding, *known, {}, sample.times)[0]


def uneven_noise(
    posed: PosedTable, model: RowModel, first: Sample, bent_by: Sequence[int]
) -> UnevenNoise | None:
    """What the `first` sample shows is then judged on a larger one."""
    encoding, rows, profile = posed.encoding, posed.rows, posed.reading.profile
    gapped = any(profile.columns[name].missing for name in profile.used)

    def judged(sample: Sample) -> tuple[Lead | None, Sample]:
        """Far cells and filled gaps bend the fit, which makes the other rows' residuals uneven."""
        if (lead := _clearest(posed, sample)) and (bent_by or gapped):
            sample = sample.refitted(encoding, rows.feature_map, bent_by)
            lead = _clearest(posed, sample)
        return lead, sample

    lead, sample = judged(first)
    if lead and rows.count > FEWEST:
        lead, sample = judged(Sample.of(encoding, model, rows, sample_size(rows.feature_map.size)))
    if lead is None:
        return None
    said_even = posed.options.errors and posed.options.kind_of_errors == "classical"
    return UnevenNoise(lead, None if said_even else _variance(posed, sample), sample)


def _clearest(posed: PosedTable, sample: Sample) -> Lead | None:
    """Of many levels that differ, no single one is named."""
    encoding = posed.encoding
    by_level = [e for e in _by_level(posed, sample, sample.sizes) if e.factor > UNEVEN]
    names = [e.stored.variable for e in by_level if len(e.stored.values) > FEW_LEVELS]
    others = [j for name in names for j in encoding.terms_of(name)]
    found = leads(encoding, sample, sample.sizes)
    whole = (Lead(quoted(e.stored.variable), None, None, e.factor, False) for e in by_level)
    return next(
        chain((e for e in found if e.factor > UNEVEN and e.column not in others), whole), None
    )


def _by_level(posed: PosedTable, sample: Sample, sizes: Array) -> Iterator[LevelNoise]:
    """Each category is judged on what those before it leave. Two levels are one indicator."""
    encoding, timed = posed.encoding, bool(posed.options.time)
    for f in encoding.features:
        if not (isinstance(f, Category) and (f.coded or len(f.levels) > 2)):
            continue
        if (
            found := level_noise(encoding, f, sample, sizes, timed=timed)
        ) and found.factor > FURTHER:
            yield found
            sizes = sizes / found.expected


def _variance(posed: PosedTable, sample: Sample) -> VarianceFunction:
    """Columns are added one by one, for as long as the sizes that are left follow one. The
    categories are fitted beside them, by turns."""
    encoding, columns = posed.encoding, list[Source]()
    dependences: tuple[Dependence, ...] = ()
    of_columns = np.ones(len(sample.sizes))
    if encoding.time and any(
        e.column == "time" and e.factor > FURTHER for e in leads(encoding, sample, sample.sizes)
    ):
        columns.append("time")  # before its levels, which say nothing of a later one
        of_columns = regressed(encoding, sample, sample.sizes, columns)[1]
    while True:
        by_level = [*_by_level(posed, sample, sample.sizes / of_columns)]
        of_levels = np.prod([each.expected for each in by_level], axis=0)
        if columns:
            dependences, of_columns = regressed(encoding, sample, sample.sizes / of_levels, columns)
        expected = of_columns * of_levels
        found = leads(encoding, sample, sample.sizes / expected)
        clear = (e.column for e in found if e.factor > FURTHER)
        further = [column for column in clear if column is not None and column not in columns]
        if not further or len(columns) == MOST_DEPENDENCES:
            break
        columns.append(further[0])
        of_columns = regressed(encoding, sample, sample.sizes / of_levels, columns)[1]
    level, squares = float(np.mean((sample.sizes / expected) ** 2)), expected**2
    complete = ~gaps_in(encoding, sample.X)[0]
    mean = float(np.mean(sample.sizes**2))
    mean *= float(squares[complete].mean() / squares.mean()) if complete.any() else 1
    return VarianceFunction(
        level=level,
        mean=mean,
        dependences=dependences,
        by_level=tuple(each.stored for each in by_level),
        mean_weight=posed.problem.summary.weight / posed.rows.count,
    )


def about_uneven_noise(
    posed: PosedTable, uneven: UnevenNoise, inference: Inference, scale: Scale | None
) -> str:
    lead = uneven.lead
    verb, there, other = ("grows", "high", "low") if lead.rises else ("shrinks", "low", "high")
    how, where = f"{verb} with", f"where that is {there} as where it is {other}"
    if lead.rises is None:
        how, where = "differs between the levels of", "in the noisier ones as in the rest"
    times = f"{lead.factor:.1f}" if lead.factor < 100 else "over 100"
    return (
        f"The {'weighted ' * posed.rows.weighted}noise {how} {lead.name}: the residuals are "
        f"{times} times as large {where}. " + " ".join(_advice(posed, uneven, inference, scale))
    )


def _advice(
    posed: PosedTable, uneven: UnevenNoise, inference: Inference, scale: Scale | None
) -> Iterator[str]:
    """Only what this fit can take up, and does not do already."""
    if inference.errors == "classical":
        yield "Classical errors and intervals assume even noise; with --errors hc3 they do not."
    elif not uneven.variance:
        yield "Prediction intervals would allow for it without --errors classical."
    elif posed.options.errors and (inference.sandwich.clusters or FEW_GROUPS) < FEW_GROUPS:
        yield "Prediction intervals allow for it."
    else:
        yield "The coefficients' intervals allow for it, and so do prediction intervals."
    if scale and scale.function and not uneven.variance:
        yield f"Predictions of {quoted(scale.name)} assume it to be even too, and so are biased."
    if uneven.lead.column == "weight":
        yield "So the weights are not the rows' precisions, though they may be a survey's."
        return
    tails = posed.reading.profile.columns[posed.encoding.target].statistics("number").tails
    remedies = ["a missing term", "other weights" if posed.rows.weighted else "weights"]
    if uneven.lead.with_fit and min(tails, default=0) > 0 and not scale:
        remedies.append("a logarithm of the target")
    yield f"For a closer fit, consider {', '.join(remedies[:-1])} or {remedies[-1]}."
