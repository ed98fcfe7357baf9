"""The experiments of a regression course, each in one call, built on the parts below."""
