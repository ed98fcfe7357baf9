// The landscape in three dimensions, with each path laid on it.

import { ARROWS, SLATE, draw, explain, folded, ink, plotOf } from "charts";
import { depth, project } from "plane";
import { scene } from "scene";
import { clamp, column, linspace, minus, plus } from "vectors";

const TURN = Math.PI / 18;
const DISTANCE = 2.6;
const TITLE_LETTERS = 28; // a longer line would run off the plot

const plot = plotOf("surface");
const hasWebGL = document.createElement("canvas").getContext("webgl") !== null;

const thinned = (values) => values.filter((_, i) => i % 2 === 0);

// WebGL labels know tags but not entities, so a zero-width space has to hide the tags.
const axis = (title, range) => ({
  title: {
    text: folded(title, TITLE_LETTERS)
      .map((line) => line.replaceAll("<", "<\u200b"))
      .join("<br>"),
    font: { size: 11 },
  },
  range: [...range],
  tickfont: { size: 11 },
  nticks: 5,
  exponentformat: "e",
  showspikes: false,
  zeroline: false,
});

function eyeAt(around, up) {
  // The field of view is set by the height, so a narrow plot needs the eye further away.
  const distance = DISTANCE * Math.max(1, (1.2 * plot.clientHeight) / plot.clientWidth);
  const radius = distance * Math.cos(up);
  return { x: radius * Math.cos(around), y: radius * Math.sin(around), z: distance * Math.sin(up) };
}

/** Nearly along the valley, from the start's end, so that no wall hides the path. */
function openingCamera(objective, start, frame) {
  const [width, height] = frame.map(([low, high]) => high - low);
  const centre = project(objective.optimum);
  const [across, up] = minus(project(start), centre);
  const towardsStart = Math.atan2(up / height, across / width);
  const rim = (angle) =>
    depth(objective, plus(centre, [width * Math.cos(angle), height * Math.sin(angle)]));
  const angles = linspace([towardsStart - Math.PI / 2, towardsStart + Math.PI / 2], 37);
  const [lowest] = angles.sort((a, b) => rim(a) - rim(b));
  return { eye: eyeAt(lowest + 2 * TURN, 3.5 * TURN), center: { x: 0, y: 0, z: -0.25 } };
}

export function drawSurface({ objective, runs, step, start, frame, grid }) {
  if (!hasWebGL) {
    explain("surface", "The surface needs WebGL, which this browser has not got. The rest works.");
    return;
  }
  function laid(thetas, style) {
    const points = thetas.map(project);
    // Lifted a little, or the surface would hide half of the line.
    const z = points.map((point) => objective.least + depth(objective, point) + grid.highest / 200);
    return { type: "scatter3d", x: column(points, 0), y: column(points, 1), z, ...style };
  }
  const paths = runs.map(({ path, optimizer: { colour: color } }) => {
    const taken = path.slice(0, step + 1);
    const size = taken.map((_, i) => (i === taken.length - 1 ? 12 : 0));
    return laid(taken, { line: { color, width: 5 }, marker: { color, size, opacity: 1 } });
  });
  const sheet = {
    type: "surface",
    x: thinned(grid.x),
    y: thinned(grid.y),
    z: thinned(grid.z).map((row) => thinned(row).map((above) => objective.least + above)),
    colorscale: [
      [0, "#e4edf5"],
      [0.15, "#bccfe0"],
      [1, SLATE],
    ],
    opacity: 0.8,
    lighting: { ambient: 0.85, diffuse: 0.3, specular: 0 },
    contours: { z: { show: true, color: "#5f7f9c" } },
    showscale: false,
  };
  const optimum = laid([objective.optimum], { marker: { color: ink, size: 4, symbol: "diamond" } });
  const layout = {
    margin: { l: 0, r: 0, t: 0, b: 0 },
    scene: {
      xaxis: axis(scene.plane.labels[0], frame[0]),
      yaxis: axis(scene.plane.labels[1], frame[1]),
      zaxis: axis("cost", plus([objective.least, objective.least], [-0.02, 1], grid.highest)),
      aspectmode: "manual",
      aspectratio: { x: 1.1, y: 1.1, z: 0.75 },
      camera: plot.layout?.scene.camera ?? openingCamera(objective, start, frame),
      dragmode: "turntable",
      hovermode: false,
    },
  };
  draw("surface", [sheet, ...paths, optimum], layout, { scrollZoom: false });
}

plot.addEventListener("keydown", (event) => {
  if (!(event.key in ARROWS && plot.layout)) return;
  event.preventDefault();
  const { x, y, z } = plot.layout.scene.camera.eye;
  const [around, up] = plus(
    [Math.atan2(y, x), Math.atan2(z, Math.hypot(x, y))],
    ARROWS[event.key],
    TURN,
  );
  Plotly.relayout(plot, { "scene.camera.eye": eyeAt(around, clamp(up, [-1.5, 1.5])) });
});
