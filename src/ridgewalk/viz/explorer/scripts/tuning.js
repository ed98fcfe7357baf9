// Settings for an optimiser: to begin with, on offer, and at their best.

import { objectives, lasso } from "objective";
import { descend } from "descent";
import { scene } from "scene";
import { linspace, minus } from "vectors";

const TRIALS = 30;

const reach = (objective, start) => Math.max(...minus(objective.optimum, start).map(Math.abs)) || 1;

export const opening = (objective, optimizer, start) => optimizer.opening(objective, reach(objective, start));

/** The ends of the rate's slider, as powers of ten. They stay put while the other settings move. */
export function rateRange(optimizer) {
  const way = reach(objectives[scene.stop], scene.start);
  const ends = optimizer.adaptive
    ? [way / 1e4, way * 10]
    : [0.03 / objectives.at(-1).largest, 8 / objectives[0].largest];
  return ends.map(Math.log10);
}

/** By formula where there is one, and otherwise by trying rates from this start. */
export function best(objective, { optimizer, settings, path: [start] }) {
  if (optimizer.best && !lasso) return optimizer.best(objective);
  const trials = linspace(rateRange(optimizer), TRIALS).map((power) =>
    descend(objective, optimizer, { ...settings, rate: 10 ** power }, start),
  );
  const score = (run) => (run.status === "converged" ? run.steps : scene.maxSteps + run.error);
  const [winner] = [descend(objective, optimizer, settings, start), ...trials].sort(
    (a, b) => score(a) - score(b),
  );
  return winner.settings;
}
