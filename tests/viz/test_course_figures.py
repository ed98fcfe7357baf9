"""The figures that a course sets, held to brute force."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet, LinearRegression, Ridge
from sklearn.preprocessing import PolynomialFeatures, scale

import ridgewalk as rw
from ridgewalk.errors import InputError
from ridgewalk.studies.results import ErrorCurve
from ridgewalk.viz import plot

RUNGE, FRANKE, DIABETES = rw.datasets.runge(60), rw.datasets.franke(), rw.datasets.diabetes()
Z, Y = scale(DIABETES.X[:, :4]), DIABETES.y - DIABETES.y.mean()
FOUR = rw.Problem(Z, Y, fit_intercept="descend", convention="mse")
SURFACE = rw.Problem(FRANKE.X, FRANKE.y, degree=5, names=FRANKE.columns, target_name="z")


def bare():
    return Figure().add_subplot()


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label().startswith(label))
    return found.get_xydata()


def peer(alpha, l1, X=Z):
    """The minimiser of the mean squared error + alpha·‖θ‖² + l1·‖θ‖₁."""
    if not l1:
        return Ridge(alpha * len(Y)).fit(X, Y).coef_
    strength = alpha + l1 / 2
    return ElasticNet(strength, l1_ratio=l1 / 2 / strength, tol=1e-13).fit(X, Y).coef_


def curve_of(validation):
    degrees, validation = np.arange(1, len(validation) + 1), np.array(validation)
    errors = 0.08 / degrees, validation
    r2 = (1 - each / 0.1 for each in errors)
    return ErrorCurve("degree", degrees, *errors, validation / 9, *r2, "80/20 split")


@pytest.mark.parametrize("huge", [[3], [40], [1e9], [20, 1e4], [np.inf]])
@pytest.mark.parametrize("what", ["mse", "r2"])
def test_huge_errors_are_marked_and_the_rest_fill_the_plot(huge, what):
    curve = curve_of([0.09, 0.05, 0.04, 0.03, 0.02, 0.03, 0.05, *huge])
    with np.errstate(invalid="ignore"):
        ax = curve.plot(bare(), what=what)
    (marks,) = (each for each in ax.lines if each.get_marker() in "^v" and len(each.get_xdata()))
    assert list(marks.get_xdata()) == list(curve.values[7:])
    rest = np.vstack([line(ax, "training"), line(ax, "test")[:7]])
    heights = (ax.transScale + ax.transLimits).transform(rest)[:, 1]
    assert 0 < heights.min() < 0.15
    assert 0.85 < heights.max() < 1
    assert "off the scale" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_curve_that_fits_has_no_marks():
    ax = curve_of([0.09, 0.05, 0.03, 0.06, 0.15]).plot(bare())
    assert ax.get_ylim()[1] > 0.15
    assert "off the scale" not in ax.get_legend_handles_labels()[1]


def test_coefficients_against_the_degree():
    ax = plot.coefficients(rw.Problem(RUNGE.X, RUNGE.y), [4, 1, 2], ax=bare())
    square = [np.polyfit(RUNGE.X[:, 0], RUNGE.y, degree)[-3] for degree in (2, 4)]
    assert_allclose(line(ax, "x²"), np.c_[[1, 2, 4], [np.nan, *square]])
    assert ax.get_legend_handles_labels()[1] == ["x", "x²", "x³", "x⁴"]


def test_the_ridge_path_against_degrees_of_freedom():
    def df(alpha):
        return np.trace(np.linalg.solve(Z.T @ Z + alpha * len(Y) * np.eye(4), Z.T @ Z))

    ax = plot.path(rw.path(FOUR, [3, 0, 0.1]), mark=1, against="df", ax=bare())
    assert_allclose(line(ax, "x2"), [(df(a), peer(a, 0)[2]) for a in (0, 0.1, 3)])
    assert line(ax, "alpha = 1")[0, 0] == pytest.approx(df(1))


@pytest.mark.parametrize(("penalty", "order"), [("l1", 1), ("alpha", 2)])
def test_a_path_against_the_shrinkage_factor(penalty, order):
    ax = plot.path(rw.path(FOUR, [5, 40], penalty=penalty), against="shrinkage", ax=bare())
    fits = np.array([peer(**{"alpha": 0, "l1": 0, penalty: value}) for value in (5, 40)])
    factor = np.linalg.norm(fits, order, axis=1) / np.linalg.norm(peer(0, 0), order)
    assert_allclose(line(ax, "x2"), np.c_[factor, fits[:, 2]])


@pytest.mark.parametrize(("alpha", "l1"), [(1, 0), (0, 5), (0, 40), (1, 5)])
@pytest.mark.parametrize("columns", [[2, 0], [2, 0, 1, 3]])
def test_the_region_touches_the_contour_at_the_solution(alpha, l1, columns):
    X, best = Z[:, columns], peer(alpha, l1, Z[:, columns])
    problem = rw.Problem(X + 7, Y, alpha, l1, "descend", convention="mse")
    ax = plot.constraint(problem, pair=(0, 1), ax=bare())

    def mse(points):
        return np.mean((Y - X[:, 2:] @ best[2:] - points @ X[:, :2].T) ** 2, axis=-1)

    def penalty(points):
        return np.sum(alpha * points**2 + l1 * np.abs(points), axis=-1)

    region, solution = ax.patches[0].get_xy(), best[:2]
    assert_allclose(line(ax, "solution"), [solution], atol=1e-8)
    assert_allclose(penalty(region), penalty(solution))
    assert_allclose(mse(line(ax, "equal squared error")), mse(solution))
    assert 1 - 1e-9 <= mse(region).min() / mse(solution) < 1 + 1e-5
    assert_allclose(line(ax, "least"), [np.linalg.lstsq(X[:, :2], Y - X[:, 2:] @ best[2:])[0]])


def test_the_fitted_surface_beside_the_data(monkeypatch):
    panels, drawn = Figure().subplots(1, 3, subplot_kw={"projection": "3d"}), []
    monkeypatch.setattr(type(panels[0]), "plot_surface", lambda _, *grid, **__: drawn.append(grid))
    data, *_ = plot.fitted_surface(SURFACE, {"fit": SURFACE, "f": FRANKE.function}, ax=panels)
    powers = PolynomialFeatures(5).fit_transform
    model = LinearRegression().fit(powers(FRANKE.X), FRANKE.y)
    functions = lambda X: model.predict(powers(X)), FRANKE.function
    for (u, v, height), function in zip(drawn, functions, strict=True):
        assert_allclose(height.ravel(), function(np.c_[u.ravel(), v.ravel()]), atol=1e-9)
    assert_allclose(data.collections[0].get_offsets(), FRANKE.X)
    assert (data.get_xlabel(), data.get_ylabel(), data.get_zlabel()) == ("x", "y", "z")
    assert len({panel.get_zlim() for panel in panels}) == 1


@pytest.mark.parametrize(
    "draw",
    [
        plot.constraint,
        plot.coefficients,
        lambda p, ax: plot.path(rw.path(p), 1, against="shrinkage", ax=ax),
    ],
)
def test_a_column_of_targets_is_drawn_as_a_vector_is(draw):
    vector, column = (
        draw(rw.Problem(RUNGE.X, y, 1, degree=2), ax=bare()) for y in (RUNGE.y, RUNGE.y[:, None])
    )
    for ours, theirs in zip(column.lines, vector.lines, strict=True):
        assert_allclose(ours.get_xydata(), theirs.get_xydata())


def test_one_column_is_called_x_unless_it_is_named():
    ax = plot.fit(rw.Problem(RUNGE.X, RUNGE.y, degree=2), ax=bare())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "y")
    named = rw.Problem(RUNGE.X, RUNGE.y, degree=2, names=["age"], target_name="height")
    ax = plot.fit(named, ax=bare())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "height")
    ax = plot.penalty_map(rw.path(named, [0, 1]), ax=bare())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["age", "age²"]


@pytest.mark.parametrize(
    "name",
    ["coefficients", "constraint", "fit", "fitted_surface", "path", "penalty_map", "validation"],
)
def test_a_figure_of_something_else_says_what_to_give(name):
    with pytest.raises(InputError, match="is of type Dataset"):
        getattr(plot, name)(RUNGE)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.constraint(FOUR), "an alpha or an l1"),
        (lambda: plot.constraint(FOUR.with_penalty(1), pair=1), "two different"),
        (lambda: plot.constraint(rw.Problem(RUNGE.X, RUNGE.y, 1)), "two penalised"),
        (lambda: plot.constraint(rw.Problem(Z[:, [0, 0]], Y, 1)), "dependent"),
        (lambda: plot.fitted_surface(FOUR), "two columns"),
        (lambda: plot.path(rw.path(FOUR), against="norm"), "'df' or 'shrinkage'"),
    ],
)
def test_refusals_say_what_to_do(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_small_variance_stays_in_the_picture_of_bias_and_variance():
    problem = rw.Problem(RUNGE.X, RUNGE.y, alpha=1, standardize=True)
    parts = rw.bias_variance(problem, range(1, 9), function=RUNGE.function, noise=0.1)
    low, high = parts.plot(bare()).get_ylim()
    assert low < parts.variance.min() < parts.error.max() < high
