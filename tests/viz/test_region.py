"""The allowed region on a landscape."""

import exact
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import ridgewalk as rw
from ridgewalk.viz.scene import Scene

X, Y = exact.sample(40, 4)


@pytest.mark.parametrize("columns", [2, 4])
def test_what_is_hatched_is_what_the_bounds_forbid(columns):
    problem = rw.Problem(X[:, :columns], Y, standardize=True, bounds=(-0.1, 0.1))
    trace, ax = rw.descend(problem), Figure().subplots()
    rw.plot.landscape(trace, ax=ax)
    chosen = [int(label[-1]) for label in (ax.get_xlabel(), ax.get_ylabel())]
    window, reach = np.array([ax.get_xlim(), ax.get_ylim()]).T, 0.1 * X.std(axis=0)[chosen]
    (hatched,) = ax.patches
    hole = hatched.get_path().vertices[5:]
    assert_allclose([hole.min(axis=0), hole.max(axis=0)], np.clip([-reach, reach], *window))
    assert "within bounds" in ax.get_title()


def test_the_height_includes_the_matrix_and_the_prior():
    for matrix in (None, [[1, -1]]):
        problem = rw.Problem(X[:, :2], Y, 30, penalty_matrix=matrix, prior=[2, -1])
        points = np.array([[0.0, 0], [1, 3]])
        assert_allclose(Scene.of(problem, None, None).height(points), problem.cost(points))
