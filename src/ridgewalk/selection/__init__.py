"""Choosing the penalty: coefficient paths and cross-validation."""
