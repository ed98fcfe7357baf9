import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import imageio_ffmpeg
import numpy as np
import pytest
from matplotlib import rcParams, style
from matplotlib.colors import to_rgb
from PIL import Image, ImageSequence

import ridgewalk as rw
from ridgewalk.errors import InputError, MissingExtraError
from ridgewalk.viz.default_style import default_style
from ridgewalk.viz.palette import INK, SERIES
from ridgewalk.viz.readouts import Readout

SINE = rw.datasets.sine(noise=0)
B = rw.Problem(SINE.X, SINE.y, alpha=25, degree=2, fit_intercept=False)
WALK = rw.descend(B, rw.GradientDescent(0.05), start=(4, -5))
SMALL = rw.animate(WALK, frames=5, size=(301, 260), fps=10)


def rendered(animation):
    return np.array([frame[..., :3].copy() for frame in animation.film.frames()], int)


def painted(frame, k=0):
    """Which pixels have the k-th run's colour."""
    return np.abs(frame - 255 * np.array(to_rgb(SERIES[k]))).max(axis=-1) < 25


@pytest.mark.parametrize("kind", ["contour", "surface"])
def test_a_gif_is_small_and_holds_the_frames_that_were_drawn(kind, tmp_path):
    animation = rw.animate(WALK, kind, limits=((-5, 5), (-6, 3)))
    path = animation.save(tmp_path / "descent.GIF")
    assert path.stat().st_size < 1e6
    with Image.open(path) as gif:
        assert (gif.n_frames, gif.size) == (100, (700, 700))
        assert (gif.info["duration"], gif.info["loop"]) == (50, 0)
        trail = []
        for k, drawn in enumerate(animation.film.frames()):
            if k in (0, 30, 99):
                gif.seek(k)
                saved = np.array(gif.convert("RGB"), int)
                assert np.abs(saved - drawn[..., :3]).max() <= 16  # of 255: the palette's rounding
                assert (saved[0, 0] == 255).all()
                trail.append(painted(saved).sum())
    assert 0 < trail[0] < trail[1] < trail[2]


def test_each_frame_states_its_step_and_costs_and_they_fit(monkeypatch):
    written, write = [], Readout.write

    def spy(self, pixels, text):
        assert self.font.getlength(text) <= pixels[0, self.columns].shape[0] + 1
        written.append(text)
        write(self, pixels, text)

    monkeypatch.setattr(Readout, "write", spy)
    square = rw.CostFunction(lambda t: t @ t, lambda t: 2 * t)
    paths = {"long": [(3, 4), (1, 2), (1.1111e-10, 0)], "short": [(0, 2), (0, 1)]}
    frames = rendered(rw.animate(paths, problem=square, cost_curve=True, size=(400, 400)))
    assert written == [
        *("step 0", "cost 25", "cost 4"),
        *("step 1", "cost 5", "cost 1 at step 1"),
        *("step 2", "cost 1.2345e−20 at step 2", "cost 1 at step 1"),
    ]
    assert (frames[0, -50:] != frames[1, -50:]).any()
    assert painted(frames[-1, :200], 0).any()
    assert painted(frames[-1, :200], 1).any()


def test_the_motion_of_runs_that_stall_far_from_the_optimum_shows():
    data = rw.datasets.runge(n=100)
    problem = rw.Problem(data.X, data.y, degree=15, standardize=True)
    runs = [rw.descend(problem, each, max_steps=2000) for each in ("gd", rw.Adam(0.01))]
    scene = rw.animate(runs).film.scene
    points = scene.plane.project(np.vstack([run.path for run in runs]))
    across, up = np.ptp(points, axis=0)
    assert across > up
    assert (np.array([across, up]) > 0.15 * np.ptp(scene.limits, axis=1)).all()
    assert scene.optimum is None
    assert "the optimum is" in scene.plane.note
    best = min(runs, key=lambda run: run.costs[-1])
    np.testing.assert_allclose(scene.height(scene.plane.project(best.path[-1:])), best.costs[-1])


def test_the_star_is_not_hidden_by_a_run_that_reaches_it():
    first, last = rendered(rw.animate(WALK, frames=2, size=(400, 400)))[:, :300]
    star = np.abs(first - 255 * np.array(to_rgb(INK))).max(axis=-1) < 2
    assert star.sum() > 30
    assert not painted(last)[star].any()


def test_a_problem_is_told_that_it_needs_a_trace():
    with pytest.raises(InputError, match=r"needs a trace from rw\.descend"):
        rw.animate(B)


def test_frames_of_a_long_run_go_where_the_motion_is():
    trace = rw.descend(B, rw.GradientDescent(0.005), start=(4, -5), max_steps=40_000, stop=None)
    steps = rw.animate(trace).steps
    assert (len(steps), steps[0], steps[-1]) == (100, 0, 40_000)
    assert (np.diff(steps) > 0).all()
    moves = np.linalg.norm(np.diff(trace.path[steps], axis=0), axis=1)
    assert moves.max() < 0.02 * moves.sum()  # evenly spaced, the first frame would take 70%
    assert np.median(moves) > 0.005 * moves.sum()


def test_a_short_run_has_a_frame_for_each_step_and_plays_slowly():
    animation = rw.animate(rw.descend(B, max_steps=3, stop=None))
    assert (animation.steps.tolist(), animation.fps) == ([0, 1, 2, 3], 2)
    assert rw.animate(WALK, frames=1).steps.tolist() == [WALK.steps]


def test_your_own_path_and_your_own_style_give_the_same_pictures():
    own = rw.animate(
        {"Gradient descent, rate 0.05": WALK.path.tolist()}, frames=5, size=(301, 260), problem=B
    )
    with style.context("dark_background"):
        frames = rendered(own)
    np.testing.assert_array_equal(frames, rendered(SMALL))
    assert len(rw.animate([WALK, WALK.path], problem=B).film.scene.traces) == 2


def test_pictures_drawn_in_threads_leave_your_style_as_it_was():
    entered, first_left = Event(), Event()

    def second():
        with default_style():
            entered.set()
            first_left.wait()

    with style.context({"font.size": 20}), ThreadPoolExecutor(1) as pool:
        with default_style():
            outlasting = pool.submit(second)
            entered.wait(0.5)
        first_left.set()
        outlasting.result()
        assert rcParams["font.size"] == 20


@pytest.mark.parametrize("kind", ["contour", "surface"])
@pytest.mark.parametrize(
    "trace",
    [
        rw.Trace.from_path(B, (-9.0) ** np.arange(200)[:, None] * [1, 1]),
        rw.descend(B.without_rows(), max_steps=0),
        rw.descend(rw.Problem(SINE.X, SINE.y, l1=0.01), max_steps=3),
    ],
    ids=["diverging", "no steps", "one coefficient"],
)
def test_awkward_runs_are_seen(trace, kind, tmp_path):
    animation = rw.animate(trace, kind, 3, cost_curve=True, size=(480, 300))
    with Image.open(animation.save(tmp_path / "a.gif")) as gif:
        frames = [np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(gif)]
    assert len(frames) == min(3, trace.steps + 1)
    assert all(painted(frame[:240, :280]).any() for frame in frames)


def test_memory_does_not_grow_with_the_frames(tmp_path):
    def peak(frames):
        tracemalloc.start()
        rw.animate(WALK, frames=frames, size=(300, 300)).save(tmp_path / "a.gif")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(20) < peak(2) + 3 * 300 * 300 * 4


def test_an_mp4_from_the_video_extra_decodes_to_the_frames(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    video = SMALL.save(tmp_path / "a b.mp4")
    decode = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", video, "-f", "rawvideo", "-pix_fmt", "rgb24"]
    raw = subprocess.run([*decode, "-"], capture_output=True, check=True).stdout
    frames = np.frombuffer(raw, np.uint8).reshape(5, 260, 302, 3)[:, :, :301]
    assert np.abs(frames - rendered(SMALL)).mean() < 3
    assert painted(frames[0]).sum() < painted(frames[-1]).sum()


def test_with_no_ffmpeg_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(MissingExtraError, match="'video' extra"):
        SMALL.save(tmp_path / "a.mp4")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="the stand-in is a shell script")
def test_a_failing_ffmpeg_is_quoted_and_the_old_file_survives(tmp_path, monkeypatch):
    (tmp_path / "ffmpeg").write_text("#!/bin/sh\necho no such codec >&2; exit 1")
    (tmp_path / "ffmpeg").chmod(0o755)
    (tmp_path / "a.mp4").write_text("old")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(OSError, match="no such codec"):
        SMALL.save(tmp_path / "a.mp4")
    assert (tmp_path / "a.mp4").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SMALL.save("descent.avi"), ".gif, .mp4 or .html"),
        (lambda: rw.animate(WALK, frames=1001), "from 1 to 1,000"),
        (lambda: rw.animate(WALK, size=(700, 5000)), "from 200 to 2,400"),
        (lambda: rw.animate(WALK, size=700), "width, height"),
        (lambda: rw.animate(WALK, fps=60), "at most 50"),
        (lambda: rw.animate(WALK, "wireframe"), "'contour' or 'surface'"),
        (lambda: rw.animate([WALK] * 8), "from 1 to 7"),
        (lambda: rw.animate(WALK.path), "from_path"),
        (lambda: rw.animate(B.solve()), "draws traces"),
        (lambda: rw.animate(WALK.path, problem=SINE), "rw.Problem"),
        (lambda: rw.animate(WALK, title=3), "Give text"),
        (lambda: rw.animate(WALK, pair=1), "two different features"),
        (lambda: rw.animate(WALK, size=(700, (1, 2))), "whole number"),
        (lambda: rw.animate(WALK, view=(20, 30)), 'kind="surface"'),
        (lambda: rw.animate(WALK, "surface", view=20), "elevation and azimuth"),
        (lambda: rw.animate(WALK, "surface", view=("top", 0)), "elevation is 'top'"),
        (lambda: rw.animate(WALK, WALK.path), "'contour' or 'surface'"),
        (lambda: SMALL.save(None), "file name"),
    ],
)
def test_refusals_say_what_to_do(call, message):
    with pytest.raises(InputError, match=message):
        call()
