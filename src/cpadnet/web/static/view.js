// Which part of the photo is on screen. Lengths are in the screen's own pixels, not CSS pixels, so a
// scale of 1 shows each photo pixel once on a screen of any density.

import { $, clamp } from "./dom.js";
import { state, update, watch } from "./state.js";

const MAX_SCALE = 4;
const MAX_REDUCTION = 32;

export const view = { width: 1, height: 1, scale: 1, left: 0, top: 0, fitted: true };
let centre = [0.5, 0.5]; // as shares of the photo, so that it carries over to the next one

const fitScale = () => Math.min(view.width / state.info.width, view.height / state.info.height, 1);

/** Keeps the photo on screen, with its corner on a whole pixel. */
function settle() {
  if (!state.info) return;
  view.scale = view.fitted ? fitScale() : clamp(view.scale, fitScale(), MAX_SCALE);
  const place = (room, length, axis) => {
    const margin = Math.min(room / 2 / length, 0.5);
    centre[axis] = clamp(centre[axis], margin, 1 - margin);
    return Math.round(room / 2 - centre[axis] * length);
  };
  view.left = place(view.width, state.info.width * view.scale, 0);
  view.top = place(view.height, state.info.height * view.scale, 1);
  update({ view });
}

export function pan(right, down) {
  if (!state.info) return;
  centre = [centre[0] - right / view.scale / state.info.width, centre[1] - down / view.scale / state.info.height];
  settle();
}

/** Centres on a point given in shares of the photo, at 100% if the whole was in view. */
export function lookAt(point) {
  if (view.fitted) zoom(1);
  centre = point;
  settle();
}

export const middle = () => [view.width / 2, view.height / 2];

/** Zooms to a scale or to "fit", keeping the point [x, y] of the viewer still. */
export function zoom(scale, [x, y] = middle()) {
  if (!state.info) return;
  view.fitted = scale === "fit" || scale < fitScale();
  const next = view.fitted ? fitScale() : Math.min(scale, MAX_SCALE);
  const growth = next / view.scale - 1;
  view.scale = next;
  pan((view.width / 2 - x) * growth, (view.height / 2 - y) * growth);
}

/** Zooms by a factor, stopping at 100% on the way past it. */
export function zoomBy(factor, point) {
  const next = view.scale * factor;
  zoom((view.scale - 1) * (next - 1) < 0 ? 1 : next, point);
}

/** The power of two by which tiles can be shrunk without the screen showing it. */
export const reduction = () => clamp(2 ** Math.floor(Math.log2(1 / view.scale)), 1, MAX_REDUCTION);

/** A box of the photo as a box of the viewer. Edges are rounded, so that neighbours meet without a seam. */
export function onScreen([left, top, width, height]) {
  const [x, y, right, bottom] = [left, top, left + width, top + height].map((at) => Math.round(at * view.scale));
  return [view.left + x, view.top + y, right - x, bottom - y];
}

/** The box of the photo that is on screen, and a pixel more each way. */
export function inView() {
  const [left, top] = [view.left, view.top].map((at) => Math.floor(-at / view.scale) - 1);
  return [left, top, ...[view.width, view.height].map((length) => Math.ceil(length / view.scale) + 3)];
}

/** The numbers of the tiles on screen, from the middle outward. */
export function visibleTiles() {
  return (state.grid ?? [])
    .map((box, index) => [index, ...onScreen(box)])
    .filter(([, x, y, width, height]) => x < view.width && y < view.height && x + width > 0 && y + height > 0)
    .map(([index, x, y, w, h]) => [index, Math.hypot(2 * x + w - view.width, 2 * y + h - view.height)])
    .sort((a, b) => a[1] - b[1])
    .map(([index]) => index);
}

export function pointOf(event) {
  const { left, top } = $("stage").getBoundingClientRect();
  return [(event.clientX - left) * devicePixelRatio, (event.clientY - top) * devicePixelRatio];
}

function resize() {
  view.width = Math.ceil($("stage").clientWidth * devicePixelRatio);
  view.height = Math.ceil($("stage").clientHeight * devicePixelRatio);
  for (const canvas of $("stage").querySelectorAll("canvas")) {
    for (const side of ["width", "height"]) {
      canvas[side] = view[side];
      canvas.style[side] = `${view[side] / devicePixelRatio}px`;
    }
  }
  settle();
}

function followDensity() {
  resize();
  matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", followDensity, { once: true });
}

followDensity();
new ResizeObserver(resize).observe($("stage"));
watch("info", settle);
