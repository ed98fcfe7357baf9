// The settings panel: its controls change the state, and show it.

import { holdsAll } from "data";
import { control, element, showField, showSlider, watchField } from "fields";
import { exact, number, rounded } from "format";
import { remembered } from "memo";
import { optimizers } from "optimizers";
import { scene } from "scene";
import { OPENING, PANELS, VALID, tuning } from "state";
import { advice, best, rateRange } from "tuning";
import { outcome, suggestion, verdict } from "verdict";

const alphas = scene.data.stops.map(({ alpha }) => alpha);
const adviceFor = remembered(advice);

const racers = Object.values(optimizers).map(({ name, label, colour }) => {
  const row = control("racers").querySelector("template").content.firstChild.cloneNode(true);
  const [box, title, result] = row.children;
  [box.value, title.textContent] = [name, label];
  row.style.setProperty("--colour", colour);
  control("racers").append(row);
  control("tuned").add(new Option(label, name));
  return { name, row, box, result };
});

export function watchControls(current, change) {
  function tune(values) {
    const { optimizer, settings } = current().tuned;
    change(tuning(current(), optimizer.name, { ...settings, ...values }));
  }
  const penalize = (alpha) => change({ alpha, anchor: current().start });
  const zoom = (factor) => change({ zoom: current().zoom * factor });
  const slide = (id, act) => (control(id).oninput = () => act(control(id).valueAsNumber));
  const type = (id, ...rest) => watchField(control(`${id}-value`), ...rest);

  slide("rate", (power) => tune({ rate: rounded(10 ** power) }));
  slide("momentum", (beta) => tune({ beta }));
  slide("alpha", (stop) => penalize(alphas[stop]));
  type("rate", VALID.rate, "a number above 0", (rate) => tune({ rate }));
  type("momentum", VALID.beta, "a number from 0 to below 1", (beta) => tune({ beta }));
  type("alpha", VALID.alpha, "a number, 0 or more", penalize);
  if (holdsAll) {
    type("batch", VALID.batch, "a whole number of rows", (size) =>
      change({ batch: size < scene.sample.of ? size : null }),
    );
  }
  control("best").onclick = () => tune(best(current().tuned));
  control("try").onclick = () => tune(adviceFor(current().tuned)?.settings);
  control("reset").onclick = () => change(OPENING);
  control("zoom-in").onclick = () => zoom(2);
  control("zoom-out").onclick = () => zoom(1 / 2);
  control("tuned").onchange = ({ target }) => change(tuning(current(), target.value));
  control("racers").onchange = () => {
    const racing = racers.filter(({ box }) => box.checked).map(({ name }) => name);
    const { name } = current().tuned.optimizer;
    // The last racer cannot be taken out: its box is ticked again.
    change(racing.length ? { racing, tuned: racing.includes(name) ? name : racing[0] } : {});
  };
  for (const panel of PANELS) control(`show-${panel}`).onclick = () => change({ panel });
}

export function showControls({ objective, alpha, batch, runs, tuned, winners, zoom, panel }) {
  const { rate, beta } = tuned.settings;
  control("tuned").value = tuned.optimizer.name;
  showRate(tuned);
  showSlider("momentum", beta, beta === undefined ? "none" : exact(beta));
  showField(control("momentum-value"), beta, "none");
  const stop = alphas.findLastIndex((each) => each <= alpha);
  showSlider("alpha", stop, exact(alpha));
  showField(control("alpha-value"), alpha);
  if (holdsAll) showField(control("batch-value"), batch ?? scene.sample.of);
  if (batch) control("batches").open = true;
  control("best").disabled = rate === undefined;
  control("zoom-in").disabled = !VALID.zoom(zoom * 2);
  control("zoom-out").disabled = !VALID.zoom(zoom / 2);
  const dependent = objective.directions.length < objective.optimum.length;
  control("condition").textContent = dependent
    ? `Condition number ${number(objective.condition)}, without the unseen directions`
    : `Hessian's condition number ${number(objective.condition)}`;
  for (const { name, row, box, result } of racers) {
    const run = runs.find(({ optimizer }) => optimizer.name === name);
    const won = row.classList.toggle("winner", winners.includes(run));
    box.checked = run !== undefined;
    result.replaceChildren(run ? outcome(run) : "");
    if (won) result.prepend(element("b", { title: "The fewest steps" }, "1st"));
  }
  for (const name of PANELS) {
    control(`show-${name}`).ariaPressed = name === panel;
    control(name).hidden = name !== panel;
  }
}

/** Once for each run: the same words again would make a screen reader repeat them. */
const announce = remembered((run) => {
  const trial = adviceFor(run);
  control("verdict").className = run.status;
  control("findings").textContent = verdict(run);
  control("advice").textContent = trial ? suggestion(run, trial) : "";
  control("try").hidden = !trial;
});

export const showVerdict = ({ tuned }) => announce(tuned);

function showRate({ course, optimizer, settings: { rate }, limit, batch }) {
  const [low, high] = rateRange(course, optimizer);
  const slider = Object.assign(control("rate"), { min: low.toFixed(2), max: high.toFixed(2) });
  showSlider("rate", rate && Math.log10(rate), rate ? exact(rate) : "by line search");
  showField(control("rate-value"), rate, "searched");
  slider.style.setProperty("--limit", limit ? (Math.log10(limit) - low) / (high - low) : "");
  const stable = () => `Stable up to ${number(limit, 4)}${batch ? " with every row" : ""}`;
  const otherwise = rate ? "It scales each coefficient's step." : "It finds its own step.";
  control("limit").textContent = limit ? stable() : otherwise;
}
