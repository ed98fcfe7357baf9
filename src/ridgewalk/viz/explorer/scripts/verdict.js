// What happened to a run, and why, in plain words.

import { lasso } from "objective";
import { number, steps } from "format";
import { scene } from "scene";
import { dot, extent, minus, norm } from "vectors";

/** For the list of racers. */
export const outcome = (run) =>
  ({ converged: steps(run.steps), diverged: "diverged", max_steps: "unfinished" })[run.status];

export function verdict(objective, run) {
  const { label } = run.optimizer;
  if (run.steps === 0) return `${label} starts at the optimum. Move the start.`;
  if (run.status === "converged") {
    return `${label} converged after ${steps(run.steps)}. ${manner(objective, run)}`;
  }
  if (run.status === "diverged") return `${label} diverged: ${whyDiverged(objective, run)}`;
  const distance = number(norm(minus(run.path.at(-1), objective.optimum)), 2);
  const where = `is still ${distance} from the optimum after ${steps(run.steps)}`;
  return `${label} ${where}. ${whySlow(objective, run)}`;
}

function manner(objective, run) {
  if (lasso) {
    const zeros = objective.optimum.filter((value) => value === 0).length;
    return `The l1 penalty holds ${zeros} of ${objective.optimum.length} coefficients at exactly zero.`;
  }
  if (run.optimizer.searches) return "But for rounding, it needs at most one for each feature.";
  const offsets = run.path.slice(0, 20).map((theta) => minus(theta, objective.optimum));
  const sides = offsets.map((offset) => dot(offset, scene.directions[0]));
  return sides.some((side) => side * sides[0] < -1e-6 * sides[0] ** 2)
    ? "It overshoots in the steepest direction, and swings less each time."
    : "It comes down the steepest direction without overshooting.";
}

function whyDiverged(objective, { settings, limit }) {
  if (limit === undefined) return "its steps are about as long as its rate. Lower the rate.";
  if (settings.rate <= limit) return "with l1, this much momentum is unstable. Lower it.";
  return (
    `the rate ${number(settings.rate, 4)} is above the stable limit ${number(limit, 4)}, so each ` +
    "step overshoots the steepest direction by more than the last. Lower the rate."
  );
}

function whySlow(objective, run) {
  const { optimizer, settings, limit, path, excess } = run;
  const dependent = scene.directions.length < scene.start.length;
  if (dependent && objective.error(objective.seen(path.at(-1))) <= scene.tolerance) {
    return objective.alpha === 0 && !lasso
      ? "The columns are dependent: this fits as well, but is not the answer of least norm."
      : "The columns are dependent, and only the penalty pulls it along the flat valley.";
  }
  const rises = excess.slice(-100).filter((cost, i, recent) => cost > recent[i - 1]).length;
  if (optimizer.adaptive && rises > 10) {
    return "At a constant rate it chatters around the valley's floor. A lower rate gets closer.";
  }
  const [small, large] = extent(scene.columnScales);
  if (large > 10 * small && objective.condition > 1000) {
    return `The columns differ in scale by a factor of ${number(large / small, 2)}. Standardise them.`;
  }
  if (optimizer.searches) return "Rounding spoils its directions. Try a larger alpha.";
  if (optimizer.adaptive) return "Its steps have become too short. Try a higher rate.";
  if (settings.beta > 0.96 && objective.condition < 1000)
    return "It is still swinging. Use less momentum.";
  if (settings.rate < limit / 10) return "The rate is far below the stable limit. Raise it.";
  if (settings.rate > limit * 0.99) return "At the edge of stability the swings barely fade.";
  return (
    `The steepest direction limits the rate, and the flattest is ${number(objective.condition, 2)} ` +
    "times flatter. Try the best values, or a larger alpha."
  );
}
