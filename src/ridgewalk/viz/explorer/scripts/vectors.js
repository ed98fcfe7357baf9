// Arithmetic on plain arrays. A search takes a million steps, so the busiest are plain loops.

export function dot(a, b) {
  let sum = 0;
  for (let j = 0; j < a.length; j++) sum += a[j] * b[j];
  return sum;
}

/** a + factor·b */
export function plus(a, b, factor = 1) {
  const sum = a.slice();
  for (let j = 0; j < a.length; j++) sum[j] += factor * b[j];
  return sum;
}

export function scaled(a, factor) {
  const product = a.slice();
  for (let j = 0; j < a.length; j++) product[j] *= factor;
  return product;
}

/** Element by element. */
export function times(a, b) {
  const product = a.slice();
  for (let j = 0; j < a.length; j++) product[j] *= b[j];
  return product;
}

/** base + Σ weights[k]·rows[k] */
export function combine(base, rows, weights) {
  const sum = base.slice();
  for (let k = 0; k < rows.length; k++) {
    const row = rows[k];
    for (let j = 0; j < row.length; j++) sum[j] += weights[k] * row[j];
  }
  return sum;
}

export const zeros = (like) => like.map(() => 0);
export const unit = (like, j) => like.map((_, k) => (k === j ? 1 : 0));
export const total = (a) => a.reduce((sum, value) => sum + value, 0);
export const norm = (a) => Math.sqrt(dot(a, a));
export const minus = (a, b) => plus(a, b, -1);
export const column = (rows, j) => rows.map((row) => row[j]);
export const extent = (values) => [Math.min(...values), Math.max(...values)];
export const clamp = (value, [low, high]) => Math.min(Math.max(value, low), high);
export const softThreshold = (value, by) => value - Math.min(Math.max(value, -by), by);

export const linspace = ([low, high], count) =>
  Array.from({ length: count }, (_, i) => low + ((high - low) * i) / Math.max(count - 1, 1));
