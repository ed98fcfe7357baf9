"""The ridge penalty in other libraries' terms."""

from typing import Literal, get_args

from ridgewalk.errors import InputError
from ridgewalk.options import check_kind, check_number
from ridgewalk.solve.problem import Problem

Convention = Literal[
    "ridgewalk", "sklearn", "sum", "mean", "mse", "glum", "statsmodels", "SGDRegressor", "glmnet"
]


def translate_penalty(
    problem: Problem,
    value: float | None = None,
    *,
    source: Convention = "ridgewalk",
    to: Convention = "ridgewalk",
) -> float:
    """The ridge penalty that gives the same fit to the problem's rows under another convention.

    | convention | its penalty λ is |
    |---|---|
    | "ridgewalk", "sum", "sklearn" (`Ridge`) | alpha |
    | "mean", "mse", "glum", "statsmodels" | alpha / Σw: the squared errors are averaged |
    | "SGDRegressor" | alpha / n, which differs only with weights |
    | "glmnet" | alpha·sd(y) / Σw, on standardised features |

    Args:
        value: The penalty under the `source` convention; by default the problem's own alpha.

    Examples:
        >>> translate_penalty(Problem(range(100), range(100), alpha=0.1), to="mean")
        0.001
    """
    check_kind(problem, Problem, "problem")
    summary = problem.summary
    alpha_per_unit = dict.fromkeys(("ridgewalk", "sklearn", "sum"), 1.0)
    alpha_per_unit["SGDRegressor"] = summary.count
    alpha_per_unit |= dict.fromkeys(("mean", "mse", "glum", "statsmodels"), summary.weight)
    if "glmnet" in (source, to):
        sd = problem.fitted_summary.sd[problem.size :]
        if len(sd) > 1 or not sd[0]:
            raise InputError(
                "glmnet's penalty is scaled by the target's spread. Give one that varies."
            )
        alpha_per_unit["glmnet"] = summary.weight / sd[0]
    for name in (source, to):
        if name not in alpha_per_unit:
            raise InputError(
                f"There is no convention {name!r}. Choose from {', '.join(get_args(Convention))}."
            )
    given = None if value is None else check_number(value, "value") * alpha_per_unit[source]
    alpha = problem.standard.alpha if given is None else given
    return float(alpha / alpha_per_unit[to])
