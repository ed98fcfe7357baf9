"""The explorer: one HTML file in which descents run live."""

from ridgewalk.viz.explorer.page import Explorer, explore

__all__ = ["Explorer", "explore"]
