"""What a model keeps of its backtest, and what that says of any horizon."""

import numpy as np
from pydantic import Field

from ridgewalk.numerics.arrays import Array
from ridgewalk.tables.columns import Stored

STEEPEST = 3  # the power of the horizon in the squared error of a trend whose slope wanders


class Horizon(Stored):
    """Forecasts so far `ahead` had `ratio` times the squared error that independent noise about a
    true model would give. `dof` are those of the excess."""

    ahead: float = Field(gt=0)
    ratio: float = Field(ge=0)
    dof: float = Field(gt=0)


class Backtest(Stored):
    """How the fit forecast its later rows from the earlier ones.

    Attributes:
        column: The time, if the model's terms are made of it. Otherwise new rows do not say how
            far ahead they are, and all take the middle horizon.
    """

    column: str | None
    horizons: tuple[Horizon, ...] = Field(min_length=1)

    @property
    def middle(self) -> Horizon:
        return self.horizons[len(self.horizons) // 2]

    def at(self, ahead: Array) -> tuple[Array, Array]:
        """The ratio and its dof. It is 1 at no distance, and never falls as the distance grows."""
        known, ratio, dof = np.array([(h.ahead, h.ratio, h.dof) for h in self.horizons]).T
        known, ratio = np.maximum.accumulate(np.log([known, np.maximum(ratio, 1)]), axis=1)
        wanted = np.log(np.maximum(ahead, 1e-300))
        # Past the last horizon, it goes on growing as it did before that.
        rise, run = np.ptp(ratio[-2:]), np.ptp(known[-2:])
        beyond = min(rise / (run or np.inf), STEEPEST) * np.clip(wanted - known[-1], 0, 50)
        found = np.exp(np.interp(wanted, known, ratio) + beyond)
        return np.where(ahead > 0, found, 1), np.interp(wanted, known, dof)
