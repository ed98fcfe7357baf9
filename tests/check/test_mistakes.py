"""Every collected mistake and right variant, on each exercise that it applies to."""

from collections import defaultdict

import pytest
from check.course import exercises
from check.further import FURTHER
from check.mistakes import MISTAKES, RIGHT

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
