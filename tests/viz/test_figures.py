import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from figures import BOWL, SINE, SPARSE, TEN, VALLEY, WALK, A, B, assert_tidy, bare, cost_of_b, line
from matplotlib import pyplot as plt
from sklearn.linear_model import LinearRegression

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.viz import plot
from ridgewalk.viz.axes import literal

ALPHAS = [0, *np.logspace(-5, 0, 7)]


def ridge_on_a(alpha):
    Z = np.hstack([VALLEY.X, VALLEY.X**2])
    Z = (Z - Z.mean(axis=0)) / Z.std(axis=0)
    return np.linalg.solve(Z.T @ Z + alpha * np.eye(2), Z.T @ VALLEY.y)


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
        (lambda: plot.convergence(WALK, what="loss"), "Give .*'cost'"),
        (lambda: plot.convergence(rw.descend(BOWL, start=(1, 2, 3))), "what='cost'"),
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
