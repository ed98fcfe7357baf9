// What the reader has chosen, and the view of the race that follows from it.

import { objectives } from "objective";
import { descend } from "descent";
import { optimizers } from "optimizers";
import { frameAround, project, costGrid } from "plane";
import { scene } from "scene";
import { opening } from "tuning";

export const OPENING = {
  stop: scene.stop, // of the alpha slider
  start: scene.start,
  racing: ["gd", "momentum"],
  tuned: "momentum",
  settings: {}, // by optimiser; one with none follows the curvature
  step: Infinity, // the end, however long the race is
  playing: false,
  zoom: 1,
  anchor: scene.start, // the frame holds this, and not the start, so as to keep still in a drag
};

/** A function that remembers its last result, so that a step of playback costs no descent. */
function remembered(compute) {
  let key, result;
  return (...inputs) => {
    const next = JSON.stringify(inputs);
    if (next !== key) [key, result] = [next, compute(...inputs)];
    return result;
  };
}

const runners = Object.values(optimizers).map((optimizer) => ({
  name: optimizer.name,
  run: remembered((stop, start, settings = opening(objectives[stop], optimizer, start)) =>
    descend(objectives[stop], optimizer, settings, start),
  ),
}));

function race({ stop, start, racing, settings }) {
  const racers = runners.filter(({ name }) => racing.includes(name));
  return racers.map(({ name, run }) => run(stop, start, settings[name]));
}

const landmarks = race(OPENING).flatMap(({ path }) => path.map(project));
const gridOver = remembered((stop, frame) => costGrid(objectives[stop], frame));

export function viewOf(state, aspect) {
  const [objective, runs] = [objectives[state.stop], race(state)];
  const steps = Math.max(...runs.map((run) => run.steps));
  const points = [...landmarks, project(state.anchor)];
  const frame = frameAround(points, project(objective.optimum), aspect, state.zoom);
  return {
    ...state,
    objective,
    runs,
    tuned: runs.find(({ optimizer }) => optimizer.name === state.tuned),
    steps,
    step: Math.min(state.step, steps),
    frame,
    grid: gridOver(state.stop, frame),
  };
}
