// The objective at one alpha: J(θ) = ½‖root·θ − target‖² + floor + ½ Σ ridge·θ² + Σ l1·|θ|.

import { scene } from "scene";
import { combine, dot, minus, norm, zeros } from "vectors";

const { root, rootTarget, floor, l1, penalized, columnScales, directions } = scene;

export const lasso = l1.some((weight) => weight > 0);

const misfit = (theta) => root.map((row, i) => dot(row, theta) - rootTarget[i]);
const l1Cost = (theta) => dot(l1, theta.map(Math.abs));

export class Objective {
  constructor({ alpha, ridge, optimum, size, smallest, largest }) {
    Object.assign(this, { alpha, optimum, size, smallest, largest });
    this.ridge = penalized.map((is) => (is ? ridge : 0));
    this.condition = largest / smallest;
    this.least = this.cost(optimum);
    this.slope = lasso ? this.gradient(optimum) : zeros(optimum);
  }

  shrink(theta) {
    return theta.map((value, j) => this.ridge[j] * value);
  }

  cost(theta) {
    const residual = misfit(theta);
    return (dot(residual, residual) + dot(theta, this.shrink(theta))) / 2 + floor + l1Cost(theta);
  }

  /** The gradient of everything but the l1 term. */
  gradient(theta) {
    return combine(this.shrink(theta), root, misfit(theta));
  }

  /** directionᵀ·Hessian·direction */
  bend(direction) {
    const along = root.map((row) => dot(row, direction));
    return dot(along, along) + dot(direction, this.shrink(direction));
  }

  /** J(θ) − J(optimum), expanded about the optimum because the subtraction would cancel. */
  excess(theta) {
    const offset = minus(theta, this.optimum);
    const corners = dot(l1, minus(theta.map(Math.abs), this.optimum.map(Math.abs)));
    return Math.max(this.bend(offset) / 2 + (dot(this.slope, offset) + corners), 0);
  }

  /** The relative length of an offset in column-scaled coordinates, by which a run converges. */
  error(offset) {
    return norm(offset.map((value, j) => value * columnScales[j])) / this.size;
  }

  /** The part of θ − optimum that the data can see: all of it, unless columns are dependent. */
  seen(theta) {
    const offset = minus(theta, this.optimum);
    return combine(
      zeros(theta),
      directions,
      directions.map((direction) => dot(direction, offset)),
    );
  }
}

export const objectives = scene.stops.map((stop) => new Objective(stop));
