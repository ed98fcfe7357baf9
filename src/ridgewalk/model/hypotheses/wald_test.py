"""Joint tests and contrasts of a model's coefficients."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
from scipy.linalg import qr

from ridgewalk.display import digits_for, number, percent
from ridgewalk.errors import InputError
from ridgewalk.inference.covariance import quantile
from ridgewalk.inference.infer import Inference
from ridgewalk.inference.sandwich import Sandwich
from ridgewalk.inference.wald import rests_on_pinned, wald
from ridgewalk.model.estimates import Estimates, Parts
from ridgewalk.model.hypotheses.constraints import EXAMPLE, Constraint, constraints_in
from ridgewalk.model.hypotheses.term_names import TermNames
from ridgewalk.model.presenting.describe import ERRORS, is_penalised, p_is
from ridgewalk.model.record import Record, Term
from ridgewalk.numerics.arrays import Array
from ridgewalk.wording import counted, listed, printable, quoted

MAX_TERMS = 2000  # the work grows as their cube


@dataclass(frozen=True, repr=False)
class WaldTest:
    """What `Model.test` returns.

    Attributes:
        constraints: As they were understood.
        f, p: Under the hypothesis, f has the F distribution on `df` and `df_denominator`.
        df: The number of independent constraints.
        errors: The kind of the fit's standard errors.
        estimate: Of the left side, if there is one constraint, and otherwise None. So too are its
            `standard_error`, the `t` of the constraint, and `lower` and `upper` at `level`.
    """

    constraints: tuple[str, ...]
    f: float
    df: int
    df_denominator: float
    p: float
    errors: str
    level: float
    estimate: float | None = None
    standard_error: float | None = None
    t: float | None = None
    lower: float | None = None
    upper: float | None = None

    def __repr__(self) -> str:
        dof = number(self.df_denominator, 3 if self.df_denominator < 100 else 6)
        lines = [
            printable(listed(self.constraints)),
            f"F({self.df}, {dof}) = {number(self.f)}, {p_is(self.p)} "
            f"(errors: {ERRORS[self.errors][0]})",
        ]
        if self.estimate is not None:
            digits = digits_for(self.estimate, self.standard_error or 0, least=4)
            estimate, lower, upper = (
                number(each, digits) for each in (self.estimate, self.lower, self.upper)
            )
            lines.append(
                f"estimate {estimate}, standard error {number(self.standard_error)}, "
                f"{percent(self.level)} from {lower} to {upper}"
            )
        return "\n".join(lines)


def wald_test(
    record: Record, inference: Inference | None, hypothesis: str | Sequence[str]
) -> WaldTest:
    if is_penalised(record) or record.curves:
        raise InputError(
            "A penalised fit is biased on purpose, so it has no tests or p-values. Fit again with "
            f"--alpha 0{' and without --l1' * bool(record.figures.l1)}"
            f"{', and with powers in place of smooth curves' * bool(record.curves)}."
        )
    estimates, constraints = Estimates.of(record, inference), _read(hypothesis, record)
    chosen = sorted({k for each in constraints for key in each.weights for k in key})
    if len(chosen) > MAX_TERMS:
        raise InputError(
            f"The hypothesis is on {len(chosen):,} terms, and the limit is {MAX_TERMS:,}. Test "
            "fewer, or compare the AIC with that of a fit without them."
        )
    terms, parts = [estimates.terms[k] for k in chosen], estimates.parts(chosen)
    if parts.own.size and estimates.sandwich.kind != "classical":
        raise InputError(
            "A category of so many levels has no robust errors for them or for the intercept. "
            "Test the other terms, or fit with --errors classical."
        )
    moves, sizes = _along_null(estimates, parts)
    systems = [_estimable(_matrix(each, chosen), terms, moves, sizes) for each in constraints]
    system = _independent(np.vstack(systems))
    contrasts, values = system[:, :-1], system[:, -1]
    rows, sandwich = estimates.whitened(parts)
    rows, sums = contrasts @ rows, contrasts @ [term.coefficient for term in terms]
    found = wald(rows, sums - values, sandwich, estimates.covariance.sigma)
    if (count := int(found.df)) < len(rows) or math.isnan(found.f):
        _refuse(rows, count, sandwich)
    written = tuple(text for each in constraints for text in _written(each, estimates.terms))
    test = WaldTest(written, found.f, count, float(found.dof), found.p, sandwich.kind, record.level)
    if len(written) > 1:
        return test
    estimate, se = float(sums[0]), math.sqrt(rows[0] @ sandwich.meat @ rows[0])
    half, t = float(quantile(record.level, found.dof)) * se, float(estimate - values[0]) / se
    ends = estimate - half, estimate + half
    return replace(test, estimate=estimate, standard_error=se, t=t, lower=ends[0], upper=ends[1])


def _read(hypothesis: str | Sequence[str], record: Record) -> list[Constraint]:
    texts = [hypothesis] if isinstance(hypothesis, str) else hypothesis
    texts = list(texts) if isinstance(texts, Iterable) and not hasattr(texts, "keys") else []
    if not (texts and all(isinstance(text, str) and text.strip() for text in texts)):
        raise InputError(f"The hypothesis must be text, or a list of texts. {EXAMPLE}.")
    names = TermNames(record)
    return [constraint for text in texts for constraint in constraints_in(text, names)]


def _matrix(constraint: Constraint, chosen: list[int]) -> Array:
    """A row for each equation: its weights on the chosen terms, and then its value."""
    count = max(map(len, constraint.weights))
    system = np.zeros((count, len(chosen) + 1))
    for key, weight in constraint.weights.items():
        system[np.arange(count), [bisect_left(chosen, k) for k in key]] += weight
    system[:, -1] = constraint.value
    return system


def _along_null(estimates: Estimates, parts: Parts) -> tuple[Array, Array]:
    """How far each term moves along each null combination, and how much of that is rounding."""
    null, units = estimates.null, estimates.units
    if not len(null):
        return np.empty((len(parts.slopes), 0)), np.zeros(len(parts.slopes))
    dependent = (np.abs(null * units) > 1).any(axis=0)
    slopes = parts.slopes[:, dependent]
    # An intercept or a level is a fit at some row, which is about one unit from the mean.
    at_a_row = (parts.centre != 0) | parts.own.any(axis=1)
    sizes = np.linalg.norm(slopes / units[dependent], axis=1) + at_a_row
    return slopes @ null[:, dependent].T, sizes


def _estimable(system: Array, terms: list[Term], moves: Array, sizes: Array) -> Array:
    """Of all the terms of a name, the combinations that the data determine are tested, as in an
    analysis of variance. A single constraint must be determined itself."""
    contrasts = system[:, :-1]
    rounding = np.abs(contrasts) @ sizes
    scaled = contrasts @ moves / np.where(rounding > 0, rounding, 1)[:, None]
    if not (unknown := (np.abs(scaled) > 1).any(axis=1)).any():
        return system
    U, lengths, _ = np.linalg.svd(scaled[unknown])
    combinations = U[:, max(np.count_nonzero(lengths > 1), 1) :].T / rounding[unknown]
    if len(system := np.vstack([system[~unknown], combinations @ system[unknown]])):
        return system
    named = np.flatnonzero(contrasts.any(axis=0) & (np.abs(moves) > sizes[:, None]).any(axis=1))
    raise InputError(
        f"The data do not determine {listed(quoted(terms[k].name) for k in named)}, since the "
        "columns are dependent. Test other terms, or fit again without one of those that repeat "
        "each other."
    )


def _independent(system: Array) -> Array:
    """The equations that the others do not imply."""
    scaled = system / np.abs(system[:, :-1]).max(axis=1, keepdims=True)
    if np.count_nonzero(system[:, :-1], axis=0).max() == 1:  # no two share a term
        return system
    R, order = qr(scaled[:, :-1].T, mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(R.diagonal()) > 1e-12)
    implied = np.linalg.solve(R[:rank, :rank], R[:rank, rank:]).T
    kept, others = scaled[order[:rank], -1], scaled[order[rank:], -1]
    if (np.abs(implied @ kept - others) > 1e-9 * np.abs(scaled[:, -1]).max()).any():
        raise InputError("The constraints contradict each other. Leave one of them out.")
    return system.take(np.sort(order[:rank]), axis=0)


def _refuse(rows: Array, count: int, sandwich: Sandwich) -> NoReturn:
    classical = "fit with --errors classical"
    if count < len(rows):
        raise InputError(
            "These terms are too nearly dependent to test together. Subtract a typical value from "
            "their columns before fitting, or test fewer."
        )
    if not sandwich.meat.any():
        raise InputError(
            "The fit is exact, so there is no noise to test against. Compare the coefficients "
            "themselves, or leave out any column that gives the target away."
        )
    if rests_on_pinned(np.linalg.qr(rows.T)[0].T, sandwich.pinned).any() or "hc" in sandwich.kind:
        raise InputError(
            "The hypothesis rests on rows that are fitted exactly, of whose noise robust errors "
            f"know nothing. Leave out the terms of those rows, or {classical}."
        )
    if sandwich.kind == "cluster" and count > sandwich.dof:
        raise InputError(
            f"With {sandwich.dof + 1:g} groups, clustered errors can test at most "
            f"{counted(int(sandwich.dof), 'constraint')}, and these are {count:,}. Test fewer, "
            f"or {classical}."
        )
    raise InputError(
        "The fit's errors give this hypothesis no positive variance, as happens for the terms of "
        f"the groups or times themselves, and with two groupings. Test others, or {classical}."
    )


def _written(constraint: Constraint, terms: list[Term]) -> list[str]:
    def product(k: int, weight: float) -> str:
        factor = f"{number(abs(weight), 12)}*" * (abs(weight) != 1)
        return f" {'+' if weight > 0 else '-'} {factor}{terms[k].name}"

    sides = zip(
        *([product(k, w) for k in key] for key, w in constraint.weights.items()), strict=True
    )
    lefts = (re.sub("^ - ", "-", "".join(side).removeprefix(" + ")) for side in sides)
    return [f"{left} = {number(constraint.value, 12)}" for left in lefts]
