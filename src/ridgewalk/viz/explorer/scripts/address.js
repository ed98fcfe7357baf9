// The state in the address's fragment, such as #alpha=2&start=1,0&momentum=0.5,0.8.
// It holds what differs from the opening state. A part that makes no sense is passed over.

import { holdsAll } from "data";
import { exact } from "format";
import { optimizers } from "optimizers";
import { scene } from "scene";
import { OPENING, PANELS, VALID } from "state";

/** In a notebook the page is a frame, with no address of its own. */
export const hasAddress = ["file:", "http:", "https:"].includes(location.protocol);

const size = scene.start.length;
const list = (values) => values.map(exact).join(",");
const numbers = (text) => text.split(",").map((part) => (part.trim() ? Number(part) : NaN));
const isIndex = (value, count) => Number.isInteger(value) && value >= 0 && value < count;
const isOptimizer = (name) => Object.hasOwn(optimizers, name);
const checked = (value, valid) => (valid(value) ? value : undefined);

const scalar = (valid) => ({
  write: String,
  read: (text) => (text ? checked(Number(text), valid) : undefined),
});
const vector = {
  write: list,
  read: (text) =>
    checked(numbers(text), (all) => all.length === size && all.every(VALID.coordinate)),
};

function readPair(text) {
  if (text === "motion" && scene.motion) return null;
  const valid = (pair) =>
    pair.length === 2 && pair[0] !== pair[1] && pair.every((j) => isIndex(j, size));
  return checked(numbers(text), valid);
}

function readMoves(text) {
  const valid = ([row, ...point]) =>
    isIndex(row, scene.draggable ? scene.sample.of : 0) &&
    point.length === 2 &&
    point.every((value) => Math.abs(value) ** size < 1e100);
  const moves = text.split(";").map(numbers).filter(valid);
  return Object.fromEntries(moves.map(([row, ...point]) => [row, point]));
}

// How each part of the state is written and read. Reading gives undefined for nonsense.
const PARTS = {
  alpha: { ...scalar(VALID.alpha), write: exact },
  start: vector,
  anchor: vector,
  racing: {
    write: String,
    read: (text) => checked(text.split(","), (all) => all.every(isOptimizer)),
  },
  tuned: { write: String, read: (text) => checked(text, isOptimizer) },
  batch: scalar((value) => holdsAll && VALID.batch(value) && value < scene.sample.of),
  moves: {
    write: (moves) =>
      Object.entries(moves)
        .map(([row, point]) => `${row},${list(point)}`)
        .join(";"),
    read: readMoves,
  },
  pair: { write: (pair) => String(pair ?? "motion"), read: readPair },
  panel: { write: String, read: (text) => checked(text, (name) => PANELS.includes(name)) },
  step: scalar((value) => isIndex(value, Infinity)),
  zoom: scalar(VALID.zoom),
};

export function fragmentOf(state) {
  const parts = Object.entries(PARTS)
    .filter(([name, { write }]) => write(state[name]) !== write(OPENING[name]))
    .map(([name, { write }]) => `${name}=${write(state[name])}`);
  for (const [name, { rate, beta }] of Object.entries(state.settings)) {
    parts.push(`${name}=${list(beta === undefined ? [rate] : [rate, beta])}`);
  }
  return `#${parts.join("&")}`;
}

export function readAddress() {
  const state = { ...OPENING, settings: {} };
  for (const [name, text] of new URLSearchParams(location.hash.slice(1))) {
    if (Object.hasOwn(PARTS, name)) {
      const value = PARTS[name].read(text);
      if (value !== undefined) state[name] = value;
    } else if (isOptimizer(name) && !optimizers[name].searches) {
      const [rate, beta] = numbers(text);
      const fits = optimizers[name].hasMomentum ? VALID.beta(beta) : beta === undefined;
      if (VALID.rate(rate) && fits) state.settings[name] = { rate, beta };
    }
  }
  if (!state.racing.includes(state.tuned)) state.tuned = state.racing[0];
  return state;
}

let pending;

/** Once changes pause: browsers refuse an address that is rewritten at every frame. */
export function writeAddress(state) {
  clearTimeout(pending);
  if (!hasAddress || fragmentOf(state) === (location.hash || "#")) return;
  pending = setTimeout(() => history.replaceState(null, "", fragmentOf(state)), 100);
}
