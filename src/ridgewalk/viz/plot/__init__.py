"""Figures. Each takes `ax=None`, returns the axes, and leaves Matplotlib's global style alone."""

from ridgewalk.viz.plot.budgets import early_stopping, sweep
from ridgewalk.viz.plot.columns import effect, effects
from ridgewalk.viz.plot.constraints import constraint
from ridgewalk.viz.plot.descents import convergence, landscape
from ridgewalk.viz.plot.fits import fit, fitted_surface
from ridgewalk.viz.plot.penalties import coefficients, path, penalty_map, validation

__all__ = [
    "coefficients",
    "constraint",
    "convergence",
    "early_stopping",
    "effect",
    "effects",
    "fit",
    "fitted_surface",
    "landscape",
    "path",
    "penalty_map",
    "sweep",
    "validation",
]
