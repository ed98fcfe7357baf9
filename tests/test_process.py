"""The command as a process of its own: signals, redirections, full disks and forks."""

import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from houses import houses

import ridgewalk as rw
from ridgewalk import cli
from ridgewalk.descent.iteration import Iteration
from ridgewalk.numerics import threads
from ridgewalk.tables.io.writing import write_table

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full, /proc and fork")

TABLE = houses()
FIT, PREDICT = "fit h.csv --target price", "predict m.json h.csv"
FILM = "animate example:valley --size 300x300 --frames"
ENDLESS = "--target price --solver gd --learning-rate 1e-12 --max-steps 100000000000"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """With a table, its model, and the folder for temporary files."""
    monkeypatch.chdir(tmp_path)
    Path("tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    TABLE.to_csv("h.csv", index=False)
    rw.fit("h.csv", "price").save("m.json")


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def start(line, prelude="", **streams):
    """Signals are reset, since a run in the background or under nohup hands some down ignored."""
    reset = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    reset += "; signal.signal(signal.SIGHUP, signal.SIG_DFL)"
    code = f"{reset}\n{prelude}\nfrom ridgewalk.cli import main; main()"
    streams = dict(stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) | streams
    command = [sys.executable, "-B", "-c", code, *line.split()]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **streams)


def finished(process):
    with process:
        try:
            return process.wait(120), process.stderr.read()
        finally:
            process.kill()


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def signal_at(module, function, number):
    """Code that makes the process signal itself just after a call of the function."""
    return (
        f"import os, time, {module} as module\n"
        f"def then_signal(*args, original=module.{function}, **kwargs):\n"
        f"    original(*args, **kwargs); os.kill(os.getpid(), {number}); time.sleep(60)\n"
        f"module.{function} = then_signal"
    )


@pytest.mark.parametrize(
    ("line", "module", "function", "number"),
    [
        (f"fit - {ENDLESS} -o", "ridgewalk.descent.run", "Run._record", signal.SIGINT),
        (f"{FIT} --report r.html -o", "ridgewalk.model.model", "Model.report", signal.SIGHUP),
        ("predict m.json - -o", "polars", "LazyFrame.sink_parquet", signal.SIGTERM),
    ],
)
def test_a_signal_leaves_old_outputs_and_nothing_else(line, module, function, number):
    Path("old.parquet").write_text("precious")
    before = contents()
    with Path("h.csv").open() as table:
        process = start(f"{line} old.parquet", signal_at(module, function, +number), stdin=table)
    assert finished(process) == (128 + number, "")
    assert contents() == before


def test_ctrl_c_ends_a_wait_for_standard_input():
    before, process = contents(), start("fit - --target y", stdin=subprocess.PIPE)
    wait_for(lambda: any(Path("tmp").glob("ridgewalk*/*")), process)
    process.send_signal(signal.SIGINT)
    assert finished(process) == (130, "")
    assert contents() == before


def test_sigterm_takes_ffmpeg_along():
    before, process = contents(), start(f"{FILM} 1000 --learning-rate 0.01 -o film.mp4")
    wait_for(lambda: any(Path("tmp").glob("*/*.mp4")), process)
    (ffmpeg,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    process.terminate()
    assert finished(process) == (143, "")
    with suppress(FileNotFoundError, ProcessLookupError):  # or else it lingers as a zombie, Z
        deadline = time.monotonic() + 30
        while Path(f"/proc/{ffmpeg}/stat").read_text().rpartition(") ")[2][0] != "Z":
            assert time.monotonic() < deadline
            time.sleep(0.01)
    assert contents() == before


@pytest.mark.parametrize(
    "job",
    [
        lambda X, y: rw.fit(TABLE, "price", solver="gd"),
        lambda X, y: rw.DescentRegressor().fit(X, y),
        lambda X, y: rw.compare(rw.Problem(X, y)),
        lambda X, y: rw.explore(rw.Problem(X, y)),
    ],
)
def test_ctrl_c_in_a_descent_ends_the_job_that_it_is_part_of(job, monkeypatch):
    def interrupted(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr(Iteration, "advance", interrupted)
    with pytest.raises(KeyboardInterrupt):
        job(np.random.default_rng(0).normal(size=(20, 2)), np.arange(20.0))


@pytest.mark.parametrize(
    ("line", "name"),
    [
        *((f"{PREDICT} -o", f"out.{suffix}") for suffix in ("csv", "csv.gz", "parquet")),
        *((f"{FILM} 2 -o", f"out.{suffix}") for suffix in ("gif", "mp4", "html")),
        (f"{FIT} --report m.json -o", "out.json"),
        ("sweep example:valley --steps 5 --plot", "out.png"),
    ],
)
def test_a_full_device_is_one_line_and_changes_no_other_output(line, name, capsys):
    Path(name).symlink_to("/dev/full")
    before = contents()
    assert cli.run([*line.split(), name]) == 1
    (said,) = capsys.readouterr().err.splitlines()
    assert "No space left on device" in said
    assert contents() == before


@pytest.mark.parametrize(("line", "name"), [(PREDICT, "old.parquet"), (f"{FILM} 2", "old.mp4")])
def test_a_disk_that_fills_under_an_intermediate_file(line, name):
    Path(name).write_text("precious")
    before, limit = contents(), "from resource import *; setrlimit(RLIMIT_FSIZE, (2000, 2000))"
    status, said = finished(start(f"{line} -o {name}", limit))
    assert (status, said.count("\n"), "File too large" in said) == (1, 1, True)
    assert contents() == before


@pytest.mark.parametrize("line", [FIT, PREDICT])
def test_standard_output_that_is_full_or_closed(line):
    with Path("/dev/full").open("w") as full:
        status, said = finished(start(line, stdout=full))
    assert (status, said.count("\n"), "No space left" in said) == (1, 1, True)
    process = start(line, stdout=subprocess.PIPE)
    process.stdout.close()
    assert finished(process) == (141, "")


def test_a_redirected_input_is_not_overwritten():
    before = contents()
    with Path("h.csv").open() as table:
        status, said = finished(start("fit - --target price -o h.csv", stdin=table))
    assert (status, "would overwrite" in said) == (1, True)
    with Path("h.csv").open("a") as table:
        status, said = finished(start(PREDICT, stdout=table))
    assert (status, "one of the inputs" in said) == (1, True)
    assert contents() == before


def test_a_descriptor_is_appended_to():
    Path("log").write_text("keep\n")
    with Path("log").open("a") as log:
        assert cli.run([*PREDICT.split(), "-o", f"/dev/fd/{log.fileno()}"]) == 0
        assert finished(start(f"{PREDICT} -o /dev/stdout", stdout=log)) == (0, "")
    lines = Path("log").read_text().splitlines()
    assert (lines[0], len(lines)) == ("keep", 3 + 2 * len(TABLE))


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz"])
def test_cells_are_written_as_they_are(name):
    cells = ["a\r\nb", "a\rb", 'say "x" , y', ' "q"', " a ", "a\tb", "a;b", "007", "\\", "é\u2028"]
    write_table([pl.DataFrame({'a\r\n"b" ': cells, "p": 1.5})], name)
    found = pd.read_csv(name, sep="\t" if "tsv" in name else ",", dtype=str)
    assert found['a\r\n"b" '].tolist() == cells


FORK = """
import multiprocessing, sys
import dask.array as da, numpy as np, polars as pl
import ridgewalk as rw

X = np.random.default_rng(0).normal(size=(300_000, 2))
def table(): return rw.fit({"x": X[:50, 0], "y": X[:50, 1]}, "y", alpha=0).alpha
def arrays(): return rw.Ridge().fit(da.from_array(X, (200_000, 2)), X[:, 0]).coef_.size
def in_child(job, method="fork"):
    with multiprocessing.get_context(method).Pool(1) as pool:
        try: print(pool.apply_async(job).get(60))
        except rw.errors.InputError as error: print("'spawn'" in str(error))

if __name__ == "__main__":
    in_child(table)
    pl.read_csv(b"a,b\\n1,2\\n")
    in_child(table)
    table(), arrays()
    in_child(table), in_child(arrays), in_child(table, "spawn")
"""


def test_a_forked_child_works_or_names_the_start_method_that_does():
    Path("fork.py").write_text(FORK)
    said = subprocess.run([sys.executable, "fork.py"], capture_output=True, text=True, timeout=200)
    assert said.stdout.split() == ["0.0", "True", "True", "2", "0.0"], said.stderr


@pytest.mark.parametrize("scope", [threading.local, SimpleNamespace])
def test_every_worker_has_one_blas_thread_whatever_the_scope_of_the_limit(scope, monkeypatch):
    state, libraries = scope(), threads._blas().lib_controllers
    for kind in set(map(type, libraries)):
        monkeypatch.setattr(kind, "get_num_threads", lambda s: getattr(state, s.filepath, 4))
        monkeypatch.setattr(kind, "set_num_threads", lambda s, n: setattr(state, s.filepath, n))

    def counts(_):
        return {library.num_threads for library in libraries}

    assert list(threads.threaded_map(counts, range(20))) == [{1}] * 20
    assert counts(None) == {4}
