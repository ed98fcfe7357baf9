// Settings for an optimiser: to begin with, as advice, and at their best.
// Advice and best values are found by running them, so they are known to help.

import { descend } from "descent";
import { roundedSettings } from "format";
import { lasso } from "objective";
import { scene } from "scene";
import { linspace, minus, total } from "vectors";

export const RECENT = 100; // steps, by which the end of a run is judged

// A step costs about features² operations, so a large problem gets a coarser search.
const FINE = scene.start.length <= 20;
const MOMENTA = FINE
  ? [0.9, 0.8, 0.7, 0.6, 0.45, 0.3, 0.15, 0, 0.85, 0.94, 0.97, 0.985, 0.993, 0.997]
  : [0.9, 0.7, 0.4, 0, 0.98];
const SHARES = FINE ? [0.995, 0.95, 0.85, 0.7, 0.55, 0.4, 0.25, 0.1] : [0.98, 0.5];
const LEADERS = FINE ? 3 : 1;
const REFINEMENTS = FINE ? 6 : 4;

const reach = ({ objective, start }) =>
  Math.max(...minus(objective.optimum, start).map(Math.abs)) || 1;

export function opening(course, optimizer) {
  const { objective, batch } = course;
  const settings = optimizer.opening(objective, reach(course));
  if (batch && optimizer.limit) {
    // A batch can be steeper than the whole, and momentum adds up its noise.
    const steeper = objective.batchCurvature(batch) / objective.largest;
    settings.rate *= (1 - (settings.beta ?? 0)) / steeper;
  }
  return roundedSettings(settings);
}

/** The rates worth trying, as powers of ten. */
export function rateRange(course, optimizer) {
  const { largest } = course.objective;
  const ends = optimizer.adaptive
    ? [reach(course) / 1e4, reach(course) * 10]
    : [1e-3 / largest, 8 / largest];
  return ends.map(Math.log10);
}

const RANK = { converged: 0, max_steps: 1, diverged: 2 };

/** The excess cost at the end. With batches one step's is luck, so it is a mean of the last. */
function ending({ excess, batch }) {
  const late = excess.slice(batch ? -RECENT : -1);
  return total(late) / late.length;
}

/** The better run first: the fewer steps to converge, and failing that the lower cost. */
const byMerit = (a, b) =>
  RANK[a.status] - RANK[b.status] ||
  (a.status === "converged" ? a.steps - b.steps : ending(a) - ending(b));

/** Better, and if unfinished, no further away. Rounding alone moves it along a hidden direction. */
function improves(trial, run) {
  if (trial.status === "diverged" || byMerit(trial, run) >= 0) return false;
  if (trial.status === "converged") return true;
  const lower = run.status === "diverged" || trial.excess.at(-1) <= run.excess.at(-1);
  return lower && trial.distance <= (1 + 1e-9) * run.distance;
}

/** Finished, or plainly nearer or lower; and lower than it began. */
function helps(trial, run) {
  const [before, after] = [run.excess.at(-1), trial.excess.at(-1)];
  const lower = after < before / 2 && before > 1e-9 * run.excess[0];
  const plain = trial.status === "converged" || isNearer(trial, run) || lower;
  const byLuck = run.batch && trial.status !== "converged" && ending(trial) > ending(run) / 2;
  return improves(trial, run) && plain && !byLuck && after < trial.excess[0];
}

export const isNearer = (trial, run) => trial.distance <= 0.8 * run.distance;

/** A run at nearby settings that plainly does better than one that failed, or null. */
export function advice(run) {
  const { course, optimizer, settings, limit } = run;
  if (run.status === "converged" || settings.rate === undefined) return null;
  const rates = [1 / 100, 1 / 10, 1 / 3, 3, 10, 100].map((factor) => factor * settings.rate);
  if (limit) rates.push(0.5 * limit, 0.9 * limit);
  const momenta = settings.beta === undefined ? [] : [0.5, 0.8, 0.9, 0.98];
  const trials = [
    ...rates.map((rate) => ({ ...settings, rate: roundedSettings({ rate }, 2).rate })),
    ...momenta.map((beta) => ({ ...settings, beta })),
    opening(course, optimizer),
  ];
  const helpful = trials
    .map((trial) => descend(course, optimizer, trial))
    .filter((trial) => helps(trial, run));
  return helpful.sort(byMerit)[0] ?? null;
}

/** The best settings found on a grid and then around its leaders; at worst, the run's own. */
export function best(run) {
  const { course, optimizer, settings } = run;
  const { objective } = course;
  const tried = new Set();
  let leaders = [run];
  function attempt(wanted) {
    const trial = roundedSettings(wanted, optimizer.limit ? 4 : 3);
    if (tried.has(JSON.stringify(trial))) return;
    tried.add(JSON.stringify(trial));
    // A run that is longer than every leader's cannot join them, so it is cut short.
    const last = leaders[LEADERS - 1];
    const most = last?.status === "converged" ? last.steps : scene.maxSteps;
    const result = descend(course, optimizer, trial, most);
    if (improves(result, run)) leaders = [...leaders, result].sort(byMerit).slice(0, LEADERS);
  }
  // Rates are searched as shares of the limit, which moves with the momentum.
  const scale = (beta) => optimizer.limit?.(objective, beta) ?? 1;
  const momenta = settings.beta === undefined ? [undefined] : MOMENTA;
  const count = (momenta.length > 1 ? 16 : 120) / (FINE ? 1 : 4);
  const wide = linspace(rateRange(course, optimizer), count).map((power) => 10 ** power);
  const byFormula = optimizer.limit && !lasso && !course.batch;

  if (optimizer.best) attempt(optimizer.best(objective));
  attempt(opening(course, optimizer));
  for (const beta of momenta) {
    if (optimizer.limit) for (const share of SHARES) attempt({ rate: share * scale(beta), beta });
    if (!byFormula) for (const rate of wide) attempt({ rate, beta });
  }
  for (let round = 0; round < REFINEMENTS; round++) {
    const factors = (widest) =>
      linspace([-1, 1], FINE ? 5 : 3).map((k) => widest ** (k / 2 ** round));
    for (const { rate, beta } of leaders.map((leader) => leader.settings)) {
      const nearby = (factor) => Math.max(1 - factor * (1 - beta), 0);
      const betas = beta === undefined ? [beta] : factors(1.4).map(nearby);
      for (const next of betas) {
        for (const factor of factors(byFormula ? 1.15 : 1.6)) {
          attempt({ rate: (factor * rate * scale(next)) / scale(beta), beta: next });
        }
      }
    }
  }
  return leaders[0].settings;
}
