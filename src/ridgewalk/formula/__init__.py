"""Formulas: from text to terms and expressions, none of which is ever run as code."""
