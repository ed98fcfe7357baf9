// The descent loop, and its rules for when to stop, as in ridgewalk.descent.
//
// A course is what all racers share: {objective, start, batch}. A null batch means every row.

import { batchAt } from "data";
import { lasso } from "objective";
import { scene } from "scene";
import { dot, minus, norm, plus, scaled, softThreshold, zeros } from "vectors";

/** A function that takes θ and the step's number, and gives the next θ. */
function stepper({ objective, start, batch }, optimizer, settings) {
  const memory = [zeros(start), zeros(start)];
  const gradient = optimizer.searches ? objective.carriedGradient() : (v) => objective.gradient(v);
  let last = zeros(start);
  return (theta, t) => {
    const point = optimizer.looksAhead ? plus(theta, last, settings.beta) : theta;
    const g = batch ? objective.batchGradient(point, batchAt(t - 1, batch)) : gradient(point, last);
    const { step, size } = optimizer.update(g, last, memory, t, settings);
    last = step;
    if (optimizer.searches) {
      const curvature = objective.curvatureAlong(step);
      last = scaled(step, curvature > 0 ? -dot(g, step) / curvature : 0);
    }
    if (lasso) {
      last = theta.map((now, j) => softThreshold(now + step[j], size[j] * scene.l1[j]) - now);
    }
    return plus(theta, last);
  };
}

/** A run, whose status is "converged", "diverged" or "max_steps". */
export function descend(course, optimizer, settings, maxSteps = scene.maxSteps) {
  const { objective, start } = course;
  const batch = optimizer.searches ? null : course.batch; // a line search needs every row
  const limit = optimizer.limit?.(objective, settings.beta);
  // Whether it must converge or must diverge; undefined where the curvature does not say.
  const stable = limit === undefined || lasso || batch ? undefined : settings.rate <= limit;
  const height = Math.max(objective.cost(start), objective.cost(zeros(start)));
  const patience = stable || optimizer.adaptive ? Infinity : stable === false ? 100 : 1e6;
  const checkEvery = batch ? Math.ceil(scene.sample.of / batch) : 1;
  const errorOf = (theta) => objective.error(minus(theta, objective.optimum));
  const advance = stepper({ objective, start, batch }, optimizer, settings);

  const [path, excess] = [[start], [objective.excess(start)]];
  let exploded = false;
  for (let t = 0; t < maxSteps && !exploded; t++) {
    if (t % checkEvery === 0 && errorOf(path[t]) <= scene.tolerance) break;
    const theta = advance(path[t], t + 1);
    const above = objective.excess(theta);
    const finite = above < 1e300;
    exploded = !finite || objective.least + above > patience * height;
    if (!finite) break;
    path.push(theta);
    excess.push(above);
  }
  const [error, distance] = [errorOf(path.at(-1)), norm(minus(path.at(-1), objective.optimum))];
  const high = objective.least + excess.at(-1) > 100 * height;
  const lost = exploded || (stable === undefined ? high : !stable);
  const status = error <= scene.tolerance ? "converged" : lost ? "diverged" : "max_steps";
  const outcome = { error, distance, status, steps: path.length - 1 };
  return { course, optimizer, settings, batch, limit, path, excess, ...outcome };
}

/** Where a run stands at this step of the race. One that has ended stays put. */
export const at = (run, step) => run.path[Math.min(step, run.steps)];
