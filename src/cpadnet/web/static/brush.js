// The brush: its tools, the strokes it adds, and undo.

import { $, drag, press } from "./dom.js";
import { edit } from "./edits.js";
import { flashBrushwork } from "./overlay.js";
import { addSlider } from "./slider.js";
import { currentModel, state, update, watch } from "./state.js";
import { longerSide, toShares } from "./strokes.js";
import { middle, pointOf, view } from "./view.js";

const DIRECTIONS = { less: -1, more: 1, erase: 0 };
const SPACING = 0.2; // between a stroke's points, in radii

const size = addSlider($("brush"), {
  id: "size", label: "Size", title: "Diameter on screen ([ and ])", min: 10, max: 400, step: 10, initial: 120,
  format: String,
});
const amount = addSlider($("brush"), {
  id: "amount", label: "Amount", title: "How far a stroke moves strength", min: 0.1, max: 1, step: 0.05, initial: 1,
  format: (value) => `${Math.round(value * 100)}%`,
});

const radiusOnScreen = () => (size.input.valueAsNumber / 2) * devicePixelRatio;
let past = [];
let future = [];

function setStrokes(strokes) {
  past.push(state.edits.strokes);
  future = [];
  edit({ strokes });
}

function strokeAt(point) {
  return {
    amount: DIRECTIONS[state.tool] * amount.input.valueAsNumber,
    radius: Math.min(radiusOnScreen() / view.scale / longerSide(), 1),
    points: [toShares(point)],
  };
}

export function paint(event) {
  const { photo, edits: { strokes } } = state;
  let last = pointOf(event);
  let stroke = strokeAt(last);
  setStrokes([...strokes, stroke]);
  flashBrushwork();
  const extend = (move) => {
    const point = pointOf(move);
    if (state.photo !== photo) return;
    if (Math.hypot(point[0] - last[0], point[1] - last[1]) < SPACING * radiusOnScreen()) return;
    stroke = { ...stroke, points: [...stroke.points, toShares((last = point))] };
    edit({ strokes: [...strokes, stroke] }, false);
    flashBrushwork();
  };
  drag(event, extend, () => edit({}));
}

export function paintMiddle() {
  if (state.tool === "pan" || !state.grid) return;
  setStrokes([...state.edits.strokes, strokeAt(middle())]);
  flashBrushwork();
}

export const resizeBrush = (steps) => size.set(size.input.valueAsNumber + 10 * steps);

function moveRing(event) {
  const [x, y] = pointOf(event).map((length) => `${length / devicePixelRatio}px`);
  const diameter = `${size.input.value}px`;
  $("ring").hidden = state.tool === "pan";
  Object.assign($("ring").style, { left: x, top: y, width: diameter, height: diameter });
}

$("picture").addEventListener("pointermove", moveRing);
$("picture").addEventListener("pointerleave", () => ($("ring").hidden = true));
$("clear").onclick = () => setStrokes([]);
$("undo").onclick = () => {
  future.push(state.edits.strokes);
  edit({ strokes: past.pop() ?? state.edits.strokes.slice(0, -1) }); // saved strokes can be undone too
};
$("redo").onclick = () => {
  past.push(state.edits.strokes);
  edit({ strokes: future.pop() });
};

watch("photo", () => ([past, future] = [[], []]));
watch("edits", () => {
  $("clear").disabled = !state.edits?.strokes.length;
  $("undo").disabled = $("clear").disabled && !past.length;
  $("redo").disabled = !future.length;
  $("tools").querySelector("[data-tool=more]").disabled = state.edits?.strength >= currentModel()?.max_strength;
});
for (const button of $("tools").children) {
  button.onclick = () => update({ tool: button.dataset.tool });
  watch("tool", () => press(button, state.tool === button.dataset.tool));
}
watch("tool", () => {
  $("stage").dataset.tool = state.tool;
  $("ring").hidden = true;
});
