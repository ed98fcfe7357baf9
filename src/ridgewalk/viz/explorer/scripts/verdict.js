// What happened to a run, in plain words. Each sentence is measured on the whole path.

import { exact, number, percent, steps } from "format";
import { lasso } from "objective";
import { scene } from "scene";
import { RECENT, isNearer } from "tuning";
import { dot, extent, minus, norm } from "vectors";

/** For the list of racers. */
export const outcome = (run) =>
  ({ converged: steps(run.steps), diverged: "diverged", max_steps: "unfinished" })[run.status];

export function verdict(run) {
  const { label } = run.optimizer;
  if (run.steps === 0 && run.status === "converged") return `${label} starts at the optimum.`;
  const after = `after ${steps(run.steps)}`;
  const sentences = {
    converged: () => [`${label} converged ${after}.`, overshoot(run), peak(run), zeros(run)],
    diverged: () => [`${label} diverged ${after}.`, overLimit(run), ends(run)],
    max_steps: () => [
      `${label} is still ${number(run.distance, 2)} from the optimum ${after}.`,
      overLimit(run) ?? unseen(run) ?? rises(run) ?? flatness(run),
      peak(run),
    ],
  }[run.status]();
  return [...sentences, batches(run)].filter(Boolean).join(" ");
}

/** What happened in `trial`, a run with other settings. */
export function suggestion(run, trial) {
  const changes = Object.entries({ rate: "rate", beta: "momentum" })
    .filter(([key]) => trial.settings[key] !== run.settings[key])
    .map(([key, name]) => `${name} ${exact(trial.settings[key])}`);
  const opening = `With ${changes.join(" and ")} it`;
  if (trial.status === "converged") return `${opening} converges after ${steps(trial.steps)}.`;
  if (isNearer(trial, run)) return `${opening} ends ${number(trial.distance, 2)} away.`;
  const [after, before] = [trial, run].map(({ excess }) => number(excess.at(-1), 2));
  return `${opening} ends ${after} above the least cost, not ${before}.`;
}

function overshoot({ course: { objective }, path }) {
  const [steepest] = objective.directions;
  const offsets = path.map((theta) => minus(theta, objective.optimum));
  const sides = offsets.map((offset) => dot(offset, steepest ?? offset));
  // With no way to go along that direction, there is no far side.
  if (Math.abs(sides[0]) <= 1e-6 * norm(offsets[0])) return null;
  const furthest = Math.max(...sides.map((side) => -side / sides[0]));
  const share = percent(furthest);
  return furthest > 1e-9
    ? `In the steepest direction it overshoots by up to ${share} of the way it had to go.`
    : "In the steepest direction it never overshoots.";
}

function peak({ course: { objective }, excess }) {
  const [first, highest] = [excess[0], Math.max(...excess)].map((above) => objective.least + above);
  if (highest <= 1.05 * first) return null;
  return `On the way its cost rose from ${number(first)} to ${number(highest)}.`;
}

function ends({ course: { objective }, excess, steps }) {
  const [first, last] = [excess[0], excess.at(-1)].map((above) => number(objective.least + above));
  return steps ? `Its cost went from ${first} to ${last}.` : null;
}

function zeros({ path }) {
  const count = path.at(-1).filter((value) => value === 0).length;
  return lasso ? `It ends with ${count} of ${path[0].length} coefficients at exactly zero.` : null;
}

function overLimit({ settings: { rate }, limit }) {
  if (!(rate > limit)) return null;
  const share = percent(rate / limit - 1);
  return `The rate ${exact(rate)} is ${share} over the stable limit ${number(limit, 4)}.`;
}

function unseen({ course: { objective }, path }) {
  const dependent = objective.directions.length < path[0].length;
  return dependent && objective.error(objective.seen(path.at(-1))) <= scene.tolerance
    ? "The columns are dependent, and the rest of the way changes no prediction."
    : null;
}

function rises({ excess }) {
  const recent = excess.slice(-RECENT - 1);
  const count = recent.filter((cost, i) => cost > recent[i - 1]).length;
  return count ? `Its cost rose in ${count} of the last ${RECENT} steps.` : null;
}

function flatness({ course: { objective }, excess }) {
  const falling = excess.at(-1) < excess.at(-2)
    ? "Its cost is still falling."
    : "Its cost has stalled.";
  if (objective.condition < 100) return falling;
  const [small, large] = extent(objective.data.columnScales);
  const scales = large > 10 * small
    ? `, and the columns' scales differ ${number(large / small, 2)}-fold`
    : "";
  return `${falling} The condition number is ${number(objective.condition, 2)}${scales}.`;
}

function batches({ course, batch }) {
  if (!course.batch) return null;
  return batch
    ? `Each step saw at most ${batch} of the ${scene.sample.of} rows.`
    : "It saw every row at each step.";
}
