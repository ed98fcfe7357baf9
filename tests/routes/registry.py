"""A route is a function of a case. Its `unless` names the cases that it has no arguments for."""

import pytest

from routes.problems import CASES


def route(table, *, unless=lambda case: False):
    def register(function):
        table[function.__name__] = function, unless
        return function

    return register


def pairs(table):
    return [
        pytest.param(function, case, id=f"{name}: {label}")
        for name, (function, unless) in table.items()
        for label, case in CASES.items()
        if not unless(case)
    ]
