// The plane that the landscape is drawn in (a line, for one feature), and the part of it in view.

import { number } from "format";
import { scene } from "scene";
import { column, combine, dot, extent, linspace, minus, unit, zeros } from "vectors";

const PADDING = 1.4;
const GRID = 61;

export const isLine = scene.start.length === 1;

/** A direction by its two largest parts, such as "0.8 mass − 0.5 height …". */
function mixture(axis) {
  const order = [...axis.keys()].sort((a, b) => Math.abs(axis[b]) - Math.abs(axis[a]));
  const term = (j) =>
    `${axis[j] < 0 ? "−" : "+"} ${number(Math.abs(axis[j]), 2)} ${scene.names[j]}`;
  return `${order.slice(0, 2).map(term).join(" ").replace(/^\+ /, "")} …`;
}

export class Plane {
  /** That of the coefficients at these positions, or with null, that of most motion. */
  constructor(pair) {
    this.origin = pair ? zeros(scene.start) : scene.motion.origin;
    this.axes = pair ? pair.map((j) => unit(scene.start, j)) : scene.motion.axes;
    this.labels = pair ? pair.map((j) => scene.labels[j]) : this.axes.map(mixture);
    this.shortLabels = this.labels.map((label) => label.replace(/^(\w+ )?coefficient /, "θ "));
  }

  project(theta) {
    const offset = minus(theta, this.origin);
    return this.axes.map((axis) => dot(axis, offset));
  }

  /** θ, moved parallel to the plane until it lies over this point. */
  moved(theta, point) {
    return combine(theta, this.axes, minus(point, this.project(theta)));
  }

  /** The cost above the least, at a point of the slice through the optimum. */
  depth(objective, point) {
    return objective.excess(this.moved(objective.optimum, point));
  }
}

/** A range for each axis that holds the points and the optimum, then zoomed about the optimum. */
export function frameAround(points, optimum, aspect, zoom) {
  const extents = optimum.map((_, k) => extent(column([...points, optimum], k)));
  const shape = [aspect, 1];
  const spans = extents.map(([low, high], k) => (high - low) / shape[k]);
  const widest = Math.max(...spans) || Math.max(...optimum.map(Math.abs)) || 1;
  return extents.map(([low, high], k) => {
    // Equal units show the gradient at right angles to the contours, but may flatten the path.
    const flattened = spans[k] < widest / 20 && spans[k] > widest * 1e-12;
    const half = (PADDING * shape[k] * (flattened ? 2 * spans[k] : widest)) / 2;
    const middle = (low + high) / 2;
    return [middle - half, middle + half].map((end) => optimum[k] + (end - optimum[k]) / zoom);
  });
}

/** The depth on a grid over the frame: z[row][column] lies at (x[column], y[row]). */
export function costGrid(objective, plane, frame) {
  const [x, y = [0]] = frame.map((range) => linspace(range, GRID));
  const z = y.map((v) => x.map((u) => plane.depth(objective, [u, v].slice(0, frame.length))));
  return { x, y, z, highest: Math.max(...z.flat()) };
}
