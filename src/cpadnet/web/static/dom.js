// Small helpers for the document. Users' text only ever goes in as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);

export const press = (button, pressed) => button.setAttribute("aria-pressed", pressed);

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Follows a pointer that has just gone down on an element until it is let go. */
export function drag(event, move, end = () => {}) {
  const target = event.currentTarget;
  const over = new AbortController();
  const finish = () => {
    over.abort();
    end();
  };
  target.setPointerCapture(event.pointerId);
  target.addEventListener("pointermove", (next) => next.pointerId === event.pointerId && move(next), over);
  for (const type of ["pointerup", "pointercancel"]) target.addEventListener(type, finish, over);
}
