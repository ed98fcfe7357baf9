// The table of coefficients, where the start is typed, and the choice of the landscape's axes.

import { inDataUnits } from "data";
import { at } from "descent";
import { control, element, showField, watchField } from "fields";
import { number } from "format";
import { scene } from "scene";
import { VALID } from "state";

const { names, form } = scene;
const DIGITS = 5;

function addRow(name, first = "") {
  const cells = [first, "", ""].map((content) => element("td", {}, content));
  control("theta").append(element("tr", {}, element("th", { scope: "row" }, name), ...cells));
  return cells;
}

const fields = names.map((name) =>
  element("input", { ariaLabel: `Start of ${name}`, className: "typed" }),
);
const rows = names.map((name, j) => addRow(name, fields[j]));
const costs = addRow("cost");
const choosers = scene.motion ? [control("across"), control("up")] : [];

export function watchCoefficients(current, change) {
  fields.forEach((field, j) =>
    watchField(field, VALID.coordinate, "a number", (value) => {
      const start = current().start.with(j, value);
      change({ start, anchor: start });
    }),
  );
  choosers.forEach((chooser, k) => {
    chooser.append(...names.map((name, j) => new Option(name, j)));
    chooser.append(new Option("most motion", "motion"));
    chooser.onchange = () => {
      const [j, old] = [Number(chooser.value), current().pair ?? scene.pair];
      // Choosing the other axis's coefficient swaps the two.
      const pair = old.includes(j) && old[k] !== j ? old.toReversed() : old.with(k, j);
      change({ pair: chooser.value === "motion" ? null : pair, anchor: current().start });
    };
  });
}

/** The optimum as an equation. */
function equation({ data, optimum }) {
  const { intercept, coef } = inDataUnits(data, optimum);
  const terms = coef.map((value, j) => {
    const name = names[form.descendsIntercept ? j + 1 : j];
    return `${value < 0 ? "−" : "+"} ${number(Math.abs(value), DIGITS)} ${name}`;
  });
  return `${scene.target} = ${number(intercept, DIGITS)} ${terms.join(" ")}`;
}

export function showCoefficients({ objective, tuned, start, step, pair }) {
  const thetas = [start, at(tuned, step), objective.optimum];
  rows.forEach((cells, j) => {
    showField(fields[j], start[j]);
    for (const k of [1, 2]) cells[k].textContent = number(thetas[k][j], DIGITS);
  });
  costs.forEach((cell, k) => (cell.textContent = number(objective.cost(thetas[k]), DIGITS)));
  control("now").textContent = `${tuned.optimizer.label}, step ${Math.min(step, tuned.steps)}`;
  control("equation").textContent = equation(objective);
  choosers.forEach((chooser, k) => (chooser.value = pair ? pair[k] : "motion"));
  if (scene.motion) {
    control("slice").textContent = pair ? "others at ★" : "of the paths";
  }
}
