// The plane that the landscape is drawn in (a line, for one feature), and the part of it in view.

import { scene } from "scene";
import { column, combine, dot, extent, linspace, minus } from "vectors";

const { origin, axes } = scene.plane;
const PADDING = 1.4;
const GRID = 61;

export const isLine = axes.length === 1;

export function project(theta) {
  const offset = minus(theta, origin);
  return axes.map((axis) => dot(axis, offset));
}

/** θ, moved parallel to the plane until it lies over this point. */
export const moved = (theta, point) => combine(theta, axes, minus(point, project(theta)));

/** The cost above the least, at a point of the slice through the optimum. */
export const depth = (objective, point) => objective.excess(moved(objective.optimum, point));

/** A range for each axis that holds the points and the optimum, then zoomed about the optimum. */
export function frameAround(points, optimum, aspect, zoom) {
  const extents = axes.map((_, k) => extent(column([...points, optimum], k)));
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
export function costGrid(objective, frame) {
  const [x, y = [0]] = frame.map((range) => linspace(range, GRID));
  const z = y.map((v) => x.map((u) => depth(objective, [u, v].slice(0, axes.length))));
  return { x, y, z, highest: Math.max(...z.flat()) };
}
