"""Runs that share a figure: each can be seen, named and followed."""

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.viz import film
from ridgewalk.viz.labels import labelled
from ridgewalk.viz.palette import SERIES
from ridgewalk.viz.readouts import BLANK

VALLEY = rw.datasets.valley()
A = rw.Problem(VALLEY.X, VALLEY.y, degree=2, standardize=True)
WALK = rw.descend(A, rw.GradientDescent(0.5))
X = np.linspace(1, 4, 20)
Y = 3 + 1.5 * X + np.sin(7 * X)
LINE = rw.Problem(X, Y, fit_intercept="descend")


def areas(ax, count):
    """How many pixels inside the axes have each run's colour."""
    ax.figure.canvas.draw()
    left, low, right, high = ax.bbox.extents.astype(int)
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1][low:high, left:right, :3]
    return [(np.abs(pixels - 255 * np.array(to_rgb(c))).max(-1) < 20).sum() for c in SERIES[:count]]


def films_figure(animation, monkeypatch):
    """The figure that an animation draws on, and its frames."""
    figures = []

    def spy(*arguments, **options):
        figures.append(Figure(*arguments, **options))
        return figures[-1]

    monkeypatch.setattr(film, "Figure", spy)
    for frame in animation.film.frames():
        yield figures[0], frame


@pytest.mark.parametrize("count", [2, 5, 7])
def test_identical_runs_can_all_be_seen(count):
    assert min(areas(rw.plot.convergence([WALK] * count), count)) > 40


def test_a_noisy_run_does_not_cover_a_smooth_one():
    noisy = rw.descend(A, rw.GradientDescent(0.05), batch_size=1, epochs=30, stop=None)
    level = rw.Trace.from_path(A, np.tile(noisy.path[-500:].mean(axis=0) + 0.01, (3001, 1)))
    alone = areas(rw.plot.convergence(level), 1)[0]
    assert areas(rw.plot.convergence(level, noisy), 1)[0] >= alone


def test_arrows_mark_where_lines_leave_the_scale():
    runaway = rw.Trace.from_path(A, 3.0 ** np.arange(40)[:, None] * [1, 1])
    ax = rw.plot.convergence(runaway, rw.descend(A, "cg"))
    top = ax.get_ylim()[1]
    arrows = {each.get_marker(): each.get_xydata().tolist() for each in ax.lines[2:4]}
    assert arrows["^"] == [[np.argmax(runaway.costs - A.cost(A.solve().theta) > top), top]]
    assert arrows["v"][0][0] == 2
    said = [text.get_text() for text in ax.get_legend().get_texts()]
    assert said[2:] == ["off the scale", "zero, to rounding"]
    assert len(rw.plot.convergence(rw.descend(A, max_steps=9)).lines) == 1


def test_convergence_against_epochs():
    runs = [rw.descend(A, "gd", batch_size=size, epochs=3, stop=None) for size in (None, 30)]
    ax = rw.plot.convergence(runs, against="epochs")
    assert ax.get_xlabel() == "epoch"
    assert ax.lines[0].get_xdata().tolist() == [0, 1, 2, 3]
    assert ax.lines[1].get_xdata().tolist() == [k / 4 for k in range(13)]  # 100 rows, 4 batches
    with pytest.raises(InputError, match="'steps' or 'epochs'"):
        rw.plot.convergence(runs, against="time")


@pytest.mark.parametrize("size", [(700, 700), (820, 400), (300, 500)])
def test_legends_keep_every_setting_and_fit(size, monkeypatch):
    adam = rw.Adam(0.01234, 0.85, 0.995, 0.001234)
    runs = [rw.descend(A, each, max_steps=1200) for each in ("gd", "rmsprop", "momentum")]
    runs.append(rw.descend(A, adam, batch_size=16, seed=12345, max_steps=9))
    *_, (figure, _) = films_figure(rw.animate(runs, frames=1, size=size), monkeypatch)
    stills = rw.plot.convergence(runs), rw.plot.landscape(runs)
    for legend in (figure.legends[0], *(ax.get_legend() for ax in stills)):
        page = legend.figure
        page.canvas.draw()
        texts = [each.get_text().rstrip(f": {BLANK}") for each in legend.get_texts()]
        assert [text.replace("\n", " ") for text in texts[:4]] == list(labelled(runs))
        assert all(page.bbox.contains(*corner) for corner in legend.get_window_extent().corners())


@pytest.mark.parametrize(("convention", "first"), [("ridgewalk", 0.5), ("mse", 1), ("sum", 20)])
def test_the_landscape_of_an_intercept_and_a_slope(convention, first):
    problem = rw.Problem(X, Y, fit_intercept="descend", convention=convention)
    ax = rw.plot.landscape(rw.descend(problem, max_steps=5), "surface")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("intercept", "coefficient of x")
    u, v, height = ax.lines[0].get_data_3d()
    assert (u[0], v[0]) == (0, 0)
    np.testing.assert_allclose(
        height, first * ((u + v * X[:, None] - Y[:, None]) ** 2).mean(axis=0)
    )
    (star,) = (each for each in ax.lines if each.get_label() == "optimum")
    np.testing.assert_allclose(np.ravel(star.get_data_3d())[:2], np.polyfit(X, Y, 1)[::-1])
    assert (convention in ax.get_title()) == (convention != "ridgewalk")


def test_the_lasso_has_no_crease_along_the_intercept():
    ax = rw.plot.landscape(rw.Problem(X, Y, l1=1, standardize=True, fit_intercept="descend"))
    (crease,) = (each for each in ax.lines if each.get_linestyle() == "--")
    assert list(crease.get_ydata()) == [0, 0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("intercept", "standardised coefficient of x")


def test_a_pair_can_be_named_as_the_figure_names_it():
    cubic = rw.Problem(X, Y, degree=3)
    for pair in (("x³", "x"), ("x0^3", 0)):
        ax = rw.plot.landscape(cubic, pair=pair)
        assert (ax.get_xlabel(), ax.get_ylabel()) == ("coefficient of x³", "coefficient of x")


def test_a_students_line_moves_beside_the_contours(monkeypatch):
    path = [(0, 0), (1, 2), (2.5, 1.7)]
    animation = rw.animate(rw.Trace.from_path(LINE, path), fit_curve=True)
    assert animation.film.size == (1000, 560)
    for (figure, _), (b, slope) in zip(films_figure(animation, monkeypatch), path, strict=True):
        contours, beside = figure.axes[0], figure.axes[-1]
        assert contours.bbox.x1 < beside.bbox.x0
        x, y = beside.lines[-1].get_xydata().T
        np.testing.assert_allclose(y, b + slope * x)
        assert beside.get_ylim()[0] < 0 < Y.max() < beside.get_ylim()[1]


def test_a_standardised_polynomial_ends_on_the_best_curve(monkeypatch):
    animation = rw.animate(WALK, frames=1, fit_curve=True)
    ((figure, _),) = films_figure(animation, monkeypatch)
    x, y = figure.axes[-1].lines[-1].get_xydata().T
    np.testing.assert_allclose(y, np.polyval(np.polyfit(VALLEY.X[:, 0], VALLEY.y, 2), x), 1e-6)


def test_a_fitted_curve_needs_one_column_of_data():
    with pytest.raises(InputError, match="one column of X, and there are 2"):
        rw.animate(rw.descend(rw.Problem(np.column_stack([X, X**2]), Y)), fit_curve=True)
    with pytest.raises(InputError, match="no data"):
        rw.animate([1, 0.5], problem=rw.CostFunction(np.square, lambda t: 2 * t), fit_curve=True)
    with pytest.raises(InputError, match="needs the rows"):
        rw.animate(WALK.without_rows(), fit_curve=True)
