// What the reader has chosen, and the view of the race that follows from it.

import { dataWith } from "data";
import { descend } from "descent";
import { remembered } from "memo";
import { Objective } from "objective";
import { optimizers } from "optimizers";
import { Plane, costGrid, frameAround, isLine } from "plane";
import { scene } from "scene";
import { opening } from "tuning";

export const PANELS = [...(isLine ? [] : ["surface"]), "coefficients", "map", "python"];

export const OPENING = {
  alpha: scene.alpha,
  start: scene.start,
  racing: ["gd", "momentum"],
  tuned: "momentum",
  settings: {}, // by optimiser; one with none follows the curvature
  batch: null, // every row
  moves: {}, // the [x, y] of dragged points, by row
  pair: scene.pair, // null for the plane of most motion
  panel: PANELS[0],
  withData: false, // whether the Python holds the points, which it must once one is dragged
  step: Infinity, // the end, however long the race is
  playing: false,
  zoom: 1,
  anchor: scene.start, // the frame holds this, and not the start, so as to keep still in a drag
};

const within = (low, high) => (value) => value >= low && value <= high;
const HUGE = 1e100; // its square is still a number

/** What may be typed into a field or into the address. */
export const VALID = {
  coordinate: within(-HUGE, HUGE),
  rate: within(1 / HUGE, HUGE),
  beta: (value) => value >= 0 && value < 1,
  alpha: within(0, HUGE),
  batch: (value) => Number.isInteger(value) && value >= 1,
  zoom: within(1 / 1024, 1024),
};

const dataOf = remembered(dataWith);
const objectiveOf = remembered((data, alpha) => new Objective(data, alpha));
const courseOf = remembered((objective, start, batch) => ({ objective, start, batch }));
const planeOf = remembered((pair) => new Plane(pair));
const ridgePathOf = remembered((data) =>
  scene.data.stops.map(({ alpha }) => new Objective(data, alpha).optimum),
);

const runners = Object.values(optimizers).map((optimizer) => ({
  name: optimizer.name,
  run: remembered((course, settings = opening(course, optimizer)) =>
    descend(course, optimizer, settings),
  ),
}));

function race({ moves, alpha, start, batch, racing, settings }) {
  const course = courseOf(objectiveOf(dataOf(moves), alpha), start, batch);
  const racers = runners.filter(({ name }) => racing.includes(name));
  return racers.map(({ name, run }) => run(course, settings[name]));
}

/** Those that converged in the fewest steps, if there was anyone to beat. */
function winnersOf(runs) {
  const finished = runs.filter(({ status }) => status === "converged");
  const fewest = Math.min(...finished.map(({ steps }) => steps));
  const winners = finished.filter(({ steps }) => steps === fewest);
  return winners.length < runs.length ? winners : [];
}

const landmarks = race(OPENING).flatMap(({ path }) => path);

const landscapeOf = remembered((objective, plane, anchor, aspect, zoom) => {
  const points = [...landmarks, anchor].map((theta) => plane.project(theta));
  const frame = frameAround(points, plane.project(objective.optimum), aspect, zoom);
  return { frame, grid: costGrid(objective, plane, frame) };
});

export function viewOf(state, aspect) {
  const [runs, plane] = [race(state), planeOf(state.pair)];
  const { objective } = runs[0].course;
  const steps = Math.max(...runs.map((run) => run.steps));
  return {
    ...state,
    ...landscapeOf(objective, plane, state.anchor, aspect, state.zoom),
    objective,
    plane,
    runs,
    tuned: runs.find(({ optimizer }) => optimizer.name === state.tuned),
    winners: winnersOf(runs),
    ridgePath: ridgePathOf(objective.data),
    steps,
    step: Math.min(state.step, steps),
  };
}

/** The changes that tune this optimiser, with these settings if any are given. */
export const tuning = (view, name, settings) => ({
  tuned: name,
  racing: [...new Set([...view.racing, name])],
  settings: settings ? { ...view.settings, [name]: settings } : view.settings,
});
