import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.viz import plot
from ridgewalk.viz.axes import literal
from ridgewalk.viz.trail import Trail

SINE, VALLEY, SPARSE = rw.datasets.sine(noise=0), rw.datasets.valley(), rw.datasets.sparse()
B = rw.Problem(SINE.X, SINE.y, alpha=25, degree=2, fit_intercept=False)
A = rw.Problem(VALLEY.X, VALLEY.y, degree=2, standardize=True)
TEN = rw.Problem(SPARSE.X, SPARSE.y, fit_intercept=False)
WALK = rw.descend(B, rw.GradientDescent(0.05), start=(4, -5))
ALPHAS = [0, *np.logspace(-5, 0, 7)]
BOWL = rw.CostFunction(lambda t: t @ t - 3, lambda t: 2 * t)


def bare(projection=None, layout="constrained"):
    figure = Figure(layout=layout)
    FigureCanvasAgg(figure)
    return figure.add_subplot(projection=projection)


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label() == label)
    return found.get_xydata()


def cost_of_b(theta):
    residuals = theta @ np.hstack([SINE.X, SINE.X**2]).T - SINE.y
    return ((residuals**2).sum(axis=-1) + 25 * (theta**2).sum(axis=-1)) / 80


def ridge_on_a(alpha):
    Z = np.hstack([VALLEY.X, VALLEY.X**2])
    Z = (Z - Z.mean(axis=0)) / Z.std(axis=0)
    return np.linalg.solve(Z.T @ Z + alpha * np.eye(2), Z.T @ VALLEY.y)


def assert_tidy(ax):
    """Everything is on the page, and the legend covers no part of the plot or its labels."""
    figure = ax.figure
    figure.canvas.draw()
    assert ax.get_xlabel()
    assert ax.get_ylabel()
    for corner in figure.get_tightbbox().corners() * figure.dpi:
        assert figure.bbox.padded(1).contains(*corner)
    if ax.get_legend():
        box = ax.get_legend().get_window_extent()
        assert not box.overlaps(ax.bbox)
        assert not box.overlaps(ax.xaxis.label.get_window_extent())


FIGURES = {
    "fit": lambda **ax: plot.fit(B, [B.with_penalty(0), WALK], **ax),
    "path": lambda **ax: plot.path(rw.path(TEN), mark=1, **ax),
    "validation": lambda **ax: plot.validation(rw.cross_validate(TEN), **ax),
    "penalty_map": lambda **ax: plot.penalty_map(rw.path(A, ALPHAS), **ax),
    "sweep": lambda **ax: plot.sweep(rw.sweep(A, [0.1, 2], [10, 100]), **ax),
    "convergence": lambda **ax: plot.convergence(WALK, **ax),
    "landscape": lambda **ax: plot.landscape(WALK, **ax),
}


@pytest.mark.parametrize("name", FIGURES)
def test_figures_are_tidy_and_leave_global_state_alone(name):
    style, ax = dict(mpl.rcParams), bare()
    assert FIGURES[name](ax=ax) is ax
    assert not plt.get_fignums()
    made = FIGURES[name]()
    assert made.figure is plt.gcf()
    assert_tidy(made)
    assert dict(mpl.rcParams) == style | {"backend": mpl.rcParams["backend"]}


def test_a_legend_gets_room_without_a_layout_engine():
    assert_tidy(plot.path(rw.path(TEN), ax=bare(layout=None)))


def test_given_axes_and_animations_never_import_pyplot():
    script = """
import sys, ridgewalk as rw
from ridgewalk.viz import plot
from matplotlib.figure import Figure
trace = rw.descend(rw.Problem([0, 1, 2, 3], [1, 2, 5, 10], degree=2), max_steps=1)
plot.landscape(trace, ax=Figure().add_subplot())
rw.animate(trace, "surface", size=(200, 200)).html()
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_fitted_curves_are_the_published_ones():
    ax = plot.fit(B, {"plain": B.with_penalty(0).solve(), "ridge": WALK}, ax=bare())
    np.testing.assert_array_equal(line(ax, "data"), np.column_stack([SINE.X, SINE.y]))
    for label, (a, b) in (
        ("plain", (3.52609812, -5.24147893)),
        ("ridge", (-0.10942325, -0.18798997)),
    ):
        x, y = line(ax, label).T
        np.testing.assert_allclose(y, a * x + b * x**2, atol=2e-8)


def test_several_columns_give_predicted_against_observed():
    model = LinearRegression().fit(SPARSE.X, SPARSE.y)
    observed, predicted = line(plot.fit(TEN, model, ax=bare()), "LinearRegression()").T
    np.testing.assert_array_equal(observed, SPARSE.y)
    np.testing.assert_allclose(predicted, model.predict(SPARSE.X))


def test_a_feature_against_the_target():
    ax = plot.fit(A, [], feature="x0^2", ax=bare())
    np.testing.assert_allclose(line(ax, "data"), np.column_stack([VALLEY.X**2, VALLEY.y]))


def test_many_rows_are_sampled_and_the_title_says_so():
    x = np.arange(20_000.0)
    ax = plot.fit(rw.Problem(x, 2 * x), ax=bare())
    across, up = line(ax, "data").T
    assert len(set(across)) == 5000
    np.testing.assert_array_equal(up, 2 * across)
    assert "5,000 of the 20,000" in ax.get_title()


def test_the_trace_is_sorted_and_shows_alpha_zero():
    ax = plot.path(rw.path(A, ALPHAS[::-1]), mark=0.1, ax=bare())
    np.testing.assert_allclose(line(ax, "x"), [(a, ridge_on_a(a)[0]) for a in ALPHAS])
    assert ax.get_xlim()[0] <= 0
    assert line(ax, "alpha = 0.1")[0, 0] == 0.1


def test_validation_shows_the_band_and_both_choices():
    found = rw.cross_validate(TEN, [10, 0, 0.1, 1, 100])
    ax = plot.validation(found, ax=bare())
    np.testing.assert_array_equal(line(ax, "error")[:, 1], found.mse[[1, 2, 3, 0, 4]])
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == max(found.mse + found.se)
    assert [each.get_xdata()[0] for each in ax.lines[1:]] == [found.alpha, found.alpha_1se]


def test_validation_of_each_target_marks_each_best():
    both = rw.Problem(SPARSE.X, np.column_stack([SPARSE.y, SPARSE.y[::-1]]))
    found = rw.cross_validate(both, alpha_per_target=True)
    lines = plot.validation(found, ax=bare()).lines
    assert [each.get_xdata()[each.get_markevery()[0]] for each in lines] == list(found.alpha)


def test_the_penalty_map_holds_departures_from_the_mean():
    ax = plot.penalty_map(rw.path(A, ALPHAS))
    coef = np.array([ridge_on_a(alpha) for alpha in ALPHAS])
    departure = (coef - coef.mean(axis=0)).T
    np.testing.assert_allclose(ax.images[0].get_array(), departure)
    written = [float(text.get_text().replace("−", "-")) for text in ax.texts]
    assert written == [float(f"{value:.2g}") for value in departure.ravel()]
    assert ax.get_xticklabels()[0].get_text() == "0"


def test_sweeps_share_a_log_scale_and_cross_out_divergence():
    rates, steps = [0.01, 1, 1.02], [10, 1000]
    sweeps = [rw.sweep(A.with_penalty(a), rates, steps, truth=VALLEY.coef) for a in (0, 0.1)]
    errors = [each.error for each in sweeps]
    for ax in plot.sweep(*sweeps):
        norm = ax.images[0].norm
        assert isinstance(norm, mpl.colors.LogNorm)
        assert (norm.vmin, norm.vmax) == (np.nanmin(errors), np.nanmax(errors))
        assert ax.lines[0].get_xydata().tolist() == [[0, 2], [1, 2]]  # the limit is 1.016


def test_convergence_measures():
    F = np.hstack([SINE.X, SINE.X**2])
    best = np.linalg.solve(F.T @ F + 25 * np.eye(2), F.T @ SINE.y)
    path = WALK.path[:100]
    expected = {
        "cost": cost_of_b(path),
        "excess cost": cost_of_b(path) - cost_of_b(best),
        "distance": np.linalg.norm(path - best, axis=1),
        "gradient": np.linalg.norm((path @ F.T - SINE.y) @ F + 25 * path, axis=1) / 40,
    }
    for what, values in expected.items():
        ax = plot.convergence(WALK, what=what, ax=bare())
        np.testing.assert_allclose(ax.lines[0].get_ydata()[:100], values)


def test_a_runaway_does_not_flatten_the_other_curves_and_labels_differ():
    runaway = rw.Trace.from_path(B, 10.0 ** np.arange(140)[:, None] * [1, 1])
    slow = rw.descend(B, rw.GradientDescent(0.01), max_steps=5)
    ax = plot.convergence(WALK, slow, runaway)
    assert_tidy(ax)
    assert ax.get_ylim()[1] < 1e5
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        "Gradient descent, rate 0.05",
        "Gradient descent, rate 0.01",
        "your path (diverged)",
        "zero, to rounding",
        "off the scale",
    ]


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


def test_many_long_names_stay_readable_and_stay_text():
    rng = np.random.default_rng(0)
    names = [rf"_$\nonsense$ and a great deal more about column {j}" for j in range(400)]
    X = pd.DataFrame(rng.normal(size=(50, 400)), columns=names)
    path = rw.path(rw.Problem(X, 9 * X[names[123]]), [1, 10, 100])
    ax = plot.path(path)
    assert_tidy(ax)  # as mathematics, these names would not even parse
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels[-1] == "393 others"
    assert any(label.endswith("column 123") for label in labels)
    assert_tidy(plot.penalty_map(path))
    assert len(literal("x" * 99, 24)) == 24


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.fit(B.without_rows()), "needs the rows"),
        (lambda: plot.fit(B, [3.0]), "Cannot predict from a float"),
        (lambda: plot.fit(B, feature="z"), "no feature 'z'"),
        (lambda: plot.path(rw.path(rw.Problem(SINE.X, SPARSE.X[:40]))), "one target"),
        (lambda: plot.convergence(), "This draws traces"),
        (lambda: plot.convergence(WALK, what="loss"), "Choose from"),
        (lambda: plot.convergence(AWKWARD["own cost"]), "what='cost'"),
        (lambda: plot.landscape(B, "heat"), "'contour' or 'surface'"),
        (lambda: plot.landscape(B, "surface", ax=bare()), "projection='3d'"),
        (lambda: plot.landscape(B, limits=((1, 0), (0, 1))), "low, high"),
        (lambda: plot.landscape([WALK, rw.descend(A)]), "different costs"),
        (lambda: plot.sweep(*[rw.sweep(A, 0.1, 1)] * 2, ax=bare()), "1 axes for 2"),
    ],
)
def test_refusals_say_what_to_do(call, message):
    with pytest.raises(InputError, match=message):
        call()
