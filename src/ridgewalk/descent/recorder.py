"""The record of a run, in bounded memory."""

from collections.abc import Sequence

import numpy as np

from ridgewalk.descent.cost import Steps
from ridgewalk.numerics.arrays import Indices, Mask

MAX_STEPS_KEPT = 100_000
MAX_CELLS_KEPT = 2_000_000


class Recorder:
    """Keeps every step while there is room. Then the early ones, where the motion is, and every
    `stride`-th; the stride doubles whenever the room runs out again."""

    def __init__(self, origin: Steps, expected: int, wanted: Sequence[int]) -> None:
        self.room = int(np.clip(MAX_CELLS_KEPT // origin.theta.size, 1000, MAX_STEPS_KEPT))
        self.parts, self.count, self.wanted, self.stride = [origin], 0, np.array(wanted, int), 1
        while expected > self.room and expected // self.stride > self.room // 2:
            self.stride *= 2

    def keeps(self, number: Indices) -> Mask:
        kept: Mask = (number <= self.room // 10) | (number & (self.stride - 1) == 0)
        return kept | np.isin(number, self.wanted) if len(self.wanted) else kept

    def add(self, steps: Steps) -> None:
        """The last step is always held, so that the record is whole if the run ends here."""
        last = self.parts[-1]
        earlier = last if self.keeps(last.number[-1:])[0] else last[:-1]
        kept = steps[self.keeps(steps.number) | (steps.number == steps.number[-1])]
        self.count += len(kept) - (len(last) - len(earlier))
        self.parts[-1:] = [earlier, kept]
        while self.count > self.room + len(self.wanted):
            self.stride *= 2
            whole = self.steps
            self.parts = [whole[self.keeps(whole.number) | (whole.number == whole.number[-1])]]
            self.count = len(self.parts[0])

    @property
    def steps(self) -> Steps:
        return Steps.join(self.parts)
