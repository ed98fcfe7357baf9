"""The result of a check, and the words for each slip."""

from dataclasses import dataclass

Slips = tuple[str, ...]

EXPLANATIONS = {
    "sign": "the sign is reversed. The gradient points uphill, with Xθ − y; a step subtracts it",
    "factor of 2": (
        "it is off by a factor of 2. J is half the mean squared error, so its gradient has no 2"
    ),
    "uneven factor": (
        "only the squared errors have that factor and the penalty does not, so a descent ends at "
        "another point, whatever its rate"
    ),
    "factor of n": "it is off by a factor of n. J is a mean over the rows, so divide by n once",
    "factor": "it is off by a constant factor, which is neither 2 nor n",
    "mean-scale penalty": (
        "alpha is added to the mean of the squared errors, so it acts n times too strongly. It "
        "belongs with their sum: the gradient has alpha·θ/n"
    ),
    "penalty over n": "alpha is divided by n once too often, so it acts n times too weakly",
    "l1 over n": (
        "the lasso penalty acts n times too weakly. l1, unlike alpha, is not divided by n: the "
        "gradient has l1·sign(θ)"
    ),
    "l1 times n": "the lasso penalty acts n times too strongly. The gradient has l1·sign(θ)",
    "another penalty": "they are the exact answer for a penalty of another size",
    "forgotten identity": (
        "alpha is added to every entry of XᵀX. It belongs on the diagonal: add alpha * np.eye(p)"
    ),
    "reversed order": "they are in reverse order, as in np.polyfit. Put the lowest power first",
    "penalty factor of 2": "the penalty is off by a factor of 2 against the squared errors",
    "penalty sign": "the penalty has the wrong sign, so it pushes the coefficients away from zero",
    "wrong penalty": "the squared errors are right, but the penalty has another size",
    "missing penalty": "the penalty is missing",
    "penalised intercept": (
        "the intercept is penalised along with the slopes. Leave it out of the penalty, or centre"
        " X and y"
    ),
    "no intercept": "X and y are not centred, and there is no intercept in their place",
    "not standardised": "the features are not standardised, and the problem's are",
    "sample sd": "the features are scaled with ddof=1, and the problem's with ddof=0",
    "standardised units": (
        "they are still in standardised units. Divide by problem.scales, or pass them as theta="
    ),
    "data units": "they are in the data's units. Multiply by problem.scales, or pass them as coef=",
    "intercept": "the slopes are right but the intercept is not. It is mean(y) − means·coef",
    "not converged": (
        "they look like the end of a descent that has not converged. If its cost is still "
        "falling, take more steps or add momentum. If it hovers, as with batches, RMSProp or the "
        "lasso's subgradient, use a lower or a falling rate. If they come from a formula, check "
        "its penalty and scaling"
    ),
    "diverged": (
        "the cost there is far above that of all zeros, as if a descent had diverged. Lower the "
        "rate"
    ),
    "unknown": (
        "none of the usual slips explains it. Check that the data, weights and degree are the "
        "same, and that the cost of a descent has stopped changing"
    ),
}


def penalty_slips(name: str, n: float) -> dict[str, tuple[float, ...]]:
    """The usual slips in "alpha" or "l1", and the factors that each multiplies it by."""
    return {
        "missing penalty": (0,),
        "mean-scale penalty" if name == "alpha" else "l1 times n": (n, 2 * n, n / 2),
        "penalty factor of 2": (2, 0.5),
        "penalty over n" if name == "alpha" else "l1 over n": (1 / n, 2 / n, 0.5 / n),
    }


@dataclass(frozen=True, repr=False)
class Check:
    """True if all is well. Printing it gives the explanation.

    Attributes:
        slips: The names of what went wrong, such as "sign" or "mean-scale penalty".
        error: The relative difference from the right answer.
        note: What more can be said of this case, such as the alpha that an answer fits.
    """

    subject: str
    slips: Slips
    error: float
    note: str = ""

    @property
    def ok(self) -> bool:
        return not self.slips

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if self.ok:
            return f"{self.subject} right, to a relative {self.error:.0e}."
        reasons = ". Also, ".join(EXPLANATIONS[slip] for slip in self.slips)
        return f"{self.subject} off by a relative {self.error:.2g}: {reasons}. {self.note}".strip()
