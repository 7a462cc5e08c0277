// A tint that shows where the brush has been: blue for less, amber for more.

import { $, press } from "./dom.js";
import { state, watch } from "./state.js";
import { fromShares, longerSide } from "./strokes.js";
import { onScreen, view } from "./view.js";

const SOLID = 0.75; // the share of its radius at which a stroke has faded by half
const FLASH_MS = 400;

const canvas = $("brushwork");
const context = canvas.getContext("2d");
let pinned = false;
let flash = 0;

function draw() {
  if (!canvas.classList.toggle("shown", pinned || flash > 0)) return;
  context.reset();
  if (!state.edits) return;
  context.rect(...onScreen([0, 0, state.info.width, state.info.height]));
  context.clip();
  context.lineCap = context.lineJoin = "round";
  for (const { amount, radius, points } of state.edits.strokes) {
    context.lineWidth = 2 * SOLID * radius * longerSide() * view.scale;
    context.beginPath();
    const [x, y] = fromShares(points[0]);
    context.moveTo(x + 0.01, y); // a line of no length draws nothing
    for (const point of points) context.lineTo(...fromShares(point));
    context.globalCompositeOperation = "destination-out";
    context.strokeStyle = "#000";
    context.stroke();
    context.globalCompositeOperation = "source-over";
    context.strokeStyle = amount < 0 ? `rgb(70 150 255 / ${-amount})` : `rgb(255 170 40 / ${amount})`;
    context.stroke();
  }
}

export function flashBrushwork() {
  clearTimeout(flash);
  flash = setTimeout(() => draw((flash = 0)), FLASH_MS);
  draw();
}

$("show").onclick = () => {
  press($("show"), (pinned = !pinned));
  draw();
};
watch("view edits", draw);
