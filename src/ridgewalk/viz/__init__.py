"""Figures, animations and pages, drawn from results."""
