"""An animation as HTML: its first frame, the patches that make the others, and a player."""

import base64
import io
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from ridgewalk.display import render
from ridgewalk.numerics.arrays import Mask
from ridgewalk.viz.encoding import CLEAR, changes, patch
from ridgewalk.viz.film import Film
from ridgewalk.viz.readouts import Pixels

GAP = 40  # unchanged rows that split a patch: the path and the legend are far apart


def write_html(film: Film, fps: float, file: BinaryIO) -> None:
    file.write(player(film, fps, "page.html").encode())


def player(film: Film, fps: float, template: str = "player.html") -> str:
    """A fragment that needs no other file."""
    patches = []
    for frame, changed in changes(film.frames()):
        patches.append(list(_patches(frame, changed)))
    # Where scripts do not run there is one picture, and the last has the whole path.
    ((_, _, still),) = _patches(frame, np.ones_like(changed))
    title = film.title or f"Descent: {'; '.join(film.scene.traces)}"
    played = {"fps": fps, "steps": film.steps.tolist(), "patches": patches}
    return render("player", template, title=title, size=film.size, still=still, film=played)


def _patches(frame: Pixels, changed: Mask) -> Iterator[tuple[int, int, str]]:
    """x, y and a PNG for each band of changed rows. A browser holds them all, decoded."""
    rows = np.flatnonzero(changed.any(axis=1))
    for band in np.split(rows, np.flatnonzero(np.diff(rows) > GAP) + 1) if len(rows) else ():
        image, (x, y) = patch(frame, changed[band[0] : band[-1] + 1], int(band[0]))
        png = io.BytesIO()
        image.save(png, "PNG", transparency=CLEAR)
        yield x, y, "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
