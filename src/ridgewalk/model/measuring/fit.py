"""What stands behind a model until it is saved."""

from dataclasses import dataclass

from ridgewalk.descent.trace import Trace
from ridgewalk.inference.infer import Inference
from ridgewalk.model.design.posing import PosedTable
from ridgewalk.solve.problem import Problem


@dataclass(frozen=True, eq=False)
class Fit:
    posed: PosedTable
    trace: Trace | None
    inference: Inference | None

    @property
    def problem(self) -> Problem:
        return self.posed.problem
