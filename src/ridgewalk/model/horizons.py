"""What a model keeps of its backtest and its residuals, and what they say of any horizon."""

import numpy as np
from pydantic import Field

from ridgewalk.inference import kriging
from ridgewalk.numerics.arrays import Array
from ridgewalk.tables.columns import Stored

STEEPEST = 3  # the power of the horizon in the squared error of a trend whose slope wanders
FEWEST_MEANS, MOST_MEANS = 30, 64  # with fewer, the working model is mostly its prior


class Horizon(Stored):
    """Forecasts so far `ahead` had `ratio` times the squared error that independent noise about a
    true model would give. `dof` are those of the excess."""

    ahead: float = Field(gt=0)
    ratio: float = Field(ge=0)
    dof: float = Field(gt=0)


class Drift(Stored):
    """How the residuals moved.

    Attributes:
        means: Of each period's residuals, over σ.
        period: How long a recent one is.
        lead: How far the last time is past the middle of its period, in periods.
    """

    means: tuple[float, ...] = Field(min_length=FEWEST_MEANS, max_length=MOST_MEANS)
    period: float = Field(gt=0)
    lead: float = Field(ge=0)

    def reach(self, ahead: Array, level: float) -> Array:
        """Two half-widths over σ, so far after the last time or if negative before the first: that
        of these residuals, and that of typical ones of their kind."""
        within = max(1 - float(np.mean(np.square(self.means))), 0)
        steps, found = np.abs(ahead) / self.period + self.lead, np.zeros((2, len(ahead)))
        for rows, means in (ahead > 0, self.means), (ahead < 0, self.means[::-1]):
            if rows.any():
                wanted, known = np.log(steps[rows]), np.log(kriging.STEPS)
                both = np.log(kriging.reach(means, within, level))
                found[:, rows] = np.exp([np.interp(wanted, known, each) for each in both])
        return found


class Units(Stored):
    """A panel's category, and the first and last time of each of its levels."""

    name: str
    first: tuple[float, ...]
    last: tuple[float, ...]


class Backtest(Stored):
    """How the fit forecast its later rows from the earlier ones."""

    horizons: tuple[Horizon, ...] = Field(min_length=1)
    drift: Drift | None = None  # if there are enough periods
    holes: tuple[tuple[float, float], ...] = ()  # the times at both ends of a long gap
    units: Units | None = None  # if some came late or left early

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
