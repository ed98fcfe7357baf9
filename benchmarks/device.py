"""Arrays on a GPU, beside scikit-learn on the same arrays and beside our own fit on the host."""

import importlib.util

from sklearn import config_context, linear_model

import ridgewalk as rw
from benchmarks.harness import ALPHAS, Row, agree, data, race, side_by_side


def fits():
    """scikit-learn needs SCIPY_ARRAY_API=1 in the environment."""
    torch = importlib.util.find_spec("torch") and importlib.import_module("torch")
    if not (torch and torch.cuda.is_available()):
        yield Row("arrays on a GPU", "needs PyTorch and a CUDA device")
        return
    jobs = [
        ("ridge", 1_000_000, 100, rw.Ridge(), linear_model.Ridge(solver="svd")),
        ("ridge", 1_000_000, 1000, rw.Ridge(), linear_model.Ridge(solver="svd")),
        ("leave-one-out", 100_000, 200, rw.RidgeCV(alphas=ALPHAS), linear_model.RidgeCV(ALPHAS)),
        ("leave-one-out", 1_000_000, 200, rw.RidgeCV(alphas=ALPHAS), linear_model.RidgeCV(ALPHAS)),
    ]
    for name, rows, columns, ours, theirs in jobs:
        yield from _rows(
            torch, f"{name}, {rows:,} × {columns:,}", data(rows, columns), ours, theirs
        )


def _rows(torch, job, host, ours, theirs):
    device = [torch.asarray(each, device="cuda") for each in host]

    def peer():
        with config_context(array_api_dispatch=True):
            return theirs.fit(*device).coef_.cpu().numpy()

    (own, found), (other, expected) = side_by_side(lambda: ours.fit(*device).coef_, peer)
    agree(found, expected, 1e-8)
    yield race(job, own, "scikit-learn on the GPU", other)
    (own, found), (other, expected) = side_by_side(
        lambda: ours.fit(*device).coef_, lambda: ours.fit(*host).coef_, runs=3
    )
    agree(found, expected, 1e-10)
    yield race("the same", own, "ours on the host", other)
