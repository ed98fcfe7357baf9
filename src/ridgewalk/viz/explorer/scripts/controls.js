// The settings panel: its controls change the state, and show it.

import { number } from "format";
import { optimizers } from "optimizers";
import { OPENING } from "state";
import { best, rateRange } from "tuning";
import { outcome, verdict } from "verdict";

export const control = (id) => document.getElementById(id);

/** Set a slider, and its value in words for the eye and for a screen reader. */
export function showSlider(id, position, text) {
  Object.assign(control(id), { value: position ?? 0, disabled: position === undefined });
  control(id).ariaValueText = control(`${id}-value`).textContent = text;
}

const racers = Object.values(optimizers).map(({ name, label, colour }) => {
  const row = control("racers").querySelector("template").content.firstChild.cloneNode(true);
  const [box, title, result] = row.children;
  [box.value, title.textContent] = [name, label];
  row.style.setProperty("--colour", colour);
  control("racers").append(row);
  control("tuned").add(new Option(label, name));
  return { name, box, result };
});

export function watchControls(current, change) {
  function tune(values) {
    const { settings, tuned } = current();
    change({ settings: { ...settings, [tuned.optimizer.name]: { ...tuned.settings, ...values } } });
  }
  const zoom = (factor) => change({ zoom: current().zoom * factor });
  const slide = (id, act) => (control(id).oninput = () => act(control(id).valueAsNumber));

  slide("rate", (power) => tune({ rate: 10 ** power }));
  slide("momentum", (beta) => tune({ beta }));
  slide("alpha", (stop) => change({ stop, anchor: current().start }));
  control("best").onclick = () => tune(best(current().objective, current().tuned));
  control("reset").onclick = () => change(OPENING);
  control("zoom-in").onclick = () => zoom(2);
  control("zoom-out").onclick = () => zoom(1 / 2);
  control("tuned").onchange = ({ target: { value: tuned } }) =>
    change({ tuned, racing: [...new Set([...current().racing, tuned])] });
  control("racers").onchange = () => {
    const racing = racers.filter(({ box }) => box.checked).map(({ name }) => name);
    const { name } = current().tuned.optimizer;
    // The last racer cannot be taken out: its box is ticked again.
    change(racing.length ? { racing, tuned: racing.includes(name) ? name : racing[0] } : {});
  };
}

export function showControls({ objective, stop, runs, tuned, zoom }) {
  const { rate, beta } = tuned.settings;
  control("tuned").value = tuned.optimizer.name;
  showRate(tuned);
  showSlider("momentum", beta, beta === undefined ? "none" : number(beta, beta > 0.99 ? 6 : 3));
  showSlider("alpha", stop, number(objective.alpha));
  control("best").disabled = rate === undefined;
  control("zoom-in").disabled = zoom >= 1024;
  control("zoom-out").disabled = zoom <= 1 / 1024;
  control("condition").textContent = `Condition number ${number(objective.condition)}`;
  for (const { name, box, result } of racers) {
    const run = runs.find(({ optimizer }) => optimizer.name === name);
    box.checked = run !== undefined;
    result.textContent = run ? outcome(run) : "";
  }
  showVerdicts(objective, [...new Set([tuned, ...runs])]);
}

function showVerdicts(objective, runs) {
  const paragraphs = runs.map((run) =>
    Object.assign(document.createElement("p"), {
      textContent: verdict(objective, run),
      className: run.status,
    }),
  );
  // Setting the same words again would make a screen reader repeat them at every step.
  if (paragraphs.map((each) => each.textContent).join("") !== control("verdict").textContent) {
    control("verdict").replaceChildren(...paragraphs);
  }
}

function showRate({ optimizer, settings: { rate }, limit }) {
  const [low, high] = rateRange(optimizer);
  const slider = Object.assign(control("rate"), { min: low.toFixed(2), max: high.toFixed(2) });
  showSlider("rate", rate && Math.log10(rate), rate ? number(rate) : "by line search");
  slider.style.setProperty("--limit", limit ? (Math.log10(limit) - low) / (high - low) : "");
  const otherwise = rate ? "Its steps are about as long as its rate." : "It finds its own step.";
  control("limit").textContent = limit ? `Stable up to ${number(limit, 4)}` : otherwise;
}
