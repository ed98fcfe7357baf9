// The map of rate × momentum: where a descent is stable, and how fast it is there.

import { axis, dots, draw, head, ink, line, watchPointer } from "charts";
import { control } from "fields";
import { number, rounded, roundedSettings } from "format";
import { lasso } from "objective";
import { optimizers } from "optimizers";
import { tuning } from "state";
import { linspace } from "vectors";

const MARGIN = { l: 56, r: 62, t: 8, b: 44, autoexpand: false };
const CELLS = 90;
const DECADES = 1.5; // of slowness that the colours tell apart

/** Plain descent is the bottom edge of momentum's map. The adaptive optimisers have no formula. */
const mapped = ({ tuned }) =>
  (tuned.optimizer.looksAhead ? optimizers.nesterov : optimizers.momentum);
const widest = (view) =>
  1.08 * Math.max(...[0, 1].map((beta) => mapped(view).limit(view.objective, beta)));

/** What each step leaves of the error at this curvature: the larger root of z² − trace·z + det. */
function contraction(optimizer, rate, beta, curvature) {
  const left = 1 - rate * curvature;
  const [trace, det] = optimizer.looksAhead
    ? [(1 + beta) * left, beta * left]
    : [left + beta, beta];
  const discriminant = trace ** 2 - 4 * det;
  return discriminant < 0 ? Math.sqrt(det) : (Math.abs(trace) + Math.sqrt(discriminant)) / 2;
}

/** The steps that shrink the error tenfold in the long run, as a power of ten; null if unstable. */
function slowness(optimizer, { smallest, largest }, rate, beta) {
  if (rate >= optimizer.limit({ largest }, beta)) return null;
  const at = (curvature) => contraction(optimizer, rate, beta, curvature);
  const factor = Math.max(at(smallest), at(largest));
  return Math.log10(Math.max(-1 / Math.log10(Math.min(factor, 1 - 1e-15)), 1));
}

export function drawMap(view) {
  const { objective, runs, batch } = view;
  const [optimizer, right] = [mapped(view), widest(view)];
  const middles = linspace([0.5 / CELLS, 1 - 0.5 / CELLS], CELLS);
  const [x, y] = [middles.map((share) => share * right), middles];
  const z = y.map((beta) => x.map((rate) => slowness(optimizer, objective, rate, beta)));
  const zmin = Math.min(...z.flat().filter((value) => value !== null));
  const ticks = linspace([0.06, DECADES - 0.06], 4).map((more) => rounded(10 ** (zmin + more), 2));
  const speed = {
    type: "heatmap",
    ...{ x, y, z, zmin, zmax: zmin + DECADES },
    colorscale: [
      [0, "#fde725"],
      [0.3, "#5ec962"],
      [0.65, "#21918c"],
      [1, "#3b528b"],
    ],
    colorbar: {
      thickness: 10,
      xpad: 2,
      tickvals: ticks.map(Math.log10),
      ticktext: ticks.map((count) => number(count)),
    },
  };
  const edge = linspace([0, 1], 30);
  const limits = edge.map((beta) => optimizer.limit(objective, beta));
  const marks = runs
    .filter((run) => run.optimizer === optimizer || run.optimizer === optimizers.gd)
    .map(({ settings: { rate, beta = 0 }, optimizer: { colour } }) => ({
      ...dots([rate], [beta], { ...head(colour), size: 14 }),
      cliponaxis: rate > right,
    }));
  const label = { text: "diverges", x: 0.98, y: optimizer.looksAhead ? 0.95 : 0.05 };
  const layout = {
    margin: MARGIN,
    plot_bgcolor: "#fbe9dc",
    xaxis: axis("learning rate", { range: [0, right], showgrid: false }),
    yaxis: axis("momentum", { range: [0, 1], showgrid: false }),
    annotations: [{ ...label, xref: "paper", yref: "paper", showarrow: false }],
  };
  draw("map", [speed, line(limits, edge, ink), ...marks], layout, { staticPlot: true });
  const ignored = [batch && "batches", lasso && "l1"].filter(Boolean).join(" or ");
  const meaning = `steps to shrink the error tenfold${ignored && `, without ${ignored}`}`;
  control("map-note").textContent = `${optimizer.label}: ${meaning}. Click to try.`;
}

export function watchMap(current, change) {
  watchPointer("map", MARGIN, () => ([across, up]) => {
    const chosen = { rate: Math.max(across, 0.002) * widest(current()), beta: Math.min(up, 0.999) };
    change(tuning(current(), mapped(current()).name, roundedSettings(chosen)));
  });
}
