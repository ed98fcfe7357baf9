// Least squares on the page, for what Python could not foresee: a typed alpha or a dragged point.
//
// A system is an array of rows [a₁ … aₚ, b], and stands for the cost ½ Σ (a·θ − b)².

import {
  column,
  combine,
  dot,
  minus,
  norm,
  plus,
  scaled,
  softThreshold,
  times,
  unit,
  zeros,
} from "vectors";

const RANK_TOLERANCE = 1e-14;
const SWEEPS = 40;
const LASSO_ROUNDS = 50;

function rotate(a, b, cosine, sine) {
  for (let j = 0; j < a.length; j++) {
    const first = a[j];
    a[j] = cosine * first + sine * b[j];
    b[j] = cosine * b[j] - sine * first;
  }
}

/** QR by Givens rotations: p + 1 triangular rows with the same cost. The last is the residual. */
export function triangular(system) {
  const triangle = system[0].map(() => zeros(system[0]));
  for (const row of system.map((each) => [...each])) {
    triangle.forEach((pivot, j) => {
      const length = Math.hypot(pivot[j], row[j]);
      if (length > 0) rotate(pivot, row, pivot[j] / length, row[j] / length);
      row[j] = 0;
    });
  }
  return triangle;
}

/** The SVD by Jacobi rotations: each singular value s, largest first, its direction v, and uᵀb. */
function singular(system) {
  const size = system[0].length - 1;
  const rows = system.length > size ? triangular(system).slice(0, size) : structuredClone(system);
  function inner(a, b) {
    let sum = 0;
    for (let j = 0; j < size; j++) sum += a[j] * b[j];
    return sum;
  }
  function orthogonalize(a, b) {
    const [aa, bb, ab] = [inner(a, a), inner(b, b), inner(a, b)];
    if (Math.abs(ab) <= 1e-15 * Math.sqrt(aa) * Math.sqrt(bb)) return false;
    const angle = Math.atan((2 * ab) / (aa - bb)) / 2;
    rotate(a, b, Math.cos(angle), Math.sin(angle));
    return true;
  }
  for (let sweep = 0, turned = true; turned && sweep < SWEEPS; sweep++) {
    turned = false;
    for (let i = 0; i < rows.length; i++) {
      for (let k = 0; k < i; k++) turned = orthogonalize(rows[k], rows[i]) || turned;
    }
  }
  const parts = rows.map((row) => {
    const s = norm(row.slice(0, size));
    return { s, v: scaled(row.slice(0, size), 1 / s), b: row[size] };
  });
  parts.sort((a, b) => b.s - a.s);
  return parts.filter(({ s }) => s > RANK_TOLERANCE * parts[0].s);
}

/** With the ridge penalty as further rows. */
const stacked = (system, ridge) => [
  ...system,
  ...ridge.map((weight, j) => scaled(unit(system[0], j), Math.sqrt(weight))),
];

/** The Hessian's eigenvalues and directions, as in `Curvature`, and the pull along each. */
export function spectrum(system, ridge) {
  const even = ridge.every((weight) => weight === ridge[0]); // then it turns no direction
  return singular(even ? system : stacked(system, ridge)).map(({ s, v, b }) => ({
    value: s * s + (even ? ridge[0] : 0),
    direction: v,
    pull: s * b,
  }));
}

/** The θ of least norm that minimises the quadratic plus slope·θ. */
export function minimum(parts, slope) {
  const lengths = parts.map((part) => (part.pull - dot(part.direction, slope)) / part.value);
  return combine(zeros(slope), column(parts, "direction"), lengths);
}

/** Straight towards the minimum for θ's signs, dropping each coefficient that reaches zero. */
function withinSigns(rows, l1, theta) {
  const signs = theta.map(Math.sign);
  const active = rows.map((row) => row.map((value, j) => (signs[j] === 0 ? 0 : value)));
  const exact = minimum(spectrum(active, zeros(l1)), times(l1, signs));
  const crosses = (j) => l1[j] * signs[j] * exact[j] < 0;
  const shares = theta.map((value, j) => (crosses(j) ? value / (value - exact[j]) : Infinity));
  const first = Math.min(...shares);
  if (first === Infinity) return exact;
  const reached = plus(theta, minus(exact, theta), first).with(shares.indexOf(first), 0);
  return withinSigns(rows, l1, reached);
}

/** Coordinate descent lets coefficients in, and those that are in are then solved for exactly. */
export function lassoMinimum(system, ridge, l1) {
  const rows = stacked(system, ridge);
  const columns = l1.map((_, j) => column(rows, j));
  const residualOf = (theta) => combine(column(rows, l1.length), columns, scaled(theta, -1));
  const cost = (theta) => norm(residualOf(theta)) ** 2 / 2 + dot(l1, theta.map(Math.abs));
  let theta = zeros(l1);
  for (let round = 0; round < LASSO_ROUNDS; round++) {
    const before = cost(theta);
    let residual = residualOf(theta);
    for (let sweep = 0; sweep < SWEEPS; sweep++) {
      columns.forEach((a, j) => {
        const squares = dot(a, a);
        if (squares === 0) return;
        const next = softThreshold(dot(a, residual) + squares * theta[j], l1[j]) / squares;
        residual = plus(residual, a, theta[j] - next);
        theta[j] = next;
      });
    }
    // Among dependent columns the signs may have no minimum, and then the sweeps' result stands.
    const exact = withinSigns(rows, l1, theta);
    if (cost(exact) <= cost(theta) * (1 + 1e-12)) theta = exact;
    if (cost(theta) >= before * (1 - 1e-14)) break;
  }
  return theta;
}
