// Starts the page. Each module wires up its own part of it.

import "./amounts.js";
import "./dials.js";
import "./drop.js";
import "./exporter.js";
import "./filmstrip.js";
import "./gestures.js";
import "./keys.js";
import "./navigator.js";
import "./viewer.js";
import { call } from "./api.js";
import { $ } from "./dom.js";
import { showState, toast } from "./notices.js";
import { select } from "./photos.js";
import { update } from "./state.js";

addEventListener("unhandledrejection", ({ reason }) => toast(reason));
$("help-open").onclick = () => $("help").showModal();
for (const button of document.querySelectorAll("[data-close]")) button.onclick = () => button.closest("dialog").close();

try {
  const { photos, ...library } = await call("GET", "library");
  update({ library, photos });
  if (photos.length) {
    select(photos.find(({ id }) => `#${id}` === location.hash) ?? photos[0]);
  } else {
    const kinds = "JPEG, RAW, HEIC, TIFF, PNG, WebP or AVIF. They stay on this computer.";
    const advice = library.folder
      ? `${library.folder} holds none, and subfolders are not searched.`
      : "To open a folder, run cpadnet ui FOLDER.";
    showState("empty", "Drop photos here", `${kinds} ${advice}`);
  }
} catch (error) {
  showState("error", "The folder cannot be opened", error.message);
}
