// The landscape from above (or from the side, for one feature), where the start is moved.

import { objectives } from "objective";
import { ARROWS, SLATE, axis, dots, draw, folded, head, ink, line, plotOf } from "charts";
import { isLine, project } from "plane";
import { scene } from "scene";
import { clamp, column, plus, scaled } from "vectors";

// Fixed margins, so that a pointer's position can be turned into a point.
const MARGIN = { l: 88, r: 14, t: 8, b: 46, autoexpand: false };
const LETTER = 7.6; // about the width of a title's character, in pixels
const LEVELS = 16;
const DOTTED_STEPS = 40; // later ones are too close to tell apart

const plot = plotOf("contours");
const width = () => plot.clientWidth - MARGIN.l - MARGIN.r;
const height = () => plot.clientHeight - MARGIN.t - MARGIN.b;

export const aspect = () => width() / height();

export function drawContours({ objective, runs, step, start, frame, grid }) {
  const place = (theta, on = objective) => (isLine ? [theta[0], on.cost(theta)] : project(theta));
  const xy = (points) => [column(points, 0), column(points, 1)];
  const paths = runs.flatMap(({ path, optimizer: { colour } }) => {
    const points = path.slice(0, step + 1).map((theta) => place(theta));
    return [
      line(...xy(points), colour, { width: 1.7 }),
      dots(...xy(points.slice(0, DOTTED_STEPS)), { color: colour, size: 5 }),
      dots(...xy(points.slice(-1)), head(colour)),
    ];
  });
  const traces = [
    isLine ? parabola(objective, grid) : levels(grid),
    ...paths,
    line(...xy(objectives.map((each) => place(each.optimum, each))), ink, { dash: "dot", width: 1.5 }),
    dots(...xy([place(start)]), { color: "white", size: 14, line: { color: ink, width: 2.5 } }),
    dots(...xy([place(objective.optimum)]), { ...head(ink), symbol: "star", size: 16 }),
  ];
  const costs = plus([objective.least, objective.least], [-0.08, 1], grid.highest);
  const [across, up] = scene.plane.labels;
  const layout = {
    margin: MARGIN,
    xaxis: axis(across, { range: [...frame[0]] }),
    yaxis: axis(folded(up, height() / LETTER), { range: [...(frame[1] ?? costs)] }),
  };
  draw("contours", traces, layout, { staticPlot: true });
}

const parabola = (objective, { x, z }) =>
  line(
    x,
    z[0].map((above) => objective.least + above),
    SLATE,
    { width: 4, shape: "spline" },
  );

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

/** Call `move` with a point of the plane whenever the reader points at one or nudges the start. */
export function watchStart(current, move) {
  function point(event) {
    const box = plot.getBoundingClientRect();
    const shares = [
      (event.clientX - box.left - MARGIN.l) / width(),
      1 - (event.clientY - box.top - MARGIN.t) / height(),
    ];
    if (shares.some((share) => share < 0 || share > 1)) return;
    move(current().frame.map(([low, high], k) => low + shares[k] * (high - low)));
  }
  // Not pointerdown: on a phone, that is also how scrolling begins.
  plot.addEventListener("pointerup", point);
  plot.addEventListener("pointermove", (event) => event.buttons === 1 && point(event));
  plot.addEventListener("keydown", (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const { start, frame } = current();
    const shares = scaled(ARROWS[event.key], event.shiftKey ? 0.1 : 0.02);
    const nudge = (value, k) => clamp(value + shares[k] * (frame[k][1] - frame[k][0]), frame[k]);
    move(project(start).map(nudge));
  });
}
