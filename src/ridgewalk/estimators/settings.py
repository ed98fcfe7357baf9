"""scikit-learn's solver settings and metadata routing, with the meaning that they have here."""

import numbers
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_random_state

from ridgewalk.errors import InputError
from ridgewalk.numerics.threads import at_most
from ridgewalk.options import check_choice, check_count, check_number, check_switch
from ridgewalk.selection.folds import ignores_groups

CHOICES = {
    "solver": ("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"),
    "gcv_mode": ("auto", "svd", "eigen"),
    "selection": ("cyclic", "random"),
}
SWITCHES = "fit_intercept", "standardize", "one_se", "alpha_per_target", "copy_X"


def applied_settings(estimator: Any) -> AbstractContextManager[object]:
    """Check those that the estimator has, and within the `with`, keep to its `n_jobs`."""
    given = vars(estimator)
    for name in CHOICES.keys() & given.keys():
        if given[name] is not None:
            check_choice(given[name], name, CHOICES[name])
    for name in SWITCHES:
        if type(given.get(name, True)) is not bool:
            check_switch(given[name], name)
    if given.get("tol") is not None:
        check_number(given["tol"], "tol")
    if given.get("max_iter") is not None:
        check_count(given["max_iter"], "max_iter")
    if (jobs := given.get("n_jobs")) is None:
        return nullcontext()
    if not (isinstance(jobs, numbers.Integral) and jobs):
        raise InputError(f"n_jobs is {jobs!r}. Give a number of threads, or -1 or None for all.")
    return at_most(int(jobs))


def seed_of(random_state: Any) -> int:
    """A seed from scikit-learn's `random_state`: a number, a generator, or None for a new one."""
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def router(estimator: Any, own: Any, scorer: Any) -> MetadataRouter:
    """Who is given which metadata in `fit`. `own` is the estimator's request for itself.

    Unless the user has said otherwise, groups are asked for whenever `cv` can keep them together.
    """
    cv = estimator.cv
    if own.fit.requests.get("groups") is None:
        wanted = not (isinstance(cv, str) or ignores_groups(cv))
        if hasattr(cv, "get_metadata_routing"):
            wanted = cv.get_metadata_routing().split.requests.get("groups") or False
        own.fit.add_request(param="groups", alias=wanted)
    routes = MetadataRouter(owner=type(estimator).__name__).add_self_request(own)
    routes.add(splitter=cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
    return routes.add(
        scorer=scorer, method_mapping=MethodMapping().add(caller="fit", callee="score")
    )


def routed(
    estimator: Any, sample_weight: Any, groups: Any, more: dict[str, Any]
) -> tuple[Any, Any, dict[str, Any]]:
    """From what `fit` was given: the `cv` to use, the groups, and the scorer's metadata."""
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    if not get_config()["enable_metadata_routing"]:
        if more:
            raise InputError(
                f"fit was given {min(more)}, which only metadata routing can pass on. Leave it "
                "out, or call sklearn.set_config(enable_metadata_routing=True)."
            )
        return estimator.cv, groups, weights
    routes = process_routing(estimator, "fit", **weights, **more)
    for_splitter = dict(routes["splitter"]["split"])
    groups = for_splitter.pop("groups", groups)
    cv = _Informed(estimator.cv, for_splitter) if for_splitter else estimator.cv
    return cv, groups, dict(routes["scorer"]["score"])


@dataclass(frozen=True)
class _Informed:
    """A splitter with the metadata that it asked for."""

    splitter: Any
    metadata: dict[str, Any]

    def split(self, X: Any, y: Any, groups: Any) -> Iterator[Any]:
        grouped = {} if groups is None else {"groups": groups}
        yield from self.splitter.split(X, y, **grouped, **self.metadata)
