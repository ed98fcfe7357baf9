// The objective at one alpha: J(θ) = ½‖root·θ − target‖² + floor + ½ Σ ridge·θ² + Σ l1·|θ|.

import { weights } from "data";
import { scene } from "scene";
import { lassoMinimum, minimum, spectrum } from "solve";
import { column, combine, dot, minus, norm, plus, scaled, times, zeros } from "vectors";

const { l1, costScale } = scene;

export const lasso = l1.some((weight) => weight > 0);

const l1Cost = (theta) => dot(l1, theta.map(Math.abs));

export class Objective {
  #spectrum;

  constructor(data, alpha) {
    Object.assign(this, { data, alpha });
    this.root = data.system.map((row) => row.slice(0, -1));
    this.target = column(data.system, l1.length);
    this.ridge = scaled(scene.ridgePerAlpha, alpha);
    Object.assign(this, data.stops.find((stop) => stop.alpha === alpha) ?? this.solved());
    this.condition = this.largest / this.smallest;
    this.least = this.cost(this.optimum);
    this.slope = lasso ? this.gradient(this.optimum) : zeros(l1);
  }

  /** What Python gives for each stop of the slider. */
  solved() {
    const { system, columnScales, targetScale } = this.data;
    const optimum = lasso
      ? lassoMinimum(system, this.ridge, l1)
      : minimum(this.spectrum, zeros(l1));
    const size = norm(times(optimum, columnScales)) || targetScale || 1;
    const values = column(this.spectrum, "value");
    return { optimum, size, largest: values[0] ?? 1, smallest: values.at(-1) ?? 1 };
  }

  get spectrum() {
    return (this.#spectrum ??= spectrum(this.data.system, this.ridge));
  }

  /** The Hessian's eigenvectors, steepest first, less those that dependent columns hide. */
  get directions() {
    return column(this.spectrum, "direction");
  }

  misfit(theta) {
    return this.root.map((row, i) => dot(row, theta) - this.target[i]);
  }

  cost(theta) {
    const residual = this.misfit(theta);
    const squares = dot(residual, residual) + dot(theta, times(this.ridge, theta));
    return squares / 2 + this.data.floor + l1Cost(theta);
  }

  /** The gradient of everything but the l1 term. */
  gradient(theta) {
    return combine(times(this.ridge, theta), this.root, this.misfit(theta));
  }

  /** The same from residuals that each step updates, as `carried_gradient` in Python. */
  carriedGradient() {
    const ridgeRoot = this.ridge.map(Math.sqrt);
    const lengths = ridgeRoot.map((own, j) => Math.hypot(own, ...column(this.root, j)));
    const target = [...this.target, ...zeros(ridgeRoot)];
    const fitted = (v) => [...this.root.map((row) => dot(row, v)), ...times(ridgeRoot, v)];
    let residuals = target.map(() => Infinity);
    return (theta, last) => {
      residuals = plus(residuals, fitted(last));
      const fresh = minus(fitted(theta), target);
      const rounding = Number.EPSILON * (dot(lengths, theta.map(Math.abs)) + norm(target));
      if (norm(minus(residuals, fresh)) > 100 * rounding) residuals = fresh;
      return combine(times(ridgeRoot, residuals.slice(this.root.length)), this.root, residuals);
    };
  }

  /** The gradient, as estimated from these rows. */
  batchGradient(theta, rows) {
    const { features, y, offset } = this.data;
    const share = costScale / rows.length;
    const pulls = rows.map((i) => share * weights[i] * (dot(features[i], theta) - (y[i] - offset)));
    const batch = rows.map((i) => features[i]);
    return combine(times(this.ridge, theta), batch, pulls);
  }

  /** A bound on the curvature of a batch, which may hold the steepest row. */
  batchCurvature(size) {
    const rows = this.data.features.map((row, i) => costScale * weights[i] * dot(row, row));
    return this.largest + Math.max(...rows) / (rows.length % size || size);
  }

  /** directionᵀ·Hessian·direction */
  curvatureAlong(direction) {
    let sum = dot(direction, times(this.ridge, direction));
    for (const row of this.root) sum += dot(row, direction) ** 2;
    return sum;
  }

  /** J(θ) − J(optimum), expanded about the optimum because the subtraction would cancel. */
  excess(theta) {
    const offset = minus(theta, this.optimum);
    if (!lasso) return this.curvatureAlong(offset) / 2;
    const corners = dot(l1, minus(theta.map(Math.abs), this.optimum.map(Math.abs)));
    return Math.max(this.curvatureAlong(offset) / 2 + (dot(this.slope, offset) + corners), 0);
  }

  /** The relative length of an offset in column-scaled coordinates, by which a run converges. */
  error(offset) {
    return norm(times(offset, this.data.columnScales)) / this.size;
  }

  /** The part of θ − optimum that the data can see: all of it, unless columns are dependent. */
  seen(theta) {
    const { directions, optimum } = this;
    const offset = minus(theta, optimum);
    const lengths = directions.map((direction) => dot(direction, offset));
    return combine(zeros(theta), directions, lengths);
  }
}
