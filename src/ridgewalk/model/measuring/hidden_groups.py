"""Rows that go together, with no group declared, as a patient's visits may."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtrc, stdtrit

from ridgewalk.data.rows import Rows
from ridgewalk.model.measuring.noise_scores import Sample
from ridgewalk.numerics.arrays import Array, ratio
from ridgewalk.tables.encoding import Encoding
from ridgewalk.wording import quoted

FEWEST_VALUES, FEWEST_REPEATS = 10, 30
STEPS = 0.2  # the share of the steps between neighbouring values that chance makes large
SMOOTH = 0.3  # the correlation of neighbouring means
FALSE_ALARMS = 0.0002  # nominally; neighbouring steps share a value, so there are more
FIRST_ROWS, FEWEST_RUNS = 2000, 5
NEAR, FAR = 0.25, 0.5  # of the squared distance between independent rows


def about_hidden_groups(encoding: Encoding, sample: Sample) -> Iterator[str]:
    """A group's rows have one value of its number or its trait, and also share their residuals."""
    columns, residuals = np.flatnonzero(encoding.continuous), sample.residuals * sample.roots
    ordered = np.sort(sample.X[:, columns], axis=0)
    repeats = np.count_nonzero(ordered[1:] == ordered[:-1], axis=0)
    recurring = (repeats >= FEWEST_REPEATS) & (len(ordered) - repeats >= FEWEST_VALUES)
    chances = {j: _chance(sample.X[:, j], residuals) for j in columns[recurring].tolist()}
    if chances and min(chances.values()) < FALSE_ALARMS / len(chances):
        name = quoted(encoding.sources[min(chances, key=chances.__getitem__)])
        yield (
            f"Rows with the same {name} share a part of their residuals, which its neighbouring "
            "values do not. So they are not independent, and the errors may be far too small: "
            "give the column that says which rows go together as --group, or this one as "
            "--categorical if its numbers are codes."
        )


def about_near_copies(encoding: Encoding, first: Rows, count: int) -> Iterator[str]:
    """Enough numbers fit all that a run of like rows shares, so its residuals do not show it. This
    is judged on the `first` of `count` rows."""
    if len(columns := np.flatnonzero(encoding.continuous)) < FEWEST_VALUES or encoding.coded:
        return
    first = first.take(np.arange(min(first.count, FIRST_ROWS)))
    X = first.collect(lambda block: block.X[:, columns])
    steps = ratio(np.diff(X, axis=0) ** 2, 2 * X.var(axis=0)).mean(axis=1)
    runs = np.count_nonzero(steps > FAR) + 1
    whole = round(runs * count / len(X))
    if np.mean(steps < NEAR) > 0.4 and runs >= FEWEST_RUNS and whole <= 2 * len(columns):
        yield (
            f"The rows come in about {whole:,} runs of near copies, and there are columns enough "
            "to learn each run. The errors then hold for more rows of these runs, and may be far "
            "too small for new ones: give the column that says which rows go together as --group."
        )


def _chance(values: Array, residuals: Array) -> float:
    """Of so many large steps between the mean residuals of neighbouring values, if the rows are
    independent. Each step is measured in its own two values' scatter. 1 if the means follow each
    other, as those of a misfitted curve do."""
    _, labels, rows = np.unique(values, return_inverse=True, return_counts=True)
    means = np.bincount(labels, residuals) / rows
    squares = np.bincount(labels, (residuals - means[labels]) ** 2)
    means, squares, rows = means[rows > 1], squares[rows > 1], rows[rows > 1]
    centred = means - means.mean()
    if len(means) <= FEWEST_VALUES or centred[1:] @ centred[:-1] > SMOOTH * centred @ centred:
        return 1.0
    dof = rows[1:] + rows[:-1] - 2
    variances = (squares[1:] + squares[:-1]) / dof * (1 / rows[1:] + 1 / rows[:-1])
    large = np.diff(means) ** 2 > stdtrit(dof, STEPS / 2) ** 2 * variances
    return float(bdtrc(large.sum() - 1, len(large), STEPS))
