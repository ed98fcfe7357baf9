"""Checking an optimiser's step: take a few in a row, and see which rule makes the same moves."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from ridgewalk.descent.optimizers import EPSILON, Optimizer, as_optimizer
from ridgewalk.errors import InputError
from ridgewalk.numerics.arrays import Array
from ridgewalk.solve.objective import soft_threshold
from ridgewalk.solve.problem import Problem
from ridgewalk.studies.check.finding import UNKNOWN, Check, Slips
from ridgewalk.studies.check.functions import judge
from ridgewalk.studies.check.probing import Calling, best_reading
from ridgewalk.studies.check.rules import Rule, rules
from ridgewalk.studies.check.setups import Data, Setup
from ridgewalk.studies.check.signatures import Signature

SUBJECT = "Your step is"
STEPS = 6  # the first shows nothing of a running mean
USUAL = {"rate": 0.1, "momentum": 0.9, "rho": 0.9, "beta1": 0.9, "beta2": 0.999}


def check_step(problem: Problem, step: Callable[..., Any], optimizer: Any) -> Check:
    signature = Signature.of(step, "step", penalized=bool(problem.alphas[0]))
    chosen = as_optimizer(optimizer)
    if not isinstance(chosen, Optimizer):
        raise InputError("optimizer is a function. Give the one to match, such as rw.Adam(0.1).")
    settings = _settings(chosen, signature)
    known = list(rules(chosen, settings))
    return best_reading(
        Data(problem), signature, "step", lambda calling: _judge(calling, settings, known)
    )


def _settings(optimizer: Optimizer, signature: Signature) -> dict[str, float]:
    """Those that the optimiser leaves out can be chosen here only if the step takes them."""
    if optimizer.searches or (optimizer.learning_rate and not optimizer.constant_rate):
        raise InputError("A step is checked at a constant rate. Give one, as in rw.Adam(0.1).")
    stated: dict[str, Any] = vars(optimizer) | {"rate": optimizer.constant_rate}
    for name in ("rate", "momentum"):
        if stated.get(name, 0) is None and not signature.takes(name):
            raise InputError(
                f"The step's {name} is not known. Say what it should match, as in "
                "optimizer=rw.GradientDescent(0.1) or rw.Momentum(0.1, 0.9)."
            )
    if "rho" in stated:  # RMSProp's decay is often called beta or gamma
        stated["momentum"] = stated["rho"]
    usual = USUAL | {"epsilon": EPSILON}
    return usual | {name: stated[name] for name in usual if stated.get(name) is not None}


@dataclass(frozen=True)
class _Run:
    """θ before and after each step, and the gradients if the step was handed them."""

    before: Array
    after: Array
    given: Array | None

    def miss(self, moves: Array) -> float:
        size = np.abs(moves).max(axis=1, keepdims=True) + 1e-6 * np.abs(self.before).max()
        worst = np.abs((self.after - self.before - moves) / size).max()
        return float(np.nan_to_num(worst, nan=np.inf))


def _stepper(calling: Calling, settings: dict[str, float]) -> Callable[[Array, Array], Array]:
    """(θ, gradient) → the next θ, with whatever the step remembers carried along."""
    state: dict[str, Any] = {"step": 0}
    names = [role for role in calling.signature.roles if role.startswith("memory")]
    memories = {name: calling.shaped(np.zeros(calling.size)) for name in names}
    split = calling.signature.takes("intercept")

    def slope(theta: Array) -> Array:
        return calling.setups[0].gradient(np.ravel(theta)).reshape(np.shape(theta))

    def step(theta: Array, gradient: Array) -> Array:
        state["step"] += 1
        more: dict[str, Any] = {"gradient": calling.shaped(gradient), "gradient function": slope}
        returned = calling(theta, state=state, count=state["step"], **more, **settings, **memories)
        if isinstance(returned, tuple) and not split and (names or len(returned) != calling.size):
            memories.update(zip(names, returned[1:], strict=False))
            returned = returned[0]
        elif isinstance(returned, tuple) and isinstance(returned[-1], dict):
            returned = returned[0]
        if isinstance(returned, tuple | list) or not split:
            return calling.numbers(returned, calling.size)
        raise calling.unusable("did not return both the slopes and the intercept")

    return step


def _run(calling: Calling, settings: dict[str, float]) -> _Run:
    """A rule does not care where its gradients come from, so it gets ones that all differ."""
    given = np.random.default_rng(1).standard_normal((STEPS, calling.size))
    handed = calling.signature.takes("gradient")
    step, path = _stepper(calling, settings), [-given[-1] if handed else calling.points()[0]]
    for gradient in given:
        path.append(step(path[-1], gradient))
    return _Run(np.array(path[:-1]), np.array(path[1:]), given if handed else None)


def _judge(calling: Calling, settings: dict[str, float], known: list[Rule]) -> Check:
    run, rate = _run(calling, settings), settings["rate"]
    if not np.isfinite(run.after).all():
        return Check(SUBJECT, ("not finite",), math.inf)
    setups = calling.setups if run.given is None else [replace(calling.setups[0], slips=())]
    candidates = [each for setup in setups for each in _moves(run, setup, known)]
    misses = [(run.miss(moves), slips) for slips, moves in candidates]
    error = min((miss for miss, slips in misses if not slips), default=misses[0][0])
    # A step that forms its own gradient is held closely, or a small penalty would not show.
    single = np.array_equal(run.after, run.after.astype(np.float32))
    tolerance = 1e-4 if single else 1e-9 if run.given is None else 1e-5
    matches = [slips for miss, slips in misses if miss <= tolerance]
    if matches:
        return Check(SUBJECT, min(matches, key=len), error)
    if run.given is None and known[0].is_plain:

        def implied(theta: Array) -> Array:
            return (theta - _stepper(calling, settings)(theta, theta)) / rate

        found = judge(calling, "gradient", implied)
        return replace(found, subject=f"At rate {rate:g}, the gradient in your step is")
    moves, made = candidates[0][1], run.after - run.before
    factor = float(np.vdot(moves, made) / (np.vdot(moves, moves) or 1))
    if factor > 0 and run.miss(factor * moves) <= tolerance:
        return Check(SUBJECT, ("factor",), error, f"It is the step for rate {rate * factor:.4g}.")
    right = sum(_Run(run.before[:k], run.after[:k], None).miss(moves[:k]) <= 1e-5 for k in (1, 2))
    note = "The first step is right, so look at what is kept for the next." * (right == 1)
    return Check(SUBJECT, UNKNOWN, error, note)


def _moves(run: _Run, setup: Setup, known: list[Rule]) -> Iterator[tuple[Slips, Array]]:
    """The change in θ at each step, by each rule and with each slip around it."""
    theta, rate, own = run.before, known[0].rate, run.given is None
    last = np.diff(theta, axis=0, prepend=theta[:1])
    setups = {setup.slips: setup}
    if own and not setup.slips and (setup.ridge or setup.l1):
        setups["missing penalty",] = replace(setup, ridge=0.0, l1=0.0)
        setups["penalised intercept",] = replace(setup, penalized=setup.penalized + setup.intercept)
    for (slips, each), rule in product(setups.items(), known):
        if (slips and rule.slips) or (rule.lookahead and not own):
            continue
        ahead = theta + rule.lookahead * last
        moves = rule.moves(each.gradient(ahead) if run.given is None else run.given)
        yield slips + rule.slips, moves
        if slips or rule.slips:
            continue
        yield ("sign",), -moves
        yield ("missing rate",), moves / rate
        yield ("missing theta",), moves - theta
        if rule.is_plain and setup.l1:  # a proximal step is as right as a subgradient's
            smooth = setup.smooth_gradient(theta) if run.given is None else run.given
            after = soft_threshold(theta - rate * smooth, rate * setup.l1 * setup.penalized)
            yield (), after - theta
    yield ("no step",), 0 * theta
    if own and known[0].is_plain and not setup.slips:
        moved = theta.copy()
        for j in range(setup.size):
            moved[:, j] -= rate * setup.gradient(moved)[:, j]
        yield ("one at a time",), moved - theta
