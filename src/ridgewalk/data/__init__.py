"""Rows, the features made of them, and their summaries."""
