// What θ means for the data: the fitted curve for one column, or else predicted against observed.

import { axis, caption, dots, draw, explain, grey, ink, line, plotOf, watchPointer } from "charts";
import { featuresAt, holdsAll } from "data";
import { at } from "descent";
import { roundedWithin } from "format";
import { scene } from "scene";
import { dot, extent, linspace, minus, norm, plus, times } from "vectors";

const { sample, target, draggable } = scene;
const MARGIN = { l: 62, r: 14, t: 10, b: 44, autoexpand: false };
const CURVE_POINTS = 120;
const GRASP = 14; // how near a press must be to a point, in pixels

const predict = ({ offset }, rows, theta) => rows.map((row) => offset + dot(row, theta));

function padded(values, share) {
  const [low, high] = extent(values);
  const padding = (high - low) * share || 1;
  return [low - padding, high + padding];
}

// The axes hold the given points with room to drag them, and keep still meanwhile.
const frame = sample?.x && [padded(sample.x, 0.06), padded(sample.y, draggable ? 0.25 : 0.1)];

/** A row's area shows its weight. */
function rows(x, y, color) {
  const heaviest = Math.max(...sample.weights);
  const size = sample.weights.map((weight) => 2 + 5 * Math.sqrt(weight / heaviest));
  return { ...dots(x, y, { color, opacity: 0.6, size, line: { width: 0 } }), hoverinfo: "x+y" };
}

export function drawFit(view) {
  if (sample === null) {
    explain("fit", "This problem was made from a summary, so there are no rows to show.");
  } else if (sample.x) {
    drawCurves(view);
  } else {
    drawPredictions(view);
  }
}

function describe(what) {
  const share = `${sample.y.length} of ${sample.of.toLocaleString("en")} rows`;
  caption("fit", holdsAll ? what : `${what}; ${share}`);
}

function drawCurves({ objective: { data, optimum }, runs, step, moves }) {
  const grid = linspace(extent(data.x), CURVE_POINTS);
  const features = grid.map((x) => featuresAt(data, x));
  const curve = (theta, colour, style) => ({
    ...line(grid, predict(data, features, theta), colour, style),
    hoverinfo: "skip",
  });
  const colours = data.x.map((_, i) => (i in moves ? ink : grey));
  const traces = [
    rows(data.x, data.y, colours),
    ...runs.map((run) => curve(at(run, step), run.optimizer.colour, { width: 3 })),
    curve(optimum, ink, { dash: "dash", width: 1.5 }),
  ];
  describe(draggable ? "╌ optimum; drag a point" : "╌ optimum");
  const [xaxis, yaxis] = [sample.label, target].map((title, k) =>
    axis(title, { range: [...frame[k]] }),
  );
  draw("fit", traces, { margin: MARGIN, xaxis, yaxis }, { staticPlot: draggable });
}

function drawPredictions({ objective: { data, optimum }, tuned, step }) {
  const range = padded([...data.y, ...predict(data, data.features, optimum)], 1 / 12);
  const traces = [
    { ...line(range, range, ink, { dash: "dash", width: 1.5 }), hoverinfo: "skip" },
    rows(data.y, predict(data, data.features, at(tuned, step)), tuned.optimizer.colour),
  ];
  describe(tuned.optimizer.label);
  draw("fit", traces, {
    xaxis: axis(`observed ${target}`, { range: [...range] }),
    yaxis: axis("predicted", { range: [...range] }),
  });
}

/** Let the reader drag the points of one column. */
export function watchPoints(current, change) {
  if (!draggable) return;
  const placeOf = (point) => frame.map(([low, high], k) => (point[k] - low) / (high - low));
  const pointAt = (place) =>
    frame.map(([low, high], k) => roundedWithin(low + place[k] * (high - low), high - low));

  function grab(pressed, pixels) {
    const { x, y } = current().objective.data;
    const offsets = x.map((_, i) => minus(placeOf([x[i], y[i]]), pressed));
    const distances = offsets.map((offset) => norm(times(offset, pixels)));
    const row = distances.indexOf(Math.min(...distances));
    if (distances[row] > GRASP) return null;
    return (place, type) => {
      if (type !== "pointermove") return;
      change({ moves: { ...current().moves, [row]: pointAt(plus(place, offsets[row])) } });
    };
  }
  const { isHeld } = watchPointer("fit", MARGIN, grab);
  // A finger on a point drags it, and anywhere else scrolls the page.
  const hold = (event) => isHeld() && event.preventDefault();
  plotOf("fit").addEventListener("touchstart", hold, { passive: false });
  plotOf("fit").classList.add("draggable");
}
