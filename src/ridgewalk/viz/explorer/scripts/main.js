// Ties the page together: every change goes through `change`, and all views follow.

import { plotOf } from "charts";
import { aspect, drawContours, watchStart } from "contours";
import { showControls, watchControls } from "controls";
import { drawFit } from "fit";
import { isLine, moved } from "plane";
import { showPlayback, watchPlayback } from "playback";
import { drawCosts, drawDirections } from "progress";
import { OPENING, viewOf } from "state";
import { drawSurface } from "surface";

const plots = [drawContours, drawCosts, drawDirections, drawFit, ...(isLine ? [] : [drawSurface])];

let state = OPENING;
let view;

export const current = () => view;

function change(changes) {
  state = { ...state, ...changes };
  view = viewOf(state, aspect());
  showControls(view);
  showPlayback(view);
  // Changes may come faster than plots can be drawn; only the latest is.
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  requestAnimationFrame(() => {
    document.body.ariaBusy = "false";
    for (const draw of plots) draw(view);
  });
}

watchControls(current, change);
watchPlayback(current, change);
watchStart(current, (point) => change({ start: moved(view.start, point) }));

// An observer reports the first size too, and that draws the page.
const resizes = new ResizeObserver(() => change({}));
for (const name of ["contours", "costs", "directions", "fit"]) resizes.observe(plotOf(name));
