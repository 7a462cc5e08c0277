// A labelled slider with its value beside it.

import { fromTemplate } from "./dom.js";

/** Adds one to `parent`. `changed(value, final)` hears of each move; `initial` is what a double click restores. */
export function addSlider(parent, { id, label, title, min = 0, max, step, initial, format, changed }) {
  const row = fromTemplate("slider");
  const [name, input, output] = row.children;
  Object.assign(name, { htmlFor: id, textContent: label });
  Object.assign(input, { id, min, max, step });
  row.title = `${title}. Double-click to reset.`;
  parent.append(row);

  function show(value) {
    input.value = value;
    output.value = input.ariaValueText = format(value);
    row.classList.toggle("changed", value !== initial);
  }
  function set(value, final = true) {
    input.value = value;
    show(input.valueAsNumber);
    changed?.(input.valueAsNumber, final);
  }
  input.oninput = input.onchange = ({ type }) => set(input.valueAsNumber, type === "change");
  row.ondblclick = () => input.matches(":enabled") && set(initial);
  show(initial);
  return { input, show, set };
}
