// Keyboard shortcuts. The help dialog in index.html lists them.

import { paintMiddle, resizeBrush } from "./brush.js";
import { $ } from "./dom.js";
import { step } from "./photos.js";
import { update } from "./state.js";
import { pan, view, zoom, zoomBy } from "./view.js";

const click = (selector) => () => document.querySelector(selector).click();
const nudge = (right, down) => () => pan((right * view.height) / 8, (down * view.height) / 8);

const ANYWHERE = {
  0: () => zoom("fit"),
  1: () => zoom(1),
  2: () => zoom(2),
  4: () => zoom(4),
  "+": () => zoomBy(Math.SQRT2),
  "=": () => zoomBy(Math.SQRT2),
  "-": () => zoomBy(Math.SQRT1_2),
  "[": () => resizeBrush(-1),
  "]": () => resizeBrush(1),
  p: () => step(-1),
  n: () => step(1),
  pageup: () => step(-1),
  pagedown: () => step(1),
  h: click("#tools [data-tool=pan]"),
  escape: click("#tools [data-tool=pan]"),
  l: click("#tools [data-tool=less]"),
  m: click("#tools [data-tool=more]"),
  e: click("#tools [data-tool=erase]"),
  o: click("#show"),
  s: click("#split-toggle"),
  x: click("#export-open"),
  "?": click("#help-open"),
};

// Elsewhere these keys belong to the control in focus.
const ON_THE_PHOTO = {
  arrowleft: () => (view.fitted ? step(-1) : nudge(1, 0)()),
  arrowright: () => (view.fitted ? step(1) : nudge(-1, 0)()),
  arrowup: nudge(0, 1),
  arrowdown: nudge(0, -1),
  enter: paintMiddle,
};

const { classList } = document.body;
const tabbed = () => classList.contains("tabbed"); // whether the focus got where it is by keyboard

function actionFor(event) {
  const key = event.key.toLowerCase();
  const command = (event.ctrlKey && !event.altKey) || event.metaKey; // Windows reports AltGr as Ctrl+Alt
  if (command) return key === "z" && click(event.shiftKey ? "#redo" : "#undo");
  const pressesControl = tabbed() && event.target.matches("button:not(#original), select");
  if (key === "\\" || (key === " " && !pressesControl)) return () => update({ original: true });
  const onPhoto = event.target.matches("body, #picture") || (!tabbed() && event.target.matches("button"));
  return ANYWHERE[key] ?? (onPhoto && !event.altKey && ON_THE_PHOTO[key]);
}

addEventListener("keydown", (event) => {
  if (event.key === "Tab") classList.add("tabbed");
  const action = !document.querySelector("dialog[open]") && actionFor(event);
  if (!action) return;
  event.preventDefault();
  if (!tabbed() && event.target.matches("button")) event.target.blur(); // or Space would press it on release
  action();
});
addEventListener("pointerdown", () => classList.remove("tabbed"));
addEventListener("keyup", ({ key }) => [" ", "\\"].includes(key) && update({ original: false }));
addEventListener("blur", () => update({ original: false }));
