"""What the format of its output costs `predict`, as a whole process."""

import gzip
import subprocess
import tempfile
from pathlib import Path

import polars as pl

import ridgewalk as rw
from benchmarks.fits import COMMAND
from benchmarks.harness import Row, data, seconds, side_by_side


def gzipped():
    with tempfile.TemporaryDirectory() as name:
        folder, (X, y) = Path(name), data(1_000_000, 20)
        table = pl.DataFrame(X).with_columns(y=y)
        table.write_csv(folder / "rows.csv", float_precision=6)
        rw.fit(table.head(10_000), "y").save(folder / "model.json")

        def predict(output):
            command = COMMAND, "predict", "model.json", "rows.csv", "-o", output
            return lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)

        (packed, _), (plain, _) = side_by_side(predict("out.csv.gz"), predict("out.csv"), runs=3)
        small, large = (folder / "out.csv.gz").read_bytes(), (folder / "out.csv").read_bytes()
        assert gzip.decompress(small) == large, "the two outputs differ"
    job = f"`predict` on 1,000,000 × 21 to `.csv.gz`, {len(small) / len(large):.0%} of the size"
    ratio = f"{packed / plain:.2f}× as long"
    yield Row(job, seconds(packed), f"`.csv` {seconds(plain)}", ratio, "≤ 2×", packed <= 2 * plain)
