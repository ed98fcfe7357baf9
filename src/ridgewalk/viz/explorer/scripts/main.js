// Ties the page together: every change goes through `change`, and all views follow.

import { readAddress, writeAddress } from "address";
import { plotOf } from "charts";
import { showCoefficients, watchCoefficients } from "coefficients";
import { aspect, drawContours, watchStart } from "contours";
import { showControls, showVerdict, watchControls } from "controls";
import { drawFit, watchPoints } from "fit";
import { drawMap, watchMap } from "map";
import { showPlayback, watchPlayback } from "playback";
import { drawCosts, drawDirections } from "progress";
import { showPython, watchCopying } from "python";
import { viewOf } from "state";
import { drawSurface } from "surface";

const ALWAYS = [showVerdict, drawContours, drawCosts, drawDirections, drawFit];
const IF_OPEN = { surface: drawSurface, map: drawMap };

let state = readAddress();
let view;

export const current = () => view;

function change(changes) {
  state = { ...state, ...changes };
  view = viewOf(state, aspect());
  for (const show of [showControls, showPlayback, showCoefficients, showPython]) show(view);
  writeAddress(state);
  // Changes may come faster than plots can be drawn; only the latest is.
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  requestAnimationFrame(() => {
    document.body.ariaBusy = "false";
    for (const draw of ALWAYS) draw(view);
    IF_OPEN[view.panel]?.(view);
  });
}

for (const watch of [watchControls, watchPlayback, watchCoefficients]) watch(current, change);
for (const watch of [watchStart, watchMap, watchPoints]) watch(current, change);
watchCopying(current, change, () => state);
addEventListener("hashchange", () => change(readAddress()));

// An observer reports the first size too, and that draws the page. A hidden page waits.
const resizes = new ResizeObserver(() => plotOf("contours").clientWidth && change({}));
for (const name of ["contours", "map", "costs", "directions", "fit"]) resizes.observe(plotOf(name));
