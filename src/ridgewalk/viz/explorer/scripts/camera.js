// Where to look from, so that a path runs down the screen and no wall hides it.
//
// Points are in the scene's box: [x, y, z] with the middle at zero. Angles are in radians.

import { dot, linspace, minus, plus, scaled } from "vectors";

const ELEVATIONS = [14, 20, 28].map((degrees) => (degrees * Math.PI) / 180);
const AZIMUTHS = linspace([0, 2 * Math.PI], 37).slice(1);
const SIGHT = linspace([0.06, 1.2], 14); // distances along a line of sight

const towardsEye = (up, around) => [
  Math.cos(up) * Math.cos(around),
  Math.cos(up) * Math.sin(around),
  Math.sin(up),
];

/** [elevation, azimuth]. `isUnder(point)` says whether a point lies under the drawn surface. */
export function chooseView(path, isUnder) {
  // The first steps are the long ones, so later ones are taken ever more sparsely.
  const steps = new Set(linspace([0, 1], 24).map((share) => Math.round(path.length ** share) - 1));
  const points = [...steps].map((step) => path[step]);
  const way = minus(points[0], points.at(-1));

  function merit([up, around]) {
    const screenUp = towardsEye(up + Math.PI / 2, around);
    const screenRight = [-Math.sin(around), Math.cos(around), 0];
    const heights = points.map((point) => dot(point, screenUp));
    const belowTheEnd = heights.at(-1) - Math.min(...heights);
    const eye = towardsEye(up, around);
    const hidden = points.filter((point) => SIGHT.some((far) => isUnder(plus(point, eye, far))));
    const shape = dot(way, screenUp) + 0.6 * Math.abs(dot(way, screenRight)) - 2 * belowTheEnd;
    // A high eye sees everything, but sees no heights.
    return shape / (Math.hypot(...way) || 1) - hidden.length / points.length - 0.4 * up;
  }
  const views = ELEVATIONS.flatMap((up) => AZIMUTHS.map((around) => [up, around]));
  const merits = views.map(merit);
  return views[merits.indexOf(Math.max(...merits))] ?? views[0];
}

export function eyeAt(up, around, distance) {
  const [x, y, z] = scaled(towardsEye(up, around), distance);
  return { x, y, z };
}
