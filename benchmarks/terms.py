"""Large categories and curves: their speed, and their error on real tables."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.ensemble import HistGradientBoostingRegressor

import ridgewalk as rw
from benchmarks.harness import Row, agree, limit, race, seconds, side_by_side, timed

PEAK = """
import ridgewalk as rw, pandas as pd
rw.fit(pd.read_parquet({!r}), "y")
print(next(l for l in open("/proc/self/status") if "VmHWM" in l).split()[1])
"""
BAM = """
library(mgcv); d <- read.csv(commandArgs(TRUE)[1])
f <- reformulate(sprintf("s(x%d, bs = 'cr')", 0:7), "y")
times <- replicate(3, system.time(fit <<- bam(f, data = d))[["elapsed"]])
cat(min(times), head(fitted(fit), 1000))
"""
GAM = """
library(mgcv); d <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
for (k in sort(unique(d$fold))) {
  train <- d[d$fold != k, ]; columns <- setdiff(names(d), c("y", "fold"))
  curved <- sapply(train[columns], function(x) is.numeric(x) && length(unique(x)) >= 10)
  terms <- ifelse(curved, sprintf("s(%s, bs = 'cr')", columns), columns)
  fit <- gam(reformulate(terms, "y"), data = train, method = "REML")
  cat(sum((predict(fit, d[d$fold == k, ]) - d$y[d$fold == k])^2), "")
}
"""


def in_r(script, table):
    """The numbers that the script prints, or None without R and mgcv, or if it cannot fit."""
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(data := Path(folder, "t.csv"), index=False)
        (code := Path(folder, "fit.R")).write_text(script)
        done = subprocess.run(["Rscript", code, data], capture_output=True, text=True)
    return None if done.returncode else np.array(done.stdout.split(), float)


def large_category():
    def table(levels):
        rng = np.random.default_rng(0)
        x, level = rng.normal(size=20_000), rng.integers(levels, size=20_000)
        y = x + rng.normal(size=levels)[level] + rng.normal(size=20_000)
        return pd.DataFrame({"x": x, "shop": [f"s{i}" for i in level], "y": y})

    many, few = table(1000), table(10)
    (ours, _), (small, _) = side_by_side(lambda: rw.fit(many, "y"), lambda: rw.fit(few, "y"))
    job, ratio = "default fit, 20,000 rows, 1,000 levels", ours / small
    yield Row(
        job,
        seconds(ours),
        f"10 levels {seconds(small)}",
        f"{ratio:.1f}× as long",
        "≤ 3×",
        ratio <= 3,
    )
    with tempfile.TemporaryDirectory() as folder:
        many.to_parquet(path := f"{folder}/t.parquet")
        peak = int(subprocess.check_output([sys.executable, "-c", PEAK.format(path)])) / 1e3
    yield limit("its peak memory", peak, 400, lambda value: f"{value:,.0f} MB")


def panel(rows=1_000_000, firms=50_000):
    rng = np.random.default_rng(0)
    firm, year = rng.integers(firms, size=rows), rng.integers(20, size=rows)
    effect = rng.normal(size=firms)[firm]
    table = pd.DataFrame(rng.normal(size=(rows, 5)) + effect[:, None]).add_prefix("x")
    y = table @ np.arange(5) + effect + year / 10 + rng.normal(size=rows)
    return table.assign(firm=firm, year=year, y=y)


def absorbed():
    import pyfixest

    table, formula = panel(), "y ~ x0 + x1 + x2 + x3 + x4 | firm + year"
    (ours, model), (theirs, peer) = side_by_side(
        lambda: rw.fit(
            table, "y", absorb=["firm", "year"], group="firm", errors="cluster", alpha=0
        ),
        lambda: pyfixest.feols(formula, table, vcov={"CRV1": "firm"}),
    )
    agree(list(model.coefficients.values()), peer.coef(), 1e-7)
    agree(list(model.standard_errors.values()), peer.se(), 1e-7)
    yield race(
        "1,000,000 × 5, 50,000 and 20 levels absorbed, clustered", ours, "pyfixest", theirs, 1.5
    )


def curved(rows=200_000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(size=(rows, 8))).add_prefix("x")
    return table.assign(y=np.sin(table * np.arange(1, 9)).sum(axis=1) + rng.normal(size=rows))


def curves():
    table, job = curved(), "eight curves, 200,000 rows"
    ours, model = timed(lambda: rw.fit(table, "y", smooth="auto"))
    if (theirs := in_r(BAM, table)) is None:
        yield Row(job, seconds(ours), "R with mgcv is not installed")
        return
    agree(model.predict(table[:1000]), theirs[1:], 0.02)
    yield race(job, ours, "mgcv's `bam`", theirs[0], 1.5)


def many_folds():
    table = curved(200)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := f"{folder}/t.csv", index=False)
        command = [sys.executable, "-m", "ridgewalk", "fit", path, "--target", "y", "--cv"]
        runs = (partial(subprocess.check_output, [*command, k]) for k in ("200", "10"))
        (many, _), (few, _) = side_by_side(*runs, runs=3)
    ratio, peer = many / few, f"`--cv 10` {seconds(few)}"
    yield Row(
        "`--cv 200` on 200 rows", seconds(many), peer, f"{ratio:.1f}× as long", "≤ 2×", ratio <= 2
    )
    (many, _), (few, _) = side_by_side(*(partial(rw.fit, table, "y", cv=k) for k in (200, 10)))
    yield Row("the same within Python", seconds(many), seconds(few), f"{many / few:.1f}× as long")


STATSMODELS = {
    "anes96": "PID",
    "cancer": "cancer",
    "ccard": "AVGEXP",
    "copper": "WORLDCONSUMPTION",
    "elnino": "DEC",
    "engel": "foodexp",
    "fair": "affairs",
    "grunfeld": "invest",
    "macrodata": "unemp",
    "modechoice": "gc",
    "nile": "volume",
    "randhie": "mdvis",
    "scotland": "YES",
    "star98": "NABOVE",
    "statecrime": "murder",
}
REFERENCE = {"penguins": "body_mass_g", "prostate": "lpsa", "winequality-red": "quality"}


def real_tables():
    yield "diabetes", pd.DataFrame(rw.datasets.diabetes().table), "progression"
    for name, target in STATSMODELS.items():
        yield name, getattr(sm.datasets, name).load_pandas().data, target
    if folder := os.environ.get("RIDGEWALK_REFERENCE_DATA"):
        for name, target in REFERENCE.items():
            yield (
                name,
                pd.read_csv(f"{folder}/tables/{name}.csv", sep=None, engine="python"),
                target,
            )


def held_out_errors(table):
    """Sums of squares over five folds: by default, by each other way, and by mgcv."""
    fold = np.random.default_rng(0).permutation(len(table)) % 5
    X = pd.get_dummies(table.drop(columns="y"))

    def ours(**options):
        return lambda train: rw.fit(table[train], "y", **options).predict(table[~train])

    def boosted(train):
        return (
            HistGradientBoostingRegressor(random_state=0)
            .fit(X[train], table.y[train])
            .predict(X[~train])
        )

    for predict in ours(), ours(bands=False), ours(smooth="auto"), boosted:
        yield sum(np.sum((predict(fold != k) - table.y[fold == k]) ** 2) for k in range(5))
    theirs = in_r(GAM, table.assign(fold=fold))
    yield np.nan if theirs is None else theirs.sum()


def errors_table():
    lines = ['| table | rows × columns | one alpha | `smooth="auto"` | boosting | mgcv |']
    lines, ratios = [*lines, "|---" * 6 + "|"], []
    for name, table, target in real_tables():
        table = table.dropna().reset_index(drop=True)
        features = table.drop(columns=target)
        features.columns = [f"x{j}" for j in range(features.shape[1])]
        default, *others = held_out_errors(features.assign(y=table[target]))
        ratios.append(np.sqrt(np.divide(others, default)))
        cells = (f"{ratio:.3f}".replace("nan", "–") for ratio in ratios[-1])
        lines.append(f"| {name} | {len(table):,} × {features.shape[1]} | {' | '.join(cells)} |")
    means = np.exp(np.nanmean(np.log(ratios), axis=0))
    return "\n".join([*lines, f"| geometric mean | | {' | '.join(f'{m:.3f}' for m in means)} |"])
