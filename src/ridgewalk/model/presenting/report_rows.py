"""The part of the report that needs the rows: residuals, influence, and what they show."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ridgewalk.dialects import shown
from ridgewalk.display import Grid, digits_for, number
from ridgewalk.inference.influence import Digest, digest, fitted_only
from ridgewalk.model.measuring.fit import Fit
from ridgewalk.model.presenting.describe import is_penalised
from ridgewalk.model.record import Record
from ridgewalk.numerics.arrays import Indices
from ridgewalk.viz import diagnostics
from ridgewalk.viz.page import Part, Picture
from ridgewalk.wording import listed

ROWS_DRAWN, ROWS_LISTED, ROWS_MARKED = 2000, 8, 3
HEAVY = 0.5  # Cook's distance
ROUNDING = 1e-13  # residuals below this share of the fitted values say nothing of the data
SIZE = (4.8, 3.5)  # inches


@dataclass(frozen=True)
class RowReport:
    record: Record
    fit: Fit
    rows: Digest

    @staticmethod
    def of(record: Record, fit: Fit) -> "RowReport | None":
        """None if the fit passes through every row."""
        model = fit.inference.model if fit.inference else fitted_only(record.to_equation())
        rows = digest(model, fit.posed.rows, ROWS_DRAWN, ROWS_LISTED)
        residual, fitted = np.abs([rows.extremes.residual, rows.extremes.fitted]).max(axis=1)
        return RowReport(record, fit, rows) if residual > ROUNDING * fitted else None

    def findings(self) -> Iterator[str]:
        largest = self.rows.largest
        if pinned := self._not_yet_named(self.rows.pinned.row):
            yield (
                "Each of these rows has a term to itself, or lies far from all others, so the "
                f"fit passes through it whatever its target: {pinned}."
            )
        if heavy := self._not_yet_named(largest.row[largest.cooks_distance > HEAVY]):
            yield f"Check these rows, whose Cook's distance is over {HEAVY}: {heavy}."

    def _not_yet_named(self, rows: Indices) -> str:
        """The places of the rows, but for any that the fit's own findings name."""
        said, places = " ".join(self.record.findings), map(self.fit.posed.reading.place, rows)
        return listed(
            place
            for place in places
            if place not in said or not re.search(re.escape(place) + r"(?!\w)", said)
        )

    def residuals(self) -> list[Part]:
        sample, extremes, count = self.rows.sample, self.rows.extremes, self.fit.posed.rows.count
        caption = "A bend suggests a missing term; a funnel, uneven noise."
        caption += " An upward tilt is the penalty's doing." * is_penalised(self.record)
        caption += " These residuals are not weighted." * bool(self.record.weights)
        caption += " The line joins the means of ten groups of rows." * (
            len(sample) >= diagnostics.ROWS_FOR_MEANS
        )
        draw = partial(diagnostics.residuals, sample, extremes)
        parts: list[Part] = [Picture.of(draw, caption, SIZE)]
        if np.isfinite(sample.studentized).any():
            caption = "Prediction intervals assume normal noise, whose dots would lie on the line."
            tails = np.sort(extremes.studentized[np.isfinite(extremes.studentized)])
            ends = tails[:ROWS_LISTED], tails[-ROWS_LISTED:]
            draw = partial(diagnostics.quantiles, sample, ends, count)
            parts.append(Picture.of(draw, caption, SIZE))
        if len(sample) < count:
            parts.insert(0, f"These are a sample of {len(sample):,} rows, and the most extreme.")
        return parts

    def influential(self) -> list[Part]:
        top = self.rows.largest[np.isfinite(self.rows.largest.cooks_distance)]
        if not len(top):
            return []
        header = ["row", "observed", "fitted", "studentised", "leverage", "Cook's distance"]
        rows = []
        for k, row in enumerate(top.row):
            observed = top.fitted[k] + top.residual[k]
            # Adding the residual back leaves a rounding error, which must not show beside 0.
            observed *= abs(observed) > ROUNDING * abs(top.fitted[k])
            digits = digits_for(observed, top.residual[k], least=6)
            measures = top.studentized[k], top.leverage[k], top.cooks_distance[k]
            targets = number(observed, max(digits, 8)), number(top.fitted[k], digits)
            place = shown(self.fit.posed.reading.place(row))
            rows.append([place, *targets, *(number(value, 3) for value in measures)])
        lead = "Cook's distance measures how far the fitted values would move without the row."
        caption = (
            "Rows far to the right and far from zero pull hardest. 1 is the first in the table."
        )
        drawn = self.rows.sample.union(self.rows.extremes)
        draw = partial(diagnostics.leverage, drawn, top[:ROWS_MARKED])
        return [lead, Grid(header, rows), Picture.of(draw, caption, SIZE)]
