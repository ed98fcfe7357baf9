"""Thin fronts with scikit-learn's conventions."""
