"""A wrong kind of argument gets a sentence, from every public function of the workbench."""

import inspect
from functools import partial

import numpy as np
import pytest

import ridgewalk as rw
from ridgewalk.errors import InputError

DATA = rw.datasets.valley(n=20)
PROBLEM = rw.Problem(DATA.X, DATA.y, degree=2, standardize=True)
TRACE = rw.descend(PROBLEM, max_steps=3)
WRONG = [DATA.X, DATA, (DATA.X, DATA.y), "data.csv", None, rw.Ridge(), rw.Problem]
RESULTS = [PROBLEM.solve(), rw.path(PROBLEM, [1]), rw.cross_validate(PROBLEM, [1])]

# Each function, with what follows its first argument.
CALLS = {
    rw.alpha_for_df: [1],
    rw.animate: [],
    rw.bias_variance: [[1, 2]],
    rw.check: [PROBLEM.gradient],
    rw.compare: [["gd"]],
    rw.cross_validate: [],
    rw.degree_curve: [[1, 2]],
    rw.degree_map: [[1, 2], [1]],
    rw.descend: [],
    rw.explore: [],
    rw.infer: [],
    rw.learning_curve: [],
    rw.path: [],
    rw.penalty_curve: [],
    rw.sweep: [[0.1], [1]],
    rw.translate_penalty: [],
    rw.Problem.from_summary: [],
    rw.Trace.from_path: [[[0, 0]]],
}


def test_no_function_of_the_workbench_is_left_out():
    functions = {each for name in rw.__all__ if inspect.isfunction(each := getattr(rw, name))}
    assert functions - set(CALLS) == {rw.fit, rw.load, rw.summarize, rw.table}


@pytest.mark.parametrize("function", CALLS, ids=lambda function: function.__name__)
def test_a_first_argument_of_the_wrong_kind(function):
    for wrong in [*WRONG, *RESULTS]:
        with pytest.raises(InputError, match=r"rw\."):
            function(wrong, *CALLS[function])


@pytest.mark.parametrize("name", rw.plot.__all__)
def test_a_figure_of_the_wrong_thing(name):
    for wrong in WRONG:
        with pytest.raises(InputError, match=r"rw\."):
            getattr(rw.plot, name)(wrong, *["x"] * (name == "effect"))


@pytest.mark.parametrize(
    "given",
    [
        {"optimizer": 0.1},
        {"optimizer": np.ones(2)},
        {"optimizer": rw.Cosine(0.1)},
        {"optimizer": rw.CostChange(1e-3)},
        {"stop": 1e-5},
        {"stop": rw.CostChange},
        {"start": "zeros"},
        {"start": TRACE},
        {"callback": []},
        {"batch_size": "all"},
        {"max_steps": [10]},
    ],
    ids=str,
)
def test_a_descents_setting_of_the_wrong_kind(given):
    with pytest.raises(InputError):
        rw.descend(PROBLEM, **given)


@pytest.mark.parametrize(
    "call",
    [
        lambda: rw.descend(rw.CostFunction(1.0, np.ones(2)), start=[1, 1]),
        lambda: rw.descend(rw.CostFunction(np.sinh, np.sinh), start=[1, 1]),
        lambda: rw.Problem(PROBLEM, DATA.y),
        lambda: rw.Problem(DATA.X, DATA.y, unpenalized=["x0"]),
        lambda: PROBLEM.cost(TRACE),
        lambda: PROBLEM.with_penalty(RESULTS[2]),
        lambda: rw.Trace.from_path(PROBLEM, TRACE),
        lambda: rw.GradientDescent("0.1"),
    ],
)
def test_other_arguments_of_the_wrong_kind(call):
    with pytest.raises(InputError):
        call()


CURVE = rw.degree_curve(PROBLEM, [1])
CHOICES = [
    (rw.animate, TRACE, "kind"),
    (rw.animate, TRACE, "fit_curve"),
    (rw.animate, TRACE, "cost_curve"),
    (rw.plot.landscape, TRACE, "kind"),
    (rw.plot.convergence, TRACE, "what"),
    (rw.plot.convergence, TRACE, "against"),
    (rw.plot.path, RESULTS[1], "against"),
    (rw.path, PROBLEM, "penalty"),
    (rw.cross_validate, PROBLEM, "penalty"),
    (rw.penalty_curve, PROBLEM, "penalty"),
    (partial(rw.degree_map, degrees=[1]), PROBLEM, "penalty"),
    (partial(rw.bias_variance, alphas=[1]), PROBLEM, "penalty"),
    (type(CURVE).plot, CURVE, "what"),
    (rw.Trace.to_frame, TRACE, "backend"),
]


@pytest.mark.parametrize("wrong", [DATA.y, "bad", ["l1"]], ids=["array", "word", "list"])
def test_a_choice_of_the_wrong_kind(wrong):
    for function, first, name in CHOICES:
        with pytest.raises(InputError, match=f"(?s)^{name} is .* Give .* or "):
            function(first, **{name: wrong})
