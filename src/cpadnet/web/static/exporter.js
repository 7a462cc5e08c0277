// The export dialog, and "Copy as command", which takes the same options.

import { call } from "./api.js";
import { $, counted, element } from "./dom.js";
import { saved } from "./edits.js";
import { state, watch } from "./state.js";

const POLL_MS = 250;
const WORDS = { denoised: "exported", skipped: "skipped", failed: "failed" };

const form = $("export-options");
let running = false;

function options() {
  const { format, quality, bit_depth, strip_metadata, place, overwrite } = form.elements;
  return {
    format: format.value || null,
    quality: Number(quality.value) || null,
    bit_depth: Number(bit_depth.value) || null,
    strip_metadata: strip_metadata.checked,
    place: place.value,
    overwrite: overwrite.checked,
  };
}

function restoreOptions() {
  const { formats, writable } = state.library;
  $("format").append(...formats.map((name) => new Option(name.toUpperCase(), name)));
  for (const [name, value] of Object.entries(JSON.parse(sessionStorage.getItem("export")) ?? {})) {
    form.elements[name][typeof value === "boolean" ? "checked" : "value"] = value ?? "";
  }
  if (!writable) Object.assign($("place"), { value: "download", disabled: true });
}

function showButtons() {
  $("export-cancel").hidden = !running;
  $("export-one").hidden = $("export-all").hidden = running;
  $("export-one").disabled = !state.info;
  $("export-all").textContent = `Export all ${state.photos.length.toLocaleString("en")}`;
  $("export-open").disabled = !state.photos.length;
}

function showResult({ status, text, download }, collect) {
  const href = `api/export/files/${download}`;
  const link = Number.isInteger(download) && element("a", { href, download: "" }, "Download");
  const row = element("li", { className: status }, text, " ", link || "");
  $("export-results")[status === "failed" ? "prepend" : "append"](row);
  if (link && collect) link.click();
}

/** Shows the server's export until it ends. Downloads that were ready before `collectFrom` are only linked. */
async function follow(progress, collectFrom) {
  const counts = { denoised: 0, skipped: 0, failed: 0 };
  let seen = 0;
  $("export-results").replaceChildren();
  $("export-run").hidden = !progress.total;
  for (;;) {
    for (const result of progress.results) {
      counts[result.status] += 1;
      showResult(result, seen++ >= collectFrom);
    }
    running = progress.running;
    const tally = Object.keys(WORDS).filter((key) => counts[key]).map((key) => `${counts[key]} ${WORDS[key]}`);
    const doing = `Exporting ${Math.min(seen + 1, progress.total)} of ${progress.total}…`;
    const ending = seen < progress.total ? `Stopped with ${counted(progress.total - seen, "photo")} left` : "Done";
    $("export-summary").textContent = [running ? doing : ending, ...tally].join(" · ");
    const idle = counts.failed ? `Export… (${counts.failed} failed)` : "Export…";
    $("export-open").textContent = running ? doing : idle;
    Object.assign($("export-progress"), { max: progress.total || 1, value: seen });
    showButtons();
    if (!running) return;
    await new Promise((resume) => setTimeout(resume, POLL_MS));
    progress = await call("GET", `export?since=${seen}`);
  }
}

async function start(photo) {
  if (!form.reportValidity()) return;
  try {
    await saved();
    await follow(await call("POST", "export", { photo: photo?.id ?? null, options: options() }), 0);
  } catch (error) {
    $("export-run").hidden = running = false;
    $("export-summary").textContent = "Not exported";
    $("export-results").replaceChildren(element("li", { className: "failed" }, error.message));
    showButtons();
  }
}

form.onchange = () => sessionStorage.setItem("export", JSON.stringify(options()));
form.onsubmit = (event) => event.preventDefault();
$("export-open").onclick = () => $("export").showModal();
$("export-one").onclick = () => start(state.photo);
$("export-all").onclick = () => start(null);
$("export-cancel").onclick = () => call("DELETE", "export");

$("command-open").onclick = async () => {
  const { id, dropped } = state.photo;
  await saved();
  const command = await call("POST", `photos/${id}/command`, options());
  const copied = await navigator.clipboard.writeText(command).then(() => "Copied.", () => "Select it to copy it.");
  const caveat = " A browser hides a dropped photo's path, so this names a copy that lasts until the darkroom stops.";
  $("command-text").textContent = command;
  $("command-note").textContent = copied + (dropped ? caveat : "");
  $("command").showModal();
};

watch("photos info", showButtons);
watch("library", async () => {
  if (!state.library) return;
  restoreOptions();
  const progress = await call("GET", "export"); // one may have begun before a reload
  await follow(progress, progress.results.length);
});
