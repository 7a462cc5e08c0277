// The camera's own dials. One left alone overrides nothing, so the photo's own value, or "unknown", is used.

import { $, fromTemplate } from "./dom.js";
import { edit } from "./edits.js";
import { currentModel, state, watch } from "./state.js";

const numbers = (text) => text.trim().split(/\s+/).map(Number);
const brief = (value) => Number(value.toPrecision(3));

// Third stops as cameras mark them, in the order that removes more and more noise.
const DIALS = [
  {
    id: "iso",
    label: "ISO",
    format: (iso) => iso.toFixed(0),
    stops: numbers(`25 32 40 50 64 80 100 125 160 200 250 320 400 500 640 800 1000 1250 1600 2000 2500 3200 4000
      5000 6400 8000 10000 12800 16000 20000 25600 32000 40000 51200 64000 80000 102400 128000 160000 204800 256000
      320000 409600`),
  },
  {
    id: "exposure_s",
    label: "Shutter",
    format: (seconds) => (seconds < 0.29 ? `1/${Math.round(1 / seconds)}` : `${brief(seconds)} s`),
    stops: [
      ...numbers("30 25 20 15 13 10 8 6 5 4 3.2 2.5 2 1.6 1.3 1 0.8 0.6 0.5 0.4 0.3"),
      ...numbers(`4 5 6 8 10 13 15 20 25 30 40 50 60 80 100 125 160 200 250 320 400 500 640 800 1000 1250 1600 2000
        2500 3200 4000 5000 6400 8000 10000 13000 16000`).map((speed) => 1 / speed),
    ],
  },
  {
    id: "f_number",
    label: "F-number",
    format: (number) => `f/${brief(number)}`,
    stops: numbers(`1 1.1 1.2 1.4 1.6 1.8 2 2.2 2.5 2.8 3.2 3.5 4 4.5 5 5.6 6.3 7.1 8 9 10 11 13 14 16 18 20 22 25
      29 32`),
  },
];

function nearest(stops, value) {
  const distances = stops.map((stop) => Math.abs(Math.log(stop / value)));
  return distances.indexOf(Math.min(...distances));
}

for (const { id, label, format, stops } of DIALS) {
  const dial = fromTemplate("dial");
  const [name, reset, output, mark, input] = dial.querySelectorAll("label, button, output, .mark, input");
  const last = stops.length - 1;
  const shot = () => state.info?.camera[id] ?? null;
  Object.assign(name, { htmlFor: id, textContent: label });
  Object.assign(input, { id, max: last });
  dial.style.setProperty("--thirds", last);
  $("dials").append(dial);

  // The stop nearest the photo's own value stands for that value exactly.
  input.oninput = input.onchange = ({ type }) => {
    const home = shot() && input.valueAsNumber === nearest(stops, shot());
    edit({ [id]: home ? null : stops[input.valueAsNumber] }, type === "change");
  };
  // An unknown dial rests at its middle, where a click moves nothing and so fires no input event.
  input.onclick = () => dial.classList.contains("unknown") && edit({ [id]: stops[input.valueAsNumber] });
  reset.onclick = input.ondblclick = () => {
    input.focus();
    edit({ [id]: null });
  };

  watch("info edits", () => {
    const override = state.edits?.[id] ?? null;
    const value = override ?? shot();
    const own = shot() ? format(shot()) : "unknown";
    input.value = value ? nearest(stops, value) : last >> 1;
    input.disabled = currentModel()?.dials === false;
    input.ariaValueText = override ? format(override) : shot() ? `${own}, as shot` : own;
    output.value = value ? format(value) : state.info ? "unknown" : "–";
    reset.textContent = override ? `reset to ${own}` : shot() ? "as shot" : "";
    reset.ariaLabel = `Reset ${label} to ${own}`;
    reset.disabled = !override;
    mark.hidden = !(override && shot());
    if (shot()) dial.style.setProperty("--shot", nearest(stops, shot()) / last);
    dial.classList.toggle("changed", Boolean(override));
    dial.classList.toggle("unknown", !value);
  });
}
