// Remembering a result, so that a step of playback costs no descent.

/** A function that is run again only when an input is another value or object than last time. */
export function remembered(compute) {
  let last, result;
  return (...inputs) => {
    if (!last || inputs.some((input, k) => input !== last[k])) {
      [last, result] = [inputs, compute(...inputs)];
    }
    return result;
  };
}
