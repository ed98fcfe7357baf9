// The update rules, as in ridgewalk.descent.updates.
//
// Each takes the gradient g, the previous step `last`, a `memory` of two zeroed rows, the step's
// number t (from 1) and the settings. It returns the step to add to θ, and each coordinate's step
// size, by which a proximal step then thresholds.

import { dot, minus, plus, scaled } from "vectors";

const EPSILON = 1e-8;
const RHO = 0.9;
const BETA2 = 0.999;

const sizes = (v, rate) => v.map((square) => rate / (Math.sqrt(square) + EPSILON));
const downhill = (g, size) => ({ step: g.map((slope, j) => -size[j] * slope), size });
const squares = (g) => g.map((slope) => slope * slope);
const blend = (mean, latest, keep) => plus(mean, minus(latest, mean), 1 - keep);

export function plain(g, last, memory, t, { rate }) {
  return { step: scaled(g, -rate), size: g.map(() => rate) };
}

export function momentum(g, last, memory, t, { rate, beta }) {
  return { step: plus(scaled(last, beta), g, -rate), size: g.map(() => rate) };
}

export function adagrad(g, last, memory, t, { rate }) {
  memory[0] = plus(memory[0], squares(g));
  return downhill(g, sizes(memory[0], rate));
}

export function rmsprop(g, last, memory, t, { rate }) {
  memory[0] = blend(memory[0], squares(g), RHO);
  return downhill(g, sizes(memory[0], rate));
}

export function adam(g, last, memory, t, { rate, beta }) {
  memory[0] = blend(memory[0], g, beta);
  memory[1] = blend(memory[1], squares(g), BETA2);
  const m = scaled(memory[0], 1 / (1 - beta ** t));
  const v = scaled(memory[1], 1 / (1 - BETA2 ** t));
  return downhill(m, sizes(v, rate));
}

/** Polak and Ribière's direction. The line search gives it its length. */
export function conjugate(g, last, memory) {
  const [direction, previous] = memory;
  const before = dot(previous, previous);
  const beta = before > 0 ? Math.max(dot(g, minus(g, previous)) / before, 0) : 0;
  memory[0] = minus(scaled(direction, beta), g);
  memory[1] = g;
  return { step: memory[0] };
}
