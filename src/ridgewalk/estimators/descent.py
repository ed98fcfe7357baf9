"""Regression by descent."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn import exceptions
from sklearn.utils.validation import column_or_1d

from ridgewalk.data.inputs import is_dask, unwrapped
from ridgewalk.data.labels import check_paired
from ridgewalk.descent.cost import TOLERANCE
from ridgewalk.descent.optimizers import ConjugateGradient, GradientDescent, Optimizer, Stepper
from ridgewalk.descent.run import CONVERGED, descend, uninterrupted
from ridgewalk.descent.stopping import Stop
from ridgewalk.errors import ConvergenceWarning, DivergenceError, Note, warn
from ridgewalk.estimators.base import LinearModel
from ridgewalk.estimators.settings import applied_settings, seed_of
from ridgewalk.numerics.arrays import on_device
from ridgewalk.solve.arguments import Sides


class NotConvergedWarning(ConvergenceWarning, exceptions.ConvergenceWarning):  # type: ignore[misc]
    """Filters for ridgewalk's `ConvergenceWarning` and for scikit-learn's both catch it."""


class DescentRegressor(LinearModel):
    """Minimise Σ w(y − b − x·θ)² + alpha·‖θ‖² by descent, for one target.

    It warns if the optimum was not reached, and raises `DivergenceError` if the run diverged.

    Args:
        optimizer: By default preconditioned conjugate gradient, which the units of the data do
            not slow; or plain descent, if there is a `batch_size`.
        random_state: Seeds the order of the rows, if there is a `batch_size`.
        max_steps: As in `descend`, like `batch_size` and `tol`.
        stop: A rule to stop by before the optimum is reached.
        penalty_weights: As in `Problem`, like `penalty_matrix`, `prior`, `positive` and `bounds`.

    Attributes:
        trace_: The `Trace` of the run.
        n_iter_: Its number of steps.
    """

    def __init__(
        self,
        alpha: float = 0.0,
        optimizer: Optimizer | Stepper | str | None = None,
        random_state: int | None = None,
        fit_intercept: bool = True,
        standardize: bool = False,
        degree: int = 1,
        max_steps: int | None = None,
        batch_size: int | None = None,
        tol: float = TOLERANCE,
        stop: Stop | None = None,
        *,
        penalty_weights: ArrayLike | None = None,
        penalty_matrix: Any = None,
        prior: ArrayLike | None = None,
        positive: bool = False,
        bounds: Sides | None = None,
    ) -> None:
        self._shape(penalty_weights, penalty_matrix, prior, positive, bounds)
        self.alpha, self.optimizer, self.random_state = alpha, optimizer, random_state
        self.fit_intercept, self.standardize, self.degree = fit_intercept, standardize, degree
        self.max_steps, self.batch_size, self.tol, self.stop = max_steps, batch_size, tol, stop

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Descend from zero."""
        if not (y is None or is_dask(y) or on_device(y)):
            check_paired(X, y=y)
            y = column_or_1d(unwrapped(y, "y"), warn=True)
        default = GradientDescent() if self.batch_size else ConjugateGradient(preconditioned=True)
        with applied_settings(self):
            problem = self._problem(X, y, sample_weight, self.alpha)
        stop = CONVERGED if self.stop is None else CONVERGED | self.stop
        seed = seed_of(self.random_state) if self.batch_size else 0
        own: Any = dict(max_steps=self.max_steps, batch_size=self.batch_size, tol=self.tol)
        trace = descend(problem, self.optimizer or default, stop=stop, seed=seed, **own)
        if uninterrupted(trace).status == "diverged":
            raise DivergenceError(trace.verdict)
        if not trace.succeeded:
            warn([Note(trace.verdict, NotConvergedWarning)])
        self.trace_, self.n_iter_ = trace.without_rows(), trace.steps
        return self._keep(trace.solution)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags
