"""Rows → Summary → Factor and Spectrum → Problem → Solution, on NumPy and SciPy alone."""
