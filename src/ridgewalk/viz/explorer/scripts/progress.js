// The two views against the step: the cost of every racer, and the tuned one's error by direction.

import { axis, caption, dots, draw, grey, head, line } from "charts";
import { number } from "format";
import { scene } from "scene";
import { dot, linspace, minus, norm } from "vectors";

// Viridis, from the steepest direction to the flattest: colours that no optimiser has.
const RAMP = ["#440154", "#31688e", "#35b779", "#b5c42b"];

const named = (trace, name) => ({
  ...trace,
  name,
  hovertemplate: "%{y:.3g} at step %{x}<extra>%{fullData.name}</extra>",
});

/** A logarithmic plot of series that begin at step 0, which shows at most so many decades. */
function drawSeries(view, series, { step, steps, title, decades, ...layout }) {
  const powers = series.flatMap(({ values }) => values.filter((v) => v > 0).map(Math.log10));
  const top = powers.length ? Math.max(...powers) : 0;
  const bottom = Math.max(Math.min(...powers, top - 2), top - decades);
  const traces = series.flatMap(({ name, values, colour }) => {
    const now = Math.min(step, values.length - 1);
    const marker = { ...dots([now], [values[now]], head(colour)), showlegend: false };
    return [
      named(line([...values.keys()], values, colour, { width: 1.7 }), name),
      named(marker, name),
    ];
  });
  const dtick = Math.ceil((top - bottom) / 5);
  const padding = (top - bottom) / 20;
  draw(view, traces, {
    xaxis: axis("step", { range: [-0.02 * steps, 1.03 * Math.max(steps, 1)] }),
    yaxis: axis(title, { type: "log", range: [bottom - padding, top + padding], dtick }),
    ...layout,
  });
}

export function drawCosts({ objective, runs, tuned, step, steps }) {
  const series = runs.map(({ optimizer, excess }) => ({
    name: optimizer.label,
    values: excess,
    colour: optimizer.colour,
  }));
  const cost = objective.least + tuned.excess[Math.min(step, tuned.steps)];
  caption("costs", `now ${number(cost, 5)}`);
  drawSeries("costs", series, { step, steps, title: "cost above the least", decades: 20 });
}

export function drawDirections({ objective, tuned, step }) {
  const { directions } = scene;
  const offsets = tuned.path.map((theta) => minus(theta, objective.optimum));
  const count = Math.min(directions.length, RAMP.length);
  const spread = (items) => linspace([0, items.length - 1], count).map((k) => items[Math.round(k)]);
  const series = spread(directions).map((direction, k) => ({
    name: number(objective.bend(direction), 2),
    values: offsets.map((offset) => Math.abs(dot(offset, direction))),
    colour: spread(RAMP)[k],
  }));
  if (directions.length < scene.start.length) {
    const values = tuned.path.map((theta, i) => norm(minus(offsets[i], objective.seen(theta))));
    series.push({ name: "unseen", values, colour: grey });
  }
  const shown = count < directions.length ? `<br>(${count} of ${directions.length})` : "";
  caption("directions", tuned.optimizer.label);
  drawSeries("directions", series, {
    step,
    steps: tuned.steps,
    title: "distance to go",
    decades: 10,
    showlegend: true,
    legend: { title: { text: `curvature${shown}` }, font: { size: 12 } },
  });
}
