"""Figures. Each takes `ax=None`, returns the axes, and leaves Matplotlib's global style alone."""

from ridgewalk.viz.plot.descents import convergence, landscape, sweep
from ridgewalk.viz.plot.fits import fit
from ridgewalk.viz.plot.penalties import path, penalty_map, validation

__all__ = ["convergence", "fit", "landscape", "path", "penalty_map", "sweep", "validation"]
