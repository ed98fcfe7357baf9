// Arithmetic on plain arrays.

export function dot(a, b) {
  let sum = 0;
  for (let j = 0; j < a.length; j++) sum += a[j] * b[j];
  return sum;
}

export const zeros = (like) => like.map(() => 0);
export const norm = (a) => Math.sqrt(dot(a, a));
export const scaled = (a, factor) => a.map((value) => factor * value);
export const plus = (a, b, factor = 1) => a.map((value, j) => value + factor * b[j]);
export const minus = (a, b) => plus(a, b, -1);
export const column = (rows, j) => rows.map((row) => row[j]);
export const extent = (values) => [Math.min(...values), Math.max(...values)];
export const clamp = (value, [low, high]) => Math.min(Math.max(value, low), high);

export const linspace = ([low, high], count) =>
  Array.from({ length: count }, (_, i) => low + ((high - low) * i) / Math.max(count - 1, 1));

/** base + Σ weights[k]·rows[k] */
export function combine(base, rows, weights) {
  const sum = [...base];
  rows.forEach((row, k) => {
    for (let j = 0; j < row.length; j++) sum[j] += weights[k] * row[j];
  });
  return sum;
}
