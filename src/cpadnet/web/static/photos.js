// Selecting a photo, and fetching what the viewer needs to show it.

import { call, thumbnailAddress } from "./api.js";
import { $, element } from "./dom.js";
import { saved } from "./edits.js";
import { showState, toast } from "./notices.js";
import { state, update, watch } from "./state.js";

const BACKDROP_SIZE = 1280;

const inError = () => $("stage").dataset.state === "error";
let opening = new AbortController();

/** Runs `work` in place of any earlier opening, whose requests are dropped. */
async function open(work) {
  opening.abort();
  const { signal } = (opening = new AbortController());
  showState("loading", `Opening ${state.photo.name}…`);
  try {
    await work(signal);
    update({ grid: await call("POST", `photos/${state.photo.id}/grid`, state.edits, signal) });
    showState("ready");
  } catch (error) {
    if (!signal.aborted) showState("error", "This photo cannot be shown", error.message);
  }
}

export function select(photo) {
  if (!photo || (photo === state.photo && !inError())) return;
  history.replaceState(null, "", `${location.href.split("#")[0]}#${photo.id}`);
  state.backdrop?.removeAttribute("src");
  update({ photo, info: null, edits: null, grid: null, backdrop: null });
  open(async (signal) => {
    await saved().catch(toast);
    const { edits, ...info } = await call("GET", `photos/${photo.id}`, undefined, signal);
    const backdrop = element("img", { src: thumbnailAddress(photo, BACKDROP_SIZE), alt: "", draggable: false });
    backdrop.onload = () => update({ backdrop: state.backdrop });
    update({ info, edits, backdrop });
  });
}

export const step = (by) => select(state.photos[state.photos.indexOf(state.photo) + by]);

// Each model has its own tile grid. And after an error, any change may be the one that mends it.
let model;
watch("edits", () => {
  const stale = model && state.edits && (model !== state.edits.model || inError());
  model = state.edits?.model;
  if (stale) open(() => update({ grid: null }));
});

watch("photo info", () => {
  const { photo, info } = state;
  document.title = photo ? `${photo.name} · cpadnet` : "cpadnet darkroom";
  $("name").textContent = photo?.name ?? "";
  const facts = info
    ? [info.camera.name, `${info.width} × ${info.height}`, `${info.bit_depth}-bit ${info.format.toUpperCase()}`]
    : [];
  $("facts").textContent = facts.filter(Boolean).join("  ·  ");
  $("settings").disabled = !info;
  for (const button of document.querySelectorAll(".needs-photo")) button.disabled = !info;
});
