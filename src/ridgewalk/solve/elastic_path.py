"""The path of an elastic net with few columns, whose ridge penalty falls with its l1.

Such a path is not made of straight lines. At each value the signs are guessed from the value
before, and corrected until the solution has them: a primal-dual active set method. That may cycle,
so the caller checks the result.
"""

import numpy as np
from scipy.linalg import lapack

from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.objective import Objective

MAX_GUESSES = 6


def elastic_path(J: Objective, values: Array, start: Array) -> Array:
    """θ at these descending multiples of both penalties. The only bounds may be `positive`."""
    gram, fit, pull = J.root.T @ J.root, J.target @ J.root, J.ridge * J.prior
    theta, signs, changed = np.zeros((len(values), len(fit))), np.sign(start), True
    least_sign = -1 if J.bounds is None else 0
    for value, row in zip(values.tolist(), theta, strict=True):
        l1, right = value * J.l1, fit + value * pull
        for _ in range(MAX_GUESSES):
            if changed:
                columns = gram[active := signs.nonzero()[0]]
                block, ridge = columns[:, active], np.diag(J.ridge[active])
            found = (right - l1 * signs)[active]
            found = lapack.dposv(block + value * ridge, found)[1] if len(active) else found
            row[:], correlation = 0, right - found @ columns
            row[active] = found
            guess = np.sign(correlation) * (np.abs(correlation) > l1)
            guess[active] = signs[active] * (found * signs[active] > 0)
            guess = np.maximum(guess, least_sign)
            changed, signs = (guess != signs).any(), guess
            if not changed:
                break
    return J.nearest(theta)
