// The data as the objective needs them: Python's summary, or a new one once a point is dragged.

import { scene } from "scene";
import { triangular } from "solve";
import { column, dot, extent, scaled, total, zeros } from "vectors";

const { sample, form, costScale } = scene;

/** Whether every row is on the page. */
export const holdsAll = sample !== null && sample.y.length === sample.of;

/** The rows' weights, with a mean of 1. */
export const weights = sample && scaled(sample.weights, sample.y.length / total(sample.weights));

const mean = (values) => dot(weights, values) / values.length;
const spread = (values, centre) => Math.sqrt(mean(values.map((value) => (value - centre) ** 2)));

/** The row that θ multiplies, for a value of the one column. */
export function featuresAt({ means, scales }, x) {
  const lowest = form.descendsIntercept ? 0 : 1;
  return means.map((centre, j) => (x ** (lowest + j) - centre) / scales[j]);
}

/** The data with some points elsewhere: `moves` has the new [x, y] by row. */
export function dataWith(moves) {
  const given = { ...scene.data, x: sample?.x, y: sample?.y, features: sample?.features };
  if (Object.keys(moves).length === 0) return given;
  const [x, y] = [given.x, given.y].map((axis, k) =>
    axis.map((value, i) => moves[i]?.[k] ?? value),
  );

  const raw = { means: zeros(given.means), scales: given.scales.map(() => 1) };
  const powers = x.map((value) => featuresAt(raw, value));
  const columns = given.means.map((_, j) => column(powers, j));
  const varies = (values) => extent(values)[0] < extent(values)[1];
  const sds = columns.map((values) => (varies(values) ? spread(values, mean(values)) : 0));
  const means = columns.map((values) => (form.centred ? mean(values) : 0));
  const scales = sds.map((sd) => (form.standardize && sd) || 1);
  const offset = form.centred ? mean(y) : 0;
  const features = x.map((value) => featuresAt({ means, scales }, value));

  const share = (i) => Math.sqrt((costScale * weights[i]) / y.length);
  const triangle = triangular(features.map((row, i) => scaled([...row, y[i] - offset], share(i))));
  return {
    system: triangle.slice(0, -1),
    floor: triangle.at(-1).at(-1) ** 2 / 2,
    columnScales: means.map((_, j) => spread(column(features, j), 0) || 1),
    targetScale: spread(y, offset),
    stops: [],
    ...{ means, scales, offset, features, x, y },
  };
}

/** The intercept and the slopes, in the data's own units. */
export function inDataUnits({ means, scales, offset }, theta) {
  const coef = theta.map((value, j) => value / scales[j]);
  const intercept = offset - dot(means, coef) + (form.descendsIntercept ? coef[0] : 0);
  return { intercept, coef: coef.slice(form.descendsIntercept ? 1 : 0) };
}

// Python's order of the rows in each epoch, one after another, as little-endian 16-bit numbers.
const orders = atob(sample?.orders ?? "");

/** The rows of step t, counted from 0. The last batch of an epoch may be short. */
export function batchAt(t, size) {
  const perEpoch = Math.ceil(sample.of / size);
  const within = (t % perEpoch) * size;
  const first = Math.floor(t / perEpoch) * sample.of + within;
  const rows = [];
  for (let k = first; k < first + Math.min(size, sample.of - within); k++) {
    rows.push(orders.charCodeAt(2 * k) + 256 * orders.charCodeAt(2 * k + 1));
  }
  return rows;
}
