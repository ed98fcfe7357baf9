// The landscape in three dimensions, with each path laid on it and its shadow on the floor.

import { chooseView, eyeAt } from "camera";
import { ARROWS, SLATE, draw, explain, folded, ink, plotOf } from "charts";
import { remembered } from "memo";
import { scene } from "scene";
import { clamp, column, minus, norm, plus } from "vectors";

const TURN = Math.PI / 18;
const DISTANCE = 2.6;
const BOX = [1.3, 1.3, 0.95];
const HEADROOM = 1.7; // the walls are cut off at this many times the start's height
const BASEMENT = 0.55; // the floor lies this share of the walls' height below the optimum
const LEVELS = 6;
const TITLE_LETTERS = 16; // a longer title is folded
const LINE_LETTERS = 20; // a longer line would run into the next axis's title

const plot = plotOf("surface");
const hasWebGL = document.createElement("canvas").getContext("webgl") !== null;

// WebGL labels know tags but not entities, so a zero-width space has to hide the tags.
const axis = (title, range, more) => ({
  title: {
    text: folded(title, TITLE_LETTERS)
      .map((line) => (line.length > LINE_LETTERS ? `${line.slice(0, LINE_LETTERS - 1)}…` : line))
      .map((line) => line.replaceAll("<", "<\u200b"))
      .join("<br>"),
    font: { size: 11 },
  },
  range: [...range],
  tickfont: { size: 11 },
  nticks: 4,
  exponentformat: "e",
  showspikes: false,
  zeroline: false,
  ...more,
});

// The field of view is set by the height, so a narrow plot needs the eye further away.
const eye = (up, around) =>
  eyeAt(up, around, DISTANCE * Math.max(1, (1.45 * plot.clientHeight) / plot.clientWidth));

function lifted(objective, plane, theta) {
  const point = plane.project(theta);
  return [...point, plane.depth(objective, point)];
}

/** The heights to show, and the angles to look from, for this run. */
const stageOf = remembered(({ course: { objective }, path, status }, plane, frame, grid) => {
  // A run that is lost has no way down of its own; the straight one stands in.
  const thetas = [...(status === "diverged" ? path.slice(0, 1) : path), objective.optimum];
  const points = thetas.map((theta) => lifted(objective, plane, theta));
  const wanted = Math.max(HEADROOM * points[0][2], 1.05 * Math.max(...column(points, 2)));
  const top = Math.min(wanted || Infinity, grid.highest) || 1;
  const ranges = [...frame, [-BASEMENT * top, top]];
  const boxed = (point) =>
    ranges.map(([low, high], k) => ((point[k] - low) / (high - low) - 0.5) * BOX[k]);
  function isUnder(inBox) {
    if (inBox.some((value, k) => Math.abs(value) > BOX[k] / 2)) return false;
    const shares = inBox.map((value, k) => value / BOX[k] + 0.5);
    const [u, v, z] = ranges.map(([low, high], k) => low + shares[k] * (high - low));
    const wall = plane.depth(objective, [u, v]);
    return z < wall && wall < 2 * top;
  }
  const given = scene.view?.map((degrees) => (degrees * Math.PI) / 180);
  return { ranges, angles: given ?? chooseView(points.map(boxed), isUnder) };
});

let chosenEye;

/** The camera follows the path until the reader turns it. */
function camera(angles) {
  const now = plot.layout?.scene.camera;
  const place = ({ x, y, z }) => [x, y, z];
  if (now && norm(minus(place(now.eye), place(chosenEye))) > 1e-6) return now;
  chosenEye = eye(...angles);
  return { eye: { ...chosenEye }, center: { x: 0, y: 0, z: -0.3 } };
}

export function drawSurface({ objective, plane, runs, tuned, step, start, frame, grid }) {
  if (!hasWebGL) {
    explain("surface", "The surface needs WebGL, which this browser has not got. The rest works.");
    return;
  }
  const { ranges, angles } = stageOf(tuned, plane, frame, grid);
  const [floor, top] = ranges[2];
  // Lifted a little, or what it lies on would hide half of the line.
  function laid(thetas, style, height) {
    const points = thetas.map((theta) => lifted(objective, plane, theta));
    const z = points.map((point) => (height ?? point[2]) + top / 100);
    return { type: "scatter3d", x: column(points, 0), y: column(points, 1), z, ...style };
  }
  const paths = runs.flatMap(({ path, optimizer: { colour: color } }) => {
    const taken = path.slice(0, step + 1);
    const size = taken.map((_, i) => (i === taken.length - 1 ? 10 : 0));
    return [
      laid(taken, { line: { color, width: 5 }, marker: { color, size, opacity: 1 } }),
      laid(taken, { mode: "lines", line: { color, width: 2 }, opacity: 0.55 }, floor),
    ];
  });
  const spacing = { start: top / 100, end: top, size: top / LEVELS };
  const sheet = {
    type: "surface",
    ...{ x: grid.x, y: grid.y, z: grid.z, cmin: 0, cmax: top },
    colorscale: [
      [0, "#eef4f9"],
      [1, SLATE],
    ],
    opacity: 0.6,
    lighting: { ambient: 0.9, diffuse: 0.2, specular: 0 },
    contours: { z: { show: true, color: "#8ba3b9", project: { z: true }, ...spacing } },
    showscale: false,
  };
  const marker = { color: ink, size: 4 };
  const marks = [
    laid([start], { marker, mode: "markers+text", text: ["start"], textposition: "top center" }),
    laid([objective.optimum], { marker: { ...marker, symbol: "diamond" } }),
  ];
  const tick = Number((0.45 * top).toPrecision(1));
  const layout = {
    margin: { l: 0, r: 0, t: 0, b: 0 },
    scene: {
      xaxis: axis(plane.shortLabels[0], frame[0]),
      yaxis: axis(plane.shortLabels[1], frame[1]),
      zaxis: axis(scene.motion ? "excess cost in this slice" : "excess cost", ranges[2], {
        tickvals: [0, tick, 2 * tick],
        showbackground: true,
        backgroundcolor: "#f4f1ea",
        showgrid: false,
      }),
      aspectmode: "manual",
      aspectratio: { x: BOX[0], y: BOX[1], z: BOX[2] },
      camera: camera(angles),
      dragmode: "turntable",
      hovermode: false,
    },
  };
  draw("surface", [sheet, ...paths, ...marks], layout, { scrollZoom: false });
}

plot.addEventListener("keydown", (event) => {
  if (!(event.key in ARROWS && plot.layout)) return;
  event.preventDefault();
  const { x, y, z } = plot.layout.scene.camera.eye;
  const angles = [Math.atan2(y, x), Math.atan2(z, Math.hypot(x, y))];
  const [around, up] = plus(angles, ARROWS[event.key], TURN);
  Plotly.relayout(plot, { "scene.camera.eye": eye(clamp(up, [-1.5, 1.5]), around) });
});
