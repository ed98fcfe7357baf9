// Settings for an optimiser: to begin with, on offer, and at their best.

import { bowls, lasso } from "bowl";
import { descend } from "descent";
import { scene } from "scene";
import { linspace, minus } from "vectors";

const TRIALS = 30;

const reach = (bowl, start) => Math.max(...minus(bowl.optimum, start).map(Math.abs)) || 1;

export const opening = (bowl, optimizer, start) => optimizer.opening(bowl, reach(bowl, start));

/** The ends of the rate's slider, as powers of ten. They stay put while the other settings move. */
export function rateRange(optimizer) {
  const way = reach(bowls[scene.stop], scene.start);
  const ends = optimizer.adaptive
    ? [way / 1e4, way * 10]
    : [0.03 / bowls.at(-1).largest, 8 / bowls[0].largest];
  return ends.map(Math.log10);
}

/** By formula where there is one, and otherwise by trying rates from this start. */
export function best(bowl, { optimizer, settings, path: [start] }) {
  if (optimizer.best && !lasso) return optimizer.best(bowl);
  const trials = linspace(rateRange(optimizer), TRIALS).map((power) =>
    descend(bowl, optimizer, { ...settings, rate: 10 ** power }, start),
  );
  const score = (run) => (run.status === "converged" ? run.steps : scene.maxSteps + run.error);
  const [winner] = [descend(bowl, optimizer, settings, start), ...trials].sort(
    (a, b) => score(a) - score(b),
  );
  return winner.settings;
}
