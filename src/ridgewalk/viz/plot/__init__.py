"""Figures. Each takes `ax=None`, returns the axes, and leaves Matplotlib's global style alone."""

from ridgewalk.viz.plot.budgets import early_stopping, sweep
from ridgewalk.viz.plot.descents import convergence, landscape
from ridgewalk.viz.plot.fits import fit
from ridgewalk.viz.plot.penalties import path, penalty_map, validation

__all__ = [
    "convergence",
    "early_stopping",
    "fit",
    "landscape",
    "path",
    "penalty_map",
    "sweep",
    "validation",
]
