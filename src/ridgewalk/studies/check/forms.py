"""The two terms of a cost or a gradient, as they come out right and with each usual slip."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from ridgewalk.numerics.arrays import Array
from ridgewalk.studies.check.finding import Slips
from ridgewalk.studies.check.setups import Setup

Kind = Literal["gradient", "cost"]


def losses(kind: Kind, setup: Setup, points: Array) -> Iterator[tuple[Slips, Array]]:
    """The squared errors' term, with a row for each point. The right form is first."""
    r, y, w = setup.residuals(points), setup.y, setup.w

    def term(r: Array) -> Array:
        return setup.back(r) if kind == "gradient" else (r**2 @ w / 2)[:, None]

    yield (), (right := term(r))
    yield ("missing target",), term(r + y)
    yield ("target sign",), term(r + 2 * y)
    for row in (0, len(y) - 1):
        yield ("skipped row",), term(r * (np.arange(len(y)) != row))
    yield ("last row only",), term(r * (np.arange(len(y)) == len(y) - 1))
    if np.ptp(w):
        yield ("squared weights",), term(r * (w if kind == "gradient" else np.sqrt(w)) / w.max())
    total = np.broadcast_to((r @ w)[:, None], right.shape)
    if kind == "gradient":
        yield ("squared residuals",), term(r**2)
        yield ("sigmoid",), term(1 / (1 + np.exp(-r - y)) - y)
        yield ("absolute residuals",), term(np.abs(r))
        yield ("absolute residuals",), term(np.sign(r))
        if setup.size > 1:
            yield ("summed gradient",), np.broadcast_to(right.sum(axis=1)[:, None], right.shape)
        if setup.intercept.any():  # on centred data the total is 0
            yield ("missing features",), total
        return
    yield ("absolute residuals",), (np.abs(r) @ w)[:, None]
    yield ("difference of squares",), term(r + y) - term(y[None])
    yield ("square root",), np.sqrt(right)
    mean = y @ w / w.sum()
    yield ("broadcasting",), term(r + y - mean) + term((y - mean)[None])
    if setup.intercept.any():
        yield ("square of the sum",), total**2
        yield ("unsquared residuals",), total


def penalties(kind: Kind, setup: Setup, points: Array) -> Iterator[tuple[Slips, Array, Array]]:
    """What ridge and l1 multiply, with a row for each point. The right forms are first."""

    def total(values: Array) -> Array:
        return np.asarray(values.sum(axis=1, keepdims=True))

    def terms(mask: Array) -> tuple[Array, Array]:
        theta = points * mask
        if kind == "gradient":
            return theta, np.sign(theta)
        return total(theta**2) / 2, total(np.abs(theta))

    mask = setup.penalized
    ridge, lasso = terms(mask)
    yield (), ridge, lasso
    if not (setup.ridge or setup.l1):
        return
    if setup.intercept.any():
        yield ("penalised intercept",), *terms(mask + setup.intercept)
    if not (mask + setup.intercept).all():
        yield ("penalised free slope",), *terms(1 - setup.intercept)
    if mask.sum() > 1:
        for end in (1, mask.sum()):
            yield ("unpenalised slope",), *terms(mask * (np.cumsum(mask) != end))
    theta = points * mask
    length = np.sqrt(total(theta**2))
    if kind == "gradient":
        constant = [("constant penalty", 0 * theta + each) for each in (mask, 1)]
        for_ridge = [
            *constant,
            ("penalty not differentiated", theta**2),
            ("penalty not differentiated", length**2 * mask),
            ("summed penalty", total(theta) * mask),
            ("absolute penalty", np.abs(theta)),
            ("penalty not squared", theta / np.where(length > 0, length, 1)),
        ]
        for_lasso = [
            *constant,
            ("penalty not differentiated", np.abs(theta)),
            ("penalty not differentiated", total(np.abs(theta)) * mask),
        ]
    else:
        for_ridge = [
            ("penalty not squared", length / 2),
            ("penalty not squared", total(theta) / 2),
            ("square of the sum", total(theta) ** 2 / 2),
        ]
        for_lasso = [("missing absolute value", total(theta))]
    if setup.ridge:
        yield from (((slip,), form, lasso) for slip, form in for_ridge)
    if setup.l1:
        yield from (((slip,), ridge, form) for slip, form in for_lasso)
