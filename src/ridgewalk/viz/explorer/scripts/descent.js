// The descent loop, and its rules for when to stop, as in ridgewalk.descent.

import { lasso } from "objective";
import { scene } from "scene";
import { clamp, dot, minus, plus, scaled, zeros } from "vectors";

const softThreshold = (value, by) => value - clamp(value, [-by, by]);

/** θ at step 0, 1, 2 and so on, without end. */
export function* walk(objective, optimizer, settings, start) {
  const memory = [zeros(start), zeros(start)];
  let [theta, last] = [start, zeros(start)];
  for (let t = 1; ; t++) {
    yield theta;
    const g = objective.gradient(optimizer.looksAhead ? plus(theta, last, settings.beta) : theta);
    const { step, size } = optimizer.update(g, last, memory, t, settings);
    last = step;
    if (optimizer.searches) {
      const curvature = objective.bend(step);
      last = scaled(step, curvature > 0 ? -dot(g, step) / curvature : 0);
    }
    if (lasso) {
      last = theta.map((now, j) => softThreshold(now + step[j], size[j] * scene.l1[j]) - now);
    }
    theta = plus(theta, last);
  }
}

/** A run, whose status is "converged", "diverged" or "max_steps". */
export function descend(objective, optimizer, settings, start) {
  const limit = optimizer.limit?.(objective, settings.beta);
  // Whether it must converge or must diverge; undefined where the curvature does not say.
  const stable = limit === undefined || lasso ? undefined : settings.rate <= limit;
  const height = Math.max(objective.cost(start), objective.cost(zeros(start)));
  const patience = stable || optimizer.adaptive ? Infinity : stable === false ? 100 : 1e6;

  const [path, excess] = [[], []];
  let error, cost;
  for (const theta of walk(objective, optimizer, settings, start)) {
    path.push(theta);
    excess.push(objective.excess(theta));
    [error, cost] = [objective.error(minus(theta, objective.optimum)), objective.least + excess.at(-1)];
    if (error <= scene.tolerance || cost > patience * height || path.length > scene.maxSteps) break;
  }
  const lost = stable === undefined ? cost > 100 * height : !stable;
  const status = error <= scene.tolerance ? "converged" : lost ? "diverged" : "max_steps";
  return { optimizer, settings, limit, path, excess, error, status, steps: path.length - 1 };
}

/** Where a run stands at this step of the race. One that has ended stays put. */
export const at = (run, step) => run.path[Math.min(step, run.steps)];
