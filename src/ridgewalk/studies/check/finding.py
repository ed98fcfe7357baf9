"""The result of a check."""

from dataclasses import dataclass

from ridgewalk.studies.check.explanations import EXPLANATIONS

Slips = tuple[str, ...]
UNKNOWN: Slips = ("unknown",)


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
        slips: The names of what went wrong, such as "sign" or "mean-scale penalty". It is
            ("unknown",) if no cause could be established.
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

    @property
    def rank(self) -> tuple[bool, int, float]:
        """Of several readings of the same work, the one of least rank is reported."""
        return self.slips == UNKNOWN, len(self.slips), self.error

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if self.ok:
            return f"{self.subject} right, to a relative {self.error:.0e}. {self.note}".strip()
        reasons = ". Also, ".join(EXPLANATIONS[slip] for slip in self.slips)
        size = f"off by a relative {self.error:.2g}" if self.error < 1e300 else "wrong"
        return f"{self.subject} {size}: {reasons}. {self.note}".strip()
