"""Frames into files, one frame at a time so that memory does not grow with their number."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from ridgewalk.errors import require
from ridgewalk.files import cleanup
from ridgewalk.numerics.arrays import Indices, Mask
from ridgewalk.viz.film import Film
from ridgewalk.viz.readouts import Pixels

CLEAR = 255  # the palette index of a pixel that the frame before shows through
COMMON = 160  # palette entries that go to the most frequent colours
FINAL_PAUSE = 1000  # milliseconds before a GIF starts again


class Patch(NamedTuple):
    """An image to lay over the frame before, and where its top left corner goes."""

    image: Image.Image
    corner: tuple[int, int]


def changes(frames: Iterable[Pixels]) -> Iterator[tuple[Pixels, Mask]]:
    """Each frame, and which of its pixels differ from the frame before."""
    before = np.zeros((1, 1), np.uint32)  # transparent, as no pixel of a frame is
    for frame in frames:
        packed = frame.view(np.uint32)[..., 0]
        yield frame, packed != before
        before = packed.copy()


def patch(frame: Pixels, changed: Mask, top: int = 0) -> Patch:
    """The changed pixels, in a palette of their own. `changed` starts at row `top` of the frame."""
    y, x = np.divmod(np.flatnonzero(changed) if changed.any() else [0], changed.shape[1])
    palette, chosen = _quantize(frame.view(np.uint32)[top + y, x, 0])
    indices = np.full((np.ptp(y) + 1, np.ptp(x) + 1), CLEAR, np.uint8)
    indices[y - y.min(), x - x.min()] = chosen
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes().ljust(3 * 256, b"\0"))
    return Patch(image, (int(x.min()), top + int(y.min())))


def _quantize(packed: NDArray[np.uint32]) -> tuple[NDArray[np.uint8], Indices]:
    """A palette for RGBA pixels, and the index of each. It is exact if they have few colours.

    Median cut loses a rare colour, such as a legend's, and maximum coverage shifts the common
    ones, such as white. So the commonest are kept as they are, and coverage sees to the rest.
    """
    distinct, counts = np.unique(packed, return_counts=True)
    colours = distinct.view(np.uint8).reshape(-1, 4)[:, :3]
    indices = np.searchsorted(distinct, packed)
    if len(colours) <= CLEAR:
        return colours, indices
    cover = Image.fromarray(colours[None]).quantize(CLEAR - COMMON, Image.Quantize.MAXCOVERAGE)
    spread = np.array(cover.getpalette(), np.uint8).reshape(-1, 3)
    palette = np.vstack([colours[np.argsort(-counts)[:COMMON]], spread])
    entries = palette.astype(np.float32)
    nearest = ((entries**2).sum(axis=1) / 2 - colours @ entries.T).argmin(axis=1)
    return palette, nearest[indices]


def write_gif(film: Film, fps: float, file: BinaryIO) -> None:
    # Pillow's own `save` would hold every frame and compare them all again.
    delay = 10 * round(100 / fps)
    for k, (frame, changed) in enumerate(changes(film.frames())):
        image, corner = patch(frame, changed)
        options = {"transparency": CLEAR, "include_color_table": True}
        if k == 0:
            file.writelines(GifImagePlugin.getheader(image, info={"loop": 0})[0])
            options = {}
        duration = delay + FINAL_PAUSE * (k == len(film.steps) - 1)
        data = GifImagePlugin.getdata(image, corner, duration=duration, disposal=1, **options)
        file.writelines(data)
    file.write(b";")


def write_mp4(film: Film, fps: float, file: BinaryIO) -> None:
    """By way of a file of its own, since ffmpeg goes back to put the index first."""
    with tempfile.TemporaryDirectory(prefix="ridgewalk-") as folder:
        _encode(film, fps, path := Path(folder, "film.mp4"))
        with path.open("rb") as video:
            shutil.copyfileobj(video, file)


def _encode(film: Film, fps: float, path: Path) -> None:
    program = shutil.which("ffmpeg")
    if program is None:
        purpose = "With no ffmpeg on PATH, saving MP4"
        program = require("imageio_ffmpeg", extra="video", purpose=purpose).get_ffmpeg_exe()
    source = "-f rawvideo -pix_fmt rgba -s {}x{} -r {} -i -".format(*film.size, fps)
    # Players want 4:2:0 colour, which needs even sides.
    codec = "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2:color=white -c:v libx264 -pix_fmt yuv420p -crf 18"
    options = f"-xerror -loglevel error {source} {codec} -preset veryfast -movflags +faststart"
    command, pipe = [program, *options.split(), path], subprocess.PIPE
    # With Python's signal settings, a limit on file size gives ffmpeg an error that it can report.
    ffmpeg = subprocess.Popen(command, stdin=pipe, stderr=pipe, restore_signals=False)
    with ffmpeg, cleanup(ffmpeg.kill):
        assert ffmpeg.stdin is not None
        with suppress(BrokenPipeError):  # ffmpeg's own message, below, says why it left
            ffmpeg.stdin.writelines(frame.data for frame in film.frames())
        complaint = ffmpeg.communicate()[1].decode(errors="replace").strip().partition("\n")[0]
    if ffmpeg.returncode:
        raise OSError(f"ffmpeg could not write the video ({complaint}). Save as .gif or .html.")
