import compileall
import os
import platform
import sys
import warnings
from importlib.metadata import version

import ridgewalk
from benchmarks import (
    accuracy,
    calibration,
    calibration_forecasts,
    descents,
    device,
    files,
    fits,
    lasso,
    outputs,
    shapes,
    terms,
)

JOBS = {
    "T1": fits.ridge,
    "T2": fits.leave_one_out,
    "T3": fits.ten_folds,
    "T4": descents.full_batch,
    "T5": descents.sweep,
    "T6": descents.one_row,
    "T7": descents.animation,
    "T8": fits.wide,
    "T9": fits.many_targets,
    "T10": files.csv_to_model,
    "T11": fits.small,
    "T12": shapes.fits,
    "T13": shapes.searches,
    "T14": lasso.paths,
    "T15": lasso.fits,
    "T15-cv": lasso.searches,
    "T16": terms.large_category,
    "T17": terms.absorbed,
    "T18": terms.curves,
    "T19": files.one_row_group,
    "T20-folds": terms.many_folds,
    "T20-gzip": outputs.gzipped,
    "lasso": fits.lasso,
    "sparse-lasso": lasso.large_sparse,
    "sparse": fits.large_sparse,
    "careful": fits.careful_route,
    "growth": files.growth,
    "gpu": device.fits,
}

warnings.simplefilter("ignore")
TABLES = {
    "accuracy": accuracy.table,
    "errors": terms.errors_table,
    "calibration": calibration.table,
    "forecasts": calibration_forecasts.table,
}

names = sys.argv[1:] or [*JOBS, *TABLES]
if unknown := set(names) - {*JOBS, *TABLES}:
    sys.exit(f"There is no benchmark {min(unknown)}. Choose from {', '.join([*JOBS, *TABLES])}.")
# pip has compiled the peers, but not an editable install, and Python may be set never to do so.
compileall.compile_dir(ridgewalk.__path__[0], quiet=1)
libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn"))
print(
    f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, "
    f"{libraries}\n"
)
if timed := [name for name in names if name in JOBS]:
    print("| | job | ridgewalk | peer | ratio | target |\n|---|---|---|---|---|---|")
for name in timed:
    for row in JOBS[name]():
        print(f"| {name} {row}", flush=True)
for name in (name for name in names if name in TABLES):
    print(f"\n{TABLES[name]()}")
