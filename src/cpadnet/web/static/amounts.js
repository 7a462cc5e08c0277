// The model, strength, luma and chroma controls.

import { $ } from "./dom.js";
import { edit } from "./edits.js";
import { addSlider } from "./slider.js";
import { currentModel, state, watch } from "./state.js";

const AMOUNTS = [
  ["strength", "Strength", "0 is the original, 1 the normal result, 2 a smoother one"],
  ["luma", "Luma", "Scales strength for grain"],
  ["chroma", "Chroma", "Scales strength for colour blotches"],
];

for (const [id, label, title] of AMOUNTS) {
  const format = (value) => value.toFixed(2);
  const changed = (value, final) => edit({ [id]: value }, final);
  const slider = addSlider($("amounts"), { id, label, title, max: 2, step: 0.05, initial: 1, format, changed });
  watch("edits", () => {
    slider.input.max = currentModel()?.max_strength ?? 2;
    slider.show(state.edits?.[id] ?? 1);
  });
}

watch("library", () => {
  $("model").replaceChildren(...(state.library?.models ?? []).map(({ name, label }) => new Option(label, name)));
});
watch("edits", () => state.edits && ($("model").value = state.edits.model));

$("model").onchange = ({ target }) => {
  const { name, max_strength } = state.library.models[target.selectedIndex];
  const limited = AMOUNTS.map(([id]) => [id, Math.min(state.edits[id], max_strength)]);
  edit({ model: name, ...Object.fromEntries(limited) });
};
