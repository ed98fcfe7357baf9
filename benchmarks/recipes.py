"""Experiment B as a 100-frame GIF of 700 × 700: by ridgewalk, and by `FuncAnimation.save`."""

import numpy as np
from matplotlib.animation import FuncAnimation, PillowWriter
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import ridgewalk as rw

__all__ = ["ours", "peer"]

_FRAMES, _FPS, _LIMITS = 100, 20, ((-5, 5), (-6, 3))


def _trace():
    data = rw.datasets.sine()
    problem = rw.Problem(data.X, data.y, alpha=25, degree=2, fit_intercept=False)
    return rw.descend(problem, rw.GradientDescent(0.05), start=(4, -5))


def ours(kind, path):
    rw.animate(_trace(), kind, _FRAMES, limits=_LIMITS, fps=_FPS).save(path)


def peer(kind, path):
    """The usual recipe: draw the landscape once, update the artists, and let Matplotlib save.

    It has no layout engine, which would run again for each frame and flatter the ratio.
    """
    trace = _trace()
    u, v = np.meshgrid(*(np.linspace(low, high, 100) for low, high in _LIMITS))
    costs = trace.problem.cost(np.stack([u, v], axis=-1))
    points = np.column_stack([trace.path, trace.costs])
    optimum = np.append(trace.optimum, trace.problem.cost(trace.optimum))

    figure = Figure(figsize=(7, 7), dpi=100)
    FigureCanvasAgg(figure)
    if kind == "surface":
        ax = figure.add_subplot(projection="3d", elev=45, azim=-45, zlabel="cost")
        ax.plot_surface(u, v, costs, cmap="Blues", alpha=0.7)
    else:
        ax, points, optimum = figure.add_subplot(), points[:, :2], optimum[:2]
        figure.colorbar(ax.contourf(u, v, costs, 13, cmap="Blues"), label="cost")
        ax.contour(u, v, costs, 13, colors="grey", linewidths=0.6)
    ax.set(xlabel="coefficient of x0", ylabel="coefficient of x0^2")
    ax.set_title(f"alpha = 25: optimum at ({optimum[0]:.4g}, {optimum[1]:.4g})")
    (line,) = ax.plot(*points[:1].T, ".-", color="red", label=trace.label)
    (head,) = ax.plot(*points[:1].T, "o", color="red")
    ax.plot(*points[:1].T, "o", color="black", fillstyle="none", label="start")
    ax.plot(*optimum[:, None], "*", color="black", markersize=20, label="optimum")
    ax.legend(loc="upper right")
    readout = figure.text(0.5, 0.02, "", ha="center")

    def update(step):
        for artist, shown in ((line, points[: step + 1]), (head, points[step : step + 1])):
            (artist.set_data_3d if kind == "surface" else artist.set_data)(*shown.T)
        readout.set_text(f"step {step}   cost {trace.costs[step]:.5g}")
        return line, head, readout

    steps = np.linspace(0, trace.steps, _FRAMES).astype(int)
    FuncAnimation(figure, update, steps).save(path, PillowWriter(_FPS))
