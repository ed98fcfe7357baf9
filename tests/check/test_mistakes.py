"""Every collected mistake and right variant, on each exercise that it applies to."""

from collections import defaultdict

import pytest
from check.course import Exercise, exercises
from check.further import FURTHER
from check.mistakes import MISTAKES, RIGHT
from sklearn.linear_model import Ridge

import ridgewalk as rw

EXERCISES = exercises()


@pytest.mark.parametrize("name", EXERCISES)
def test_no_verdict_is_false_and_most_mistakes_are_named(name):
    exercise, marks = EXERCISES[name], defaultdict(list)
    for case in MISTAKES + FURTHER + RIGHT:
        if exercise.has(case.needs):
            found = case.check(exercise)
            marks[case.mark(found)].append((case.name, found.slips))
            if case.cause not in ("not converged", "diverged", ""):
                assert not any(each in str(found) for each in ("Lower the rate", "more steps"))
    assert marks["wrong passed"] + marks["right failed"] + marks["misdiagnosed"] == []
    assert len(marks["named"]) >= 0.8 * len(marks["named"] + marks["unnamed"])


def named(name):
    [case] = [each for each in MISTAKES + FURTHER if each.name == name]
    return case


@pytest.mark.parametrize("alpha", [1e-3, 1e-4])
def test_a_slip_is_found_below_the_tolerance_of_an_answer(alpha):
    given = EXERCISES["unscaled"]
    found = named("pinv of X plus alpha").check(Exercise(given.X, given.y, alpha))
    assert found.error < 1e-4
    assert found.slips == ("alpha added to X",)


def test_slips_that_give_the_same_numbers_are_both_mentioned():
    given = EXERCISES["powers"]
    two = Exercise(given.X, given.y / 10, 0.1, degree=2)
    assert "dividing by len(theta)" in str(named("len(theta) for n").check(two))
    assert "dividing by X.size" in str(named("f(X, y): X.size").check(two))
    assert "cut to whole numbers" in str(named("integer array").check(two))
    assert named("integer array").check(two).slips == ("always zero",)


def test_an_estimator_without_the_powers_has_other_features():
    exercise = EXERCISES["powers"]
    assert rw.check(exercise.problem, exercise.fit(Ridge())).slips == ("other features",)
