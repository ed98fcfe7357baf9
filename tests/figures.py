"""Problems to draw, and ways to read a figure."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import ridgewalk as rw

SINE, VALLEY, SPARSE = rw.datasets.sine(noise=0), rw.datasets.valley(), rw.datasets.sparse()
B = rw.Problem(SINE.X, SINE.y, alpha=25, degree=2, fit_intercept=False)
A = rw.Problem(VALLEY.X, VALLEY.y, degree=2, standardize=True)
TEN = rw.Problem(SPARSE.X, SPARSE.y, fit_intercept=False)
WALK = rw.descend(B, rw.GradientDescent(0.05), start=(4, -5))
BOWL = rw.CostFunction(lambda t: t @ t - 3, lambda t: 2 * t)


def bare(projection=None, layout="constrained"):
    figure = Figure(layout=layout)
    FigureCanvasAgg(figure)
    return figure.add_subplot(projection=projection)


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label() == label)
    return found.get_xydata()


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


def cost_of_b(theta):
    residuals = theta @ np.hstack([SINE.X, SINE.X**2]).T - SINE.y
    return ((residuals**2).sum(axis=-1) + 25 * (theta**2).sum(axis=-1)) / 80
