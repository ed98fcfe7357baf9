"""The choice among fits of rising degree."""

import math
from collections.abc import Iterable

import numpy as np

DEGREES_WITHOUT_GAIN = 3  # an even function gains only at every second one

Error = tuple[float, float] | None  # a held-out mean squared error, and its standard error


def lowest_adequate(errors: Iterable[Error], rounding: float) -> int:
    """The position of the first that is within one standard error of the least. They are read for
    as long as they gain."""
    tried: list[tuple[float, float]] = []
    for error in errors:
        tried.append(error or (math.inf, 0))
        if len(tried) - 1 - np.argmin([mse for mse, _ in tried]) >= DEGREES_WITHOUT_GAIN:
            break
    enough = sum(min(tried, key=lambda error: error[0])) + rounding
    return next(k for k, (mse, _) in enumerate(tried) if mse <= enough)
