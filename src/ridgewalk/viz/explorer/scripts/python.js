// The tuned run as Python, and the buttons that copy it and the page's address.

import { fragmentOf, hasAddress } from "address";
import { control } from "fields";
import { exact } from "format";
import { scene } from "scene";

const ROUNDING = "# Rounding decides any steps beyond one for each coefficient.";

const list = (values) => `[${values.map(exact).join(", ")}]`;

/** The lines that make `problem` from the page's rows, or else a reminder of what it is. */
function posed({ x, y }, withData) {
  const weights = `sample_weight=${withData ? list(scene.sample.weights) : "weights"}`;
  const options = ["y", ...scene.arguments, ...(scene.form.weighted ? [weights] : [])].join(", ");
  if (!withData) return [`# problem = ${scene.source ?? `rw.Problem(X, ${options})`}`];
  const rows = x ? list(x) : `[${scene.sample.X.map(list).join(", ")}]`;
  return [`X = ${rows}`, `y = ${list(y)}`, `problem = rw.Problem(X, ${options})`];
}

const isDragged = ({ moves }) => Object.keys(moves).length > 0;

export function pythonOf(view) {
  const { objective } = view;
  const { optimizer, settings, course, batch } = view.tuned;
  const given = [
    `problem.with_penalty(alpha=${exact(objective.alpha)})`,
    `rw.${optimizer.python(settings)}`,
    `start=${list(course.start)}`,
    `max_steps=${scene.maxSteps}`,
    ...(batch ? [`batch_size=${batch}`, `seed=${scene.seed}`] : []),
  ];
  return [
    "import ridgewalk as rw",
    "",
    ...posed(objective.data, view.withData || isDragged(view)),
    "trace = rw.descend(",
    ...given.map((argument) => `    ${argument},`),
    ")",
    ...(optimizer.searches ? [ROUNDING] : []),
    "",
  ].join("\n");
}

/** A frame or a plain http page may be denied the clipboard; the code is then left selected. */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    control("copied").textContent = "Copied.";
  } catch {
    control("code").textContent = text;
    getSelection().selectAllChildren(control("code"));
    control("copied").textContent = document.execCommand("copy") ? "Copied." : "Press Ctrl+C.";
  }
}

export function watchCopying(current, change, chosen) {
  control("with-data").onchange = ({ target }) => change({ withData: target.checked });
  control("copy").onclick = () => copy(pythonOf(current()));
  control("link").onclick = () => copy(new URL(fragmentOf(chosen()), location.href).href);
  control("link").hidden = !hasAddress;
}

export function showPython(view) {
  const [code, dragged] = [pythonOf(view), isDragged(view)];
  Object.assign(control("with-data"), { checked: view.withData || dragged, disabled: dragged });
  if (code === control("code").textContent) return;
  control("code").textContent = code;
  control("copied").textContent = "";
}
