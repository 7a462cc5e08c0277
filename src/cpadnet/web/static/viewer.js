// Draws the photo: the original left of the split, the denoised result right of it.

import { $ } from "./dom.js";
import { Layer } from "./layer.js";
import { showState } from "./notices.js";
import { state, watch } from "./state.js";
import { strokesOver } from "./strokes.js";
import { inView, onScreen, reduction, view, visibleTiles } from "./view.js";

// While tiles stream in, each frame drawn takes time from the network, which may have every core.
const FILL_INTERVAL_MS = 100;

const context = $("picture").getContext("2d", { alpha: false });
const failed = (error) => showState("error", "This photo cannot be denoised", error.message);
const before = new Layer(arrived, failed);
const after = new Layer(arrived, failed);
let visible = [];
let frame = 0;
let fill = 0;

function paint(picture, box) {
  const [x, y, width, height] = onScreen(box);
  // Magnified pixels stay square, as they must to be judged. Anything else is resampled smoothly.
  context.imageSmoothingEnabled = view.scale < 1 || picture.width !== box[2];
  context.drawImage(picture, x, y, width, height);
}

function paintBetween(left, right, layers) {
  context.save();
  context.beginPath();
  context.rect(left, 0, right - left, view.height);
  context.clip();
  for (const index of visible) {
    const showing = layers[0].covers(index) ? layers.slice(0, 1) : layers.toReversed();
    for (const tile of showing.map((layer) => layer.get(index))) if (tile) paint(tile.bitmap, tile.box);
  }
  context.restore();
}

function showProgress() {
  const left = after.missing().length;
  $("work-tag").hidden = !left;
  $("work-tag").textContent = `Denoising… ${Math.round(100 * (1 - left / visible.length))}%`;
  $("picture").ariaBusy = !state.grid || left + before.missing().length > 0;
}

/** Where the result begins, from the left of the viewer. */
const splitAt = () => (state.splitting ? Math.round(state.split * view.width) : 0);

function behindSplit(index) {
  const [left, , width] = onScreen(state.grid[index]);
  return left + width <= splitAt();
}

function draw() {
  clearTimeout(fill);
  frame = fill = 0;
  const { info, backdrop, original } = state;
  context.fillStyle = "#141414";
  context.fillRect(0, 0, view.width, view.height);
  const covered = state.grid && visible.every(before.get);
  if (backdrop?.naturalWidth && !covered) paint(backdrop, [0, 0, info.width, info.height]);
  const edge = original ? view.width : splitAt();
  paintBetween(0, edge, [before]);
  paintBetween(edge, view.width, [after, before]);
  showProgress();
}

function redraw() {
  frame ||= requestAnimationFrame(draw);
}

function arrived(index, missing) {
  const complete = behindSplit(index) ? !missing.length : missing.every(behindSplit);
  if (complete) redraw();
  else fill ||= setTimeout(redraw, FILL_INTERVAL_MS);
}

function requestTiles() {
  const { photo, grid, edits } = state;
  const { strokes, ...settings } = edits ?? {};
  const shared = { photo, grid, edits, reduction: reduction() };
  const stamps = (of) => new Map(visible.map((index) => [index, JSON.stringify([shared.reduction, of(index)])]));
  visible = visibleTiles().sort((a, b) => behindSplit(a) - behindSplit(b));
  before.want({ ...shared, original: true, stamps: stamps(() => null) });
  const within = shared.reduction === 1 ? inView() : undefined;
  after.want({ ...shared, within, original: false, stamps: stamps((index) => [settings, strokesOver(grid[index])]) });
  showProgress();
}

watch("view grid edits", requestTiles);
watch("view grid backdrop split splitting original", redraw);
