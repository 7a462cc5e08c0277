// The geometry of brush strokes. Points are shares of the photo's width and height, and a radius is a
// share of its longer side, so that brushwork fits any photo that it is applied to.

import { state } from "./state.js";
import { view } from "./view.js";

// The server's mask is coarser than the photo, so a stroke reaches a little past its radius.
const SPILL = 0.005;

const summaries = new WeakMap();
let serial = 0;

export const longerSide = () => Math.max(state.info.width, state.info.height);

const rounded = (share) => Math.round(share * 1e5) / 1e5;

export const toShares = ([x, y]) => [
  rounded((x - view.left) / view.scale / state.info.width),
  rounded((y - view.top) / view.scale / state.info.height),
];

export const fromShares = ([x, y]) => [
  view.left + x * state.info.width * view.scale,
  view.top + y * state.info.height * view.scale,
];

function summary(stroke) {
  if (!summaries.has(stroke)) {
    const reach = (stroke.radius + SPILL) * longerSide();
    const xs = stroke.points.map(([x]) => x * state.info.width);
    const ys = stroke.points.map(([, y]) => y * state.info.height);
    const [left, top] = [xs, ys].map((values) => Math.min(...values) - reach);
    const [right, bottom] = [xs, ys].map((values) => Math.max(...values) + reach);
    summaries.set(stroke, { id: ++serial, left, top, right, bottom });
  }
  return summaries.get(stroke);
}

/** A value that changes whenever the brushwork's effect on a box of the photo does. */
export function strokesOver([x, y, width, height]) {
  const { strokes } = state.edits;
  const near = strokes
    .map(summary)
    .filter(({ left, top, right, bottom }) => left < x + width && right > x && top < y + height && bottom > y);
  // The first stroke that paints up rescales the whole mask.
  return [strokes.some(({ amount }) => amount > 0), ...near.map(({ id }) => id)];
}
