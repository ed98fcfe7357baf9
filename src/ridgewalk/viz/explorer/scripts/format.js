// Numbers for people to read.

export function number(value, digits = 3) {
  const size = Math.abs(value);
  const plain = size === 0 || (size >= 1e-3 && size < 1e7);
  return plain
    ? value.toLocaleString("en", { maximumSignificantDigits: digits })
    : Number(value.toPrecision(digits)).toExponential().replace("e+", "e");
}

export const steps = (count) => `${count.toLocaleString("en")} step${count === 1 ? "" : "s"}`;
