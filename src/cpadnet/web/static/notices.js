// Telling the user what is going on.

import { $, element } from "./dom.js";

const MOST_TOASTS = 4;

/** Puts the viewer in the state "empty", "loading", "error" or "ready". */
export function showState(name, title = "", text = "") {
  $("stage").dataset.state = name;
  $("notice-title").textContent = title;
  $("notice-text").textContent = text;
}

/** A passing message, which stays longer if it is an Error. */
export function toast(message) {
  const failed = message instanceof Error;
  const node = element("p", { className: failed ? "failed" : "" }, failed ? message.message : message);
  const others = [...$("toasts").children].filter((other) => other.textContent !== node.textContent);
  $("toasts").replaceChildren(...others.slice(1 - MOST_TOASTS), node);
  setTimeout(() => node.remove(), failed ? 10000 : 3000);
}
