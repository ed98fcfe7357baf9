// Numbers for people to read.

export function number(value, digits = 3) {
  const size = Math.abs(value);
  const plain = size === 0 || (size >= 1e-3 && size < 1e7);
  return plain
    ? value.toLocaleString("en", { maximumSignificantDigits: digits })
    : Number(value.toPrecision(digits)).toExponential().replace("e+", "e");
}

export const steps = (count) => `${count.toLocaleString("en")} step${count === 1 ? "" : "s"}`;

export const percent = (share) => `${number(100 * share, 2)}%`;

/** Every digit, in a form that both a number field and Python read back as the same value. */
export function exact(value) {
  const plain = value === 0 || (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e7);
  return plain ? String(value) : value.toExponential().replace("e+", "e");
}

// Whatever the page chooses is rounded before it is run, so that it can be shown in full.

export const rounded = (value, digits = 3) => Number(value.toPrecision(digits));

/** To about a thousandth of `span`, which is finer than a pixel. */
export function roundedWithin(value, span) {
  const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(span)) + 4;
  return digits >= 1 ? rounded(value, Math.min(digits, 17)) : 0;
}

/** A momentum acts through its distance from 1, so that is what keeps its digits. */
export function roundedSettings({ rate, beta }, digits = 3) {
  const settings = rate === undefined ? {} : { rate: rounded(rate, digits) };
  if (beta === undefined) return settings;
  const gap = Math.max(1 - beta, 1e-9);
  const nines = Math.max(Math.floor(-Math.log10(gap)) - 1, 0);
  return { ...settings, beta: Number(Math.max(1 - gap, 0).toFixed(digits + nines)) };
}
