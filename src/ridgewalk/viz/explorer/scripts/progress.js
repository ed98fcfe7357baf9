// The two views against the step: the cost of every racer, and the tuned one's error by direction.

import { ABOVE, axis, caption, dots, draw, grey, head, line } from "charts";
import { number } from "format";
import { dot, linspace, minus, norm, scaled } from "vectors";

// Viridis, from the steepest direction to the flattest: colours that no optimiser has.
const RAMP = ["#440154", "#31688e", "#35b779", "#b5c42b"];
const WINNER = { mode: "markers+text", text: ["<b>1st</b>"], textposition: "top right" };

const named = (trace, name, steps) => ({
  ...trace,
  name,
  customdata: steps,
  hovertemplate: "%{y:.3g} at step %{customdata}<extra>%{fullData.name}</extra>",
});

/** A logarithmic plot of series that begin at step 0, which shows at most so many decades. */
function drawSeries(view, series, { step, steps, title, decades, ...layout }) {
  // Beside a far longer run, a short one would lie along the axis. A logarithm spreads it out.
  const uneven = series.some(({ values }) => 20 * values.length < steps);
  const across = (t) => (uneven ? Math.log1p(t) : t);
  const marks = [0, 1, 10, 100, 1000];
  const whole = steps < 6 ? { dtick: 1 } : {};
  const ticks = uneven ? { tickvals: marks.map(across), ticktext: marks.map(String) } : whole;
  const powers = series.flatMap(({ values }) => values.filter((v) => v > 0).map(Math.log10));
  const top = powers.length ? Math.max(...powers) : 0;
  const bottom = Math.max(Math.min(...powers, top - 2), top - decades);
  const traces = series.flatMap(({ name, values, colour, won }) => {
    const now = Math.min(step, values.length - 1);
    const numbers = [...values.keys()];
    // What lies below the plot, an exact zero too, is marked on its lower edge.
    const marker = dots([across(now)], [Math.max(values[now], 10 ** bottom)], head(colour));
    const label = won ? WINNER : {};
    return [
      named(line(numbers.map(across), values, colour, { width: won ? 3 : 1.7 }), name, numbers),
      { ...marker, ...label, showlegend: false, hoverinfo: "skip" },
    ];
  });
  const dtick = Math.ceil((top - bottom) / 5);
  const padding = (top - bottom) / 20;
  draw(view, traces, {
    xaxis: axis("step", { range: scaled([-0.04, 1.04], across(Math.max(steps, 1))), ...ticks }),
    yaxis: axis(title, { type: "log", range: [bottom - padding, top + padding], dtick }, 12),
    ...layout,
  });
}

export function drawCosts({ runs, tuned, winners, step, steps }) {
  const series = runs.map((run) => ({
    name: run.optimizer.label,
    values: run.excess,
    colour: run.optimizer.colour,
    won: winners.includes(run),
  }));
  const above = tuned.excess[Math.min(step, tuned.steps)];
  caption("costs", `${tuned.optimizer.label}: ${number(above, 2)}`);
  drawSeries("costs", series, { step, steps, title: ABOVE, decades: 20 });
}

export function drawDirections({ objective, tuned, step }) {
  const { directions } = objective;
  const offsets = tuned.path.map((theta) => minus(theta, objective.optimum));
  const dependent = directions.length < objective.optimum.length;
  const count = Math.min(directions.length, RAMP.length - dependent); // the legend holds four
  const spread = (items) => linspace([0, items.length - 1], count).map((k) => items[Math.round(k)]);
  const series = spread(directions).map((direction, k) => ({
    name: number(objective.curvatureAlong(direction), 2),
    values: offsets.map((offset) => Math.abs(dot(offset, direction))),
    colour: spread(RAMP)[k],
  }));
  if (dependent) {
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
    legend: { title: { text: `curvature${shown}` }, font: { size: 11 }, itemwidth: 30, x: 1 },
    margin: { l: 68, r: 4, t: 10, b: 44 },
  });
}
