"""Contours and surfaces, and the paths on them."""

import numpy as np
import pytest
from figures import BOWL, SINE, SPARSE, TEN, B, assert_tidy, bare, cost_of_b, line

import ridgewalk as rw
from ridgewalk.viz import plot
from ridgewalk.viz.trail import Trail


def contour_points(ax):
    """The level of the innermost contour, and its points."""
    bands = ax.collections[0]
    return bands.levels[1], bands.get_paths()[0].vertices


def test_contours_follow_the_cost():
    ax = plot.landscape(B, limits=((-5, 5), (-6, 3)), ax=bare())
    assert (ax.get_xlim(), ax.get_ylim()) == ((-5, 5), (-6, 3))
    level, points = contour_points(ax)
    # Linear interpolation errs by at most curvature × cell² / 8, with both below 1 and 0.05.
    np.testing.assert_allclose(cost_of_b(points), level, atol=0.05**2 / 8)
    np.testing.assert_allclose(line(ax, "optimum"), [(-0.10942325, -0.18798997)], atol=1e-8)


def test_lasso_contours_have_their_corners_on_the_axis():
    X = SPARSE.X[:, [0, 2]]
    ax = plot.landscape(rw.Problem(X, SPARSE.y, l1=2), ax=bare())
    _, points = contour_points(ax)
    assert line(ax, "optimum")[0, 1] == 0
    assert points[points[:, 0].argmin(), 1] == points[points[:, 0].argmax(), 1] == 0


def test_the_path_lies_on_the_surface_between_steps_too():
    trace = rw.descend(B, rw.GradientDescent(1.5), start=(4, -5), max_steps=5)
    ax = plot.landscape(trace, "surface")
    *theta, height = ax.lines[0].get_data_3d()
    assert len(height) > 50
    np.testing.assert_allclose(height, cost_of_b(np.transpose(theta)))
    assert 0 < ax.collections[-1].get_alpha() < 1
    assert "(−0.1094, −0.188)" in ax.get_title()
    assert_tidy(ax)


def test_a_pair_is_a_slice_through_the_optimum():
    trace = rw.descend(TEN, max_steps=20)
    ax = plot.landscape(trace, "surface", pair=("x6", 1), ax=bare("3d"))
    u, v, height = ax.lines[0].get_data_3d()
    theta = np.tile(np.linalg.lstsq(SPARSE.X, SPARSE.y)[0], (len(u), 1))
    theta[:, 6], theta[:, 1] = u, v
    np.testing.assert_allclose(height, ((theta @ SPARSE.X.T - SPARSE.y) ** 2).mean(axis=1) / 2)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("coefficient of x6", "coefficient of x1")
    assert "principal direction" in plot.landscape(trace, ax=bare()).get_xlabel()


UNSCALED = rw.Problem(SPARSE.X[:, :2] * [1, 1e4], SPARSE.y)
AWKWARD = {
    "narrow": rw.descend(rw.Problem(SPARSE.X[:, :2] @ [[1, 1], [0, 1e-4]], SPARSE.y), max_steps=9),
    "unscaled": rw.descend(UNSCALED, max_steps=50),
    "diverging": rw.descend(UNSCALED, rw.GradientDescent(1.0)),
    "no steps": rw.descend(TEN, max_steps=0),
    "at the optimum": rw.descend(B, start=B.solve().theta),
    "one coefficient": rw.descend(rw.Problem(SINE.X, SINE.y), rw.GradientDescent(20)),
    "constant column": rw.descend(rw.Problem(SPARSE.X[:, :2] * [1, 0], SPARSE.y)),
    "zero target": rw.descend(rw.Problem(SPARSE.X[:, :2], 0 * SPARSE.y)),
    "own cost": rw.descend(BOWL, rw.GradientDescent(0.1), start=(1, 2, 3)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_runs_keep_start_and_optimum_well_inside(name):
    ax = plot.landscape(AWKWARD[name], ax=bare())
    assert_tidy(ax)
    for mark in ax.lines:
        if mark.get_label() in ("start", "optimum"):
            place = ax.transLimits.transform(mark.get_xydata())
            assert ((place > 0.04) & (place < 0.96)).all()


def test_each_axis_is_scaled_to_its_column():
    ax = plot.landscape(AWKWARD["diverging"], ax=bare())
    assert 2e3 < np.ptp(ax.get_xlim()) / np.ptp(ax.get_ylim()) < 5e4


def test_a_trail_is_cut_where_it_leaves_the_picture():
    steps = np.array([(0.5, 0.5), (2.5, 1.0), (-1.5, 0.0), (-1e200, 5)])
    trail = Trail.of(steps, np.array([(0.0, 1), (0, 1)]))
    drawn = trail.points[~np.isnan(trail.points[:, 0])]
    np.testing.assert_allclose(drawn[-3:], [(1, 0.625), (1, 0.625), (0, 0.375)])
    assert np.isnan(trail.points[trail.at[1:]]).all()
