"""Tests of a model's coefficients, from the text that states them."""
