"""A surface's camera, judged on the pixels at which Matplotlib puts the path."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.proj3d import proj_transform
from scipy.spatial.distance import cdist

import ridgewalk as rw
from ridgewalk.viz.palette import INK, SERIES

SINE, VALLEY = rw.datasets.sine(), rw.datasets.valley()
B = rw.Problem(SINE.X, SINE.y, alpha=25, degree=2, fit_intercept=False)
A = rw.Problem(VALLEY.X, VALLEY.y, degree=2, standardize=True)
LIMITS = (-5, 5), (-6, 3)
WALK = rw.descend(B, rw.GradientDescent(0.05), start=(4, -5))


def surface(traces, **options):
    ax = Figure().add_subplot(projection="3d")
    FigureCanvasAgg(ax.figure)
    return rw.plot.landscape(traces, "surface", ax=ax, **options)


def altitude(ax, trace):
    """How far up the screen each step is, in heights of the axes."""
    ax.apply_aspect()
    across, up, _ = proj_transform(*trace.path.T, trace.costs, ax.get_proj())
    return (ax.transData - ax.transAxes).transform(np.column_stack([across, up]))[:, 1]


def assert_downhill(ax, trace, least=0.06):
    up = altitude(ax, trace)
    fall = up[0] - up[-1]
    assert fall > least
    assert (up - np.minimum.accumulate(up)).max() < 0.05 * fall


@pytest.mark.parametrize("angle", np.arange(0.2, 6.2, 0.5))
def test_the_reference_problems_go_downhill_from_all_round(angle):
    way = np.array([np.cos(angle), np.sin(angle)])
    on_b = rw.descend(B, rw.GradientDescent(0.05), start=(0, -1.5) + 4 * way)
    assert_downhill(surface(on_b, limits=LIMITS), on_b)
    on_a = rw.descend(A, rw.GradientDescent(0.1), start=A.solve().theta + 2 * way, max_steps=1000)
    assert_downhill(surface(on_a), on_a)


@pytest.mark.parametrize("seed", range(24))
def test_random_problems_go_downhill(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 2)) @ rng.normal(size=(2, 2)) * 10 ** rng.uniform(-0.5, 0.5, 2) + 1
    y = X @ rng.normal(size=2) + rng.normal(size=30)
    problem = [
        rw.Problem(X, y, alpha=1),
        rw.Problem(X, y, l1=0.2, standardize=True),
        rw.Problem(X[:, 0], y, fit_intercept="descend", convention="sum"),
    ][seed % 3]
    slow = rw.GradientDescent(0.1 * problem.curvature.stable_rate)
    trace = rw.descend(problem, slow, start=3 * rng.normal(size=2), max_steps=3000)
    assert_downhill(surface(trace), trace)


def test_runs_from_opposite_sides_both_go_downhill():
    other = rw.descend(B, rw.GradientDescent(0.05), start=(-4, 4))
    ax = surface([WALK, other])
    assert_downhill(ax, WALK)
    assert_downhill(ax, other)


def test_an_ascent_is_seen_to_climb():
    ascent = rw.Trace.from_path(B, WALK.path[::-1])
    up = altitude(surface(ascent, limits=LIMITS), ascent)
    assert up[-1] - up[0] > 0.1


def test_a_given_view_is_used_even_if_the_descent_then_seems_to_climb():
    ax = surface(WALK, limits=LIMITS, view=(45, -45))
    assert (ax.elev, ax.azim) == (45, -45)
    assert altitude(ax, WALK)[0] < altitude(ax, WALK)[-1]


def test_the_floor_has_the_contours_and_the_shadow():
    ax = surface(WALK, limits=LIMITS)
    path, shadow = (np.array(ax.lines[k].get_data_3d()) for k in (0, 2))
    np.testing.assert_array_equal(shadow[:2], path[:2])
    assert (shadow[2] == ax.get_zlim()[0]).all()
    assert ax.get_zlim()[0] < 0 <= ax.get_zticks().min()
    assert len(ax.collections[0].levels) > 8


@pytest.mark.parametrize(("view", "falls"), [(None, True), ((45, -45), False)])
def test_an_animation_uses_the_camera_and_ends_on_the_star(view, falls):
    film = rw.animate(WALK, "surface", 2, limits=LIMITS, view=view, size=(500, 500)).film
    first, last = (frame[30:420, :, :3].astype(int) for frame in film.frames())

    def pixels(frame, colour):
        return np.argwhere(np.abs(frame - 255 * np.array(to_rgb(colour))).max(axis=-1) < 2)

    start, star = pixels(first, SERIES[0]).mean(axis=0), np.median(pixels(first, INK), axis=0)
    assert (start[0] < star[0]) == falls
    # The star is drawn over the path's end, so only its white edge may part them.
    ink = pixels(last, INK)
    arms = ink[np.linalg.norm(ink - star, axis=1) < 10]
    assert cdist(pixels(last, SERIES[0]), arms).min() < 6
