// What the controls share: sliders, fields for typed numbers, and new elements.

import { exact } from "format";

export const control = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Set a slider, and its value in words for a screen reader. */
export function showSlider(id, position, text) {
  Object.assign(control(id), { value: position ?? 0, disabled: position === undefined });
  control(id).ariaValueText = text;
}

/** Call `act` with each valid number that is entered. Anything else is refused and put back. */
export function watchField(field, valid, wanted, act) {
  field.onchange = () => {
    const text = field.value.trim().replace("−", "-");
    const accepted = text !== "" && valid(Number(text));
    field.setCustomValidity(accepted ? "" : `Type ${wanted}.`);
    field.value = field.defaultValue;
    if (accepted) act(Number(text));
    else field.reportValidity();
  };
  field.oninput = () => field.setCustomValidity("");
}

/** Every digit of the value. What is being typed stays, unless the value has changed. */
export function showField(field, value, otherwise = "") {
  const text = value === undefined ? otherwise : exact(value);
  field.disabled = value === undefined;
  if (text === field.defaultValue) return;
  field.value = field.defaultValue = text;
  field.setCustomValidity("");
}
