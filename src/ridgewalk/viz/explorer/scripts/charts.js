// What the views share.

import { scene } from "scene";
import { clamp, plus } from "vectors";

export const { ink, grey } = scene.colours;
export const SLATE = "#8aa6bf";
export const ABOVE = "cost above the least"; // the one height that every plot shows
export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowDown: [0, -1],
  ArrowUp: [0, 1],
};

const CONFIG = { displayModeBar: false, typesetMath: false };

export const plotOf = (view) => document.querySelector(`#${view} .plot`);

export function caption(view, text) {
  document.querySelector(`#${view} figcaption span`).textContent = text;
}

/** A sentence in place of a plot. */
export function explain(view, text) {
  const message = Object.assign(document.createElement("p"), { textContent: text });
  message.className = "message";
  plotOf(view).replaceChildren(message);
}

/** A title that Plotly shows as it is. Names go nowhere else: hover text also expands %{...}. */
const literal = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** On two lines if it has over `most` characters, broken at the space nearest its middle. */
export function folded(text, most) {
  const offCentre = (at) => Math.abs(at - text.length / 2);
  const spaces = [...text.matchAll(/ /g)].map((space) => space.index);
  const [at] = spaces.sort((a, b) => offCentre(a) - offCentre(b));
  return text.length > most && at ? [text.slice(0, at), text.slice(at + 1)] : [text];
}

/** `title` is a string, or an array of its lines. */
export const axis = (title, more, size = [title].flat().length > 1 ? 12 : 14) => ({
  title: { text: [title].flat().map(literal).join("<br>"), standoff: 6, font: { size } },
  exponentformat: "e",
  gridcolor: "#edf0f3",
  zeroline: false,
  fixedrange: true,
  ...more,
});

export const line = (x, y, color, more) => ({
  x,
  y,
  mode: "lines",
  line: { color, width: 2, ...more },
});

export const dots = (x, y, marker) => ({ x, y, mode: "markers", marker });

export const head = (color) => ({ color, size: 12, line: { color: "white", width: 1.5 } });

/** Markers that are far off the plot are brought nearer: SVG cannot place one beyond 1e38. */
function placeable(trace, { xaxis, yaxis }) {
  if (trace.mode !== "markers" || yaxis.type === "log") return trace;
  const near = (values, { range }) =>
    values.map((value) => clamp(value, plus(range, [-100, 100], range[1] - range[0])));
  return { ...trace, x: near(trace.x, xaxis), y: near(trace.y, yaxis) };
}

export function draw(view, traces, layout, config) {
  const plot = plotOf(view);
  const base = {
    width: plot.clientWidth,
    height: plot.clientHeight,
    margin: { l: 74, r: 14, t: 10, b: 44 },
    font: { family: "system-ui, sans-serif", size: 13, color: ink },
    showlegend: false,
  };
  const placed = traces.map((trace) => placeable(trace, layout));
  Plotly.react(plot, placed, { ...base, ...layout }, { ...CONFIG, ...config });
}

/**
 * Follow clicks and drags that begin on a plot with fixed margins. A place is a pair of shares,
 * across and up. `grab(place, pixels)` gives the function to call with each later place, or null.
 */
export function watchPointer(view, margin, grab) {
  const plot = plotOf(view);
  const pixels = () =>
    [plot.clientWidth - margin.l - margin.r, plot.clientHeight - margin.t - margin.b];
  function place({ clientX, clientY }) {
    const [box, [width, height]] = [plot.getBoundingClientRect(), pixels()];
    return [(clientX - box.left - margin.l) / width, 1 - (clientY - box.top - margin.t) / height];
  }
  const inside = (event) => place(event).every((share) => share >= 0 && share <= 1);
  let follow = null;
  function move(event) {
    if (inside(event)) follow?.(place(event), event.type);
  }
  // A press alone moves nothing: on a phone, that is also how scrolling begins.
  plot.addEventListener("pointerdown", (event) => {
    const primary = event.button === 0 && !event.ctrlKey && inside(event);
    follow = primary ? grab(place(event), pixels()) : null;
  });
  plot.addEventListener("pointermove", move);
  plot.addEventListener("pointerup", move);
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (follow = null));
  return { isHeld: () => follow !== null };
}
