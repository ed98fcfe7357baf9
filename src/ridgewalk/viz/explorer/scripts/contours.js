// The landscape from above (or from the side, for one feature), where the start is moved.

import {
  ABOVE,
  ARROWS,
  SLATE,
  axis,
  dots,
  draw,
  folded,
  head,
  ink,
  line,
  plotOf,
  watchPointer,
} from "charts";
import { roundedWithin } from "format";
import { isLine } from "plane";
import { clamp, column, scaled } from "vectors";

// Fixed margins, so that a pointer's position can be turned into a point.
const MARGIN = { l: 86, r: 14, t: 8, b: 58, autoexpand: false };
const LETTER = 7.6; // about the width of a title's character, in pixels
const LEVELS = 16;
const DOTTED_STEPS = 40; // later ones are too close to tell apart

const plot = plotOf("contours");
const width = () => plot.clientWidth - MARGIN.l - MARGIN.r;
const height = () => plot.clientHeight - MARGIN.t - MARGIN.b;

export const aspect = () => width() / height();

export function drawContours(view) {
  const { objective, plane, runs, winners, ridgePath, step, start, frame, grid } = view;
  const place = (theta) => (isLine ? [theta[0], objective.excess(theta)] : plane.project(theta));
  const xy = (points) => [column(points, 0), column(points, 1)];
  const paths = runs.flatMap((run) => {
    const { colour } = run.optimizer;
    const points = run.path.slice(0, step + 1).map(place);
    return [
      line(...xy(points), colour, { width: winners.includes(run) ? 2.4 : 1.7 }),
      dots(...xy(points.slice(0, DOTTED_STEPS)), { color: colour, size: 5 }),
      dots(...xy(points.slice(-1)), head(colour)),
    ];
  });
  const traces = [
    isLine ? line(grid.x, grid.z[0], SLATE, { width: 4, shape: "spline" }) : levels(grid),
    ...paths,
    line(...xy(ridgePath.map(place)), ink, { dash: "dot", width: 1.5 }),
    dots(...xy([place(start)]), { color: "white", size: 14, line: { color: ink, width: 2.5 } }),
    dots(...xy([place(objective.optimum)]), { ...head(ink), symbol: "star", size: 16 }),
  ];
  const costs = scaled([-0.08, 1], grid.highest);
  const [across, up = ABOVE] = plane.labels;
  const layout = {
    margin: MARGIN,
    xaxis: axis(folded(across, plot.clientWidth / LETTER - 8), { range: [...frame[0]] }),
    yaxis: axis(folded(up, height() / LETTER), { range: [...(frame[1] ?? costs)] }),
  };
  draw("contours", traces, layout, { staticPlot: true });
}

/** Contours of the square root of the depth, which on a quadratic are evenly spaced. */
function levels({ x, y, z, highest }) {
  return {
    type: "contour",
    x,
    y,
    z: z.map((row) => row.map((above) => Math.sqrt(above / highest))),
    contours: { start: 1 / LEVELS, end: 1, size: 1 / LEVELS },
    colorscale: [
      [0, "#ffffff"],
      [0.35, "#dbe7f1"],
      [1, SLATE],
    ],
    line: { color: "rgba(70, 100, 130, 0.4)", width: 1 },
    showscale: false,
  };
}

/** Move the start when the reader points at the plane, or nudges it with the arrow keys. */
export function watchStart(current, change) {
  function move(point) {
    const { plane, start, frame } = current();
    const spans = frame.map(([low, high]) => high - low);
    // Rounded to within a pixel along every axis that a coefficient has a part in.
    const span = (j) => Math.min(...plane.axes.map((axis, k) => spans[k] / Math.abs(axis[j])));
    const round = (value, j) => (span(j) < Infinity ? roundedWithin(value, span(j)) : value);
    change({ start: plane.moved(start, point).map(round) });
  }
  const point = (place) =>
    move(current().frame.map(([low, high], k) => low + place[k] * (high - low)));
  watchPointer("contours", MARGIN, () => point);
  plot.addEventListener("keydown", (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const { plane, start, frame } = current();
    const shares = scaled(ARROWS[event.key], event.shiftKey ? 0.1 : 0.02);
    const nudge = (value, k) => clamp(value + shares[k] * (frame[k][1] - frame[k][0]), frame[k]);
    move(plane.project(start).map(nudge));
  });
}
