// Adding photos, by dropping them on the page or choosing them.

import { call } from "./api.js";
import { $ } from "./dom.js";
import { toast } from "./notices.js";
import { select } from "./photos.js";
import { state, update } from "./state.js";

async function upload(file) {
  const limit = state.library.max_upload;
  if (file.size > limit) throw new Error(`${file.name}: larger than the ${limit >> 20} MiB that can be dropped`);
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error(`${file.name}: not a readable file. To open a folder, run cpadnet ui FOLDER.`);
  });
  const added = await call("POST", `photos?${new URLSearchParams({ name: file.name })}`, file);
  const known = state.photos.find(({ id }) => id === added.id);
  if (!known) update({ photos: [...state.photos, added] });
  return known ?? added;
}

async function add(files) {
  let first;
  for (const file of files) {
    const photo = await upload(file).catch(toast);
    if (!first) select((first = photo));
  }
}

const holdsFiles = (event) => event.dataTransfer.types.includes("Files");

addEventListener("dragover", (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  $("drop").hidden = false;
});
addEventListener("dragleave", (event) => ($("drop").hidden ||= !event.relatedTarget));
addEventListener("drop", (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  $("drop").hidden = true;
  add([...event.dataTransfer.files]);
});

$("add").onclick = $("notice-add").onclick = () => $("files").click();
$("files").onchange = ({ target }) => {
  add([...target.files]);
  target.value = "";
};
