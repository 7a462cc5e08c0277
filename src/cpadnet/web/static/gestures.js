// Moving about the photo with a pointer, and comparing it with the original.

import { paint } from "./brush.js";
import { $, clamp, drag, press } from "./dom.js";
import { state, update, watch } from "./state.js";
import { pan, pointOf, view, zoom, zoomBy } from "./view.js";

const picture = $("picture");

picture.onpointerdown = (event) => {
  if (!event.isPrimary) return;
  if (state.tool !== "pan" && event.button === 0 && !event.shiftKey) return state.grid && paint(event);
  let last = pointOf(event);
  drag(event, (move) => {
    const point = pointOf(move);
    pan(point[0] - last[0], point[1] - last[1]);
    last = point;
  });
};
picture.ondblclick = (event) => state.tool === "pan" && zoom(view.fitted ? 1 : "fit", pointOf(event));

$("stage").addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const pinch = event.ctrlKey ? 4 : 1; // a touchpad's pinch arrives as a slow wheel with Ctrl
    zoomBy(2 ** clamp((-event.deltaY * pinch) / 300, -0.5, 0.5), pointOf(event));
  },
  { passive: false },
);

for (const button of $("zooms").children) {
  const scale = Number(button.dataset.zoom) || "fit";
  button.onclick = () => zoom(scale);
  watch("view", () => press(button, scale === (view.fitted ? "fit" : view.scale)));
}
watch("view", () => ($("zoom-tag").textContent = `${Math.round(view.scale * 100)}%`));

const moveSplit = (share) => update({ split: clamp(share, 0, 1) });

$("split").onpointerdown = (event) => drag(event, (move) => moveSplit(pointOf(move)[0] / view.width));
$("split").onkeydown = (event) => {
  const by = { ArrowLeft: -0.02, ArrowRight: 0.02, Home: -1, End: 1 }[event.key];
  if (!by) return;
  event.preventDefault();
  moveSplit(state.split + by);
};
$("split-toggle").onclick = () => update({ splitting: !state.splitting });
$("original").onpointerdown = (event) => {
  update({ original: true });
  drag(event, () => {}, () => update({ original: false }));
};

watch("split splitting original", () => {
  $("split").hidden = !state.splitting || state.original;
  $("split").style.left = `${state.split * 100}%`;
  $("split").ariaValueNow = Math.round(state.split * 100);
  $("original-tag").hidden = !state.original;
  press($("split-toggle"), state.splitting);
  press($("original"), state.original);
});
