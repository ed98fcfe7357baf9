// What θ means for the data: the fitted curve for one column, or else predicted against observed.

import { axis, caption, dots, draw, explain, grey, ink, line } from "charts";
import { at } from "descent";
import { scene } from "scene";
import { dot, extent } from "vectors";

const { sample, target } = scene;

const predict = (theta) => sample.features.map((row) => sample.offset + dot(row, theta));

/** A range that stays put while a descent swings. */
function rangeOf(objective) {
  const [low, high] = extent([...sample.y, ...predict(objective.optimum)]);
  const padding = (high - low) / 12 || 1;
  return [low - padding, high + padding];
}

/** A row's area shows its weight. */
const rows = (x, y, color) => ({
  ...dots(x, y, {
    color,
    opacity: 0.6,
    size: sample.weights.map((w) => 2 + 5 * Math.sqrt(w)),
    line: { width: 0 },
  }),
  hoverinfo: "x+y",
});

export function drawFit(view) {
  if (sample === null) {
    explain("fit", "This problem was made from a summary, so there are no rows to show.");
  } else if (sample.curve) {
    drawCurves(view);
  } else {
    drawPredictions(view);
  }
}

function describe(what) {
  const some = sample.y.length < sample.of;
  caption(
    "fit",
    some ? `${what}; ${sample.y.length} of ${sample.of.toLocaleString("en")} rows` : what,
  );
}

function drawCurves({ objective, runs, step }) {
  const { label, x, grid } = sample.curve;
  const curve = (theta, colour, style) => ({
    ...line(grid, predict(theta), colour, style),
    hoverinfo: "skip",
  });
  const traces = [
    rows(x, sample.y, grey),
    ...runs.map((run) => curve(at(run, step), run.optimizer.colour, { width: 3 })),
    curve(objective.optimum, ink, { dash: "dash", width: 1.5 }),
  ];
  const range = rangeOf(objective);
  describe("dashed: the optimum");
  draw("fit", traces, { xaxis: axis(label), yaxis: axis(target, { range }) });
}

function drawPredictions({ objective, tuned, step }) {
  const range = rangeOf(objective);
  const traces = [
    { ...line(range, range, ink, { dash: "dash", width: 1.5 }), hoverinfo: "skip" },
    rows(sample.y, predict(at(tuned, step)), tuned.optimizer.colour),
  ];
  describe(tuned.optimizer.label);
  draw("fit", traces, {
    xaxis: axis(`observed ${target}`, { range: [...range] }),
    yaxis: axis("predicted", { range: [...range] }),
  });
}
