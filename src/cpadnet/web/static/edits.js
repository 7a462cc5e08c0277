// Changing the selected photo's settings, and keeping them on the server.

import { call } from "./api.js";
import { $, counted } from "./dom.js";
import { toast } from "./notices.js";
import { state, update } from "./state.js";

const DRAG_SAVE_MS = 500;

const unsaved = new Map();
let saving = Promise.resolve();
let timer = 0;

/** Changes settings. While a control is still being dragged, `final` is false, and saving waits for a pause. */
export function edit(changes, final = true) {
  if (!state.edits) return;
  update({ edits: { ...state.edits, ...changes } });
  unsaved.set(state.photo, state.edits);
  clearTimeout(timer);
  if (final) saved().catch(toast);
  else timer = setTimeout(saved, DRAG_SAVE_MS);
}

/** Resolves once the server has every change. They go in order, and one that failed is tried again. */
export function saved() {
  saving = saving.catch(() => {}).then(async () => {
    for (const [photo, edits] of [...unsaved]) {
      photo.edited = await call("PUT", `edits/${photo.id}`, edits);
      if (unsaved.get(photo) === edits) unsaved.delete(photo);
      update({ photos: state.photos });
    }
  });
  return saving;
}

addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

$("apply-open").onclick = () => {
  const others = counted(state.photos.length - 1, "other photo");
  $("apply-text").textContent =
    `This replaces the settings of ${others} with this one's. A dial left as shot stays at each photo's own value.`;
  $("apply-brushwork").checked = false;
  $("apply").showModal();
};

$("apply-confirm").onclick = async () => {
  $("apply").close();
  const body = { edits: state.edits, brushwork: $("apply-brushwork").checked };
  await saved();
  const edited = new Set(await call("PUT", "edits", body));
  for (const photo of state.photos) photo.edited = edited.has(photo.id);
  update({ photos: state.photos });
  toast(`Applied to ${counted(state.photos.length, "photo")}`);
};
