"""Standard errors, intervals and diagnostics, for one target."""
