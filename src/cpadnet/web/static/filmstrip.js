// The row of thumbnails. Only those in view exist, so a folder of thousands costs the same as one of ten.

import { thumbnailAddress } from "./api.js";
import { $, counted, element } from "./dom.js";
import { select, step } from "./photos.js";
import { state, watch } from "./state.js";

const PITCH = 112;
const THUMBNAIL_SIZE = 208;
// A browser opens six connections at most, and the viewer must not queue behind thumbnails.
const LOADS_AT_ONCE = 2;

const strip = $("strip");
const frames = new Map();
let loading = 0;

function createFrame(photo) {
  const frame = element(
    "div",
    { className: "frame", id: `frame-${photo.id}`, role: "option", title: photo.name },
    element("img", { alt: "", draggable: false }),
    element("span", {}, photo.name),
  );
  frame.onclick = () => select(photo);
  $("frames").append(frame);
  frames.set(photo, frame);
  return frame;
}

function loadThumbnails() {
  for (const [photo, frame] of frames) {
    const image = frame.firstChild;
    if (image.src || loading >= LOADS_AT_ONCE) continue;
    loading += 1;
    image.onload = image.onerror = ({ type }) => {
      frame.classList.toggle("unreadable", type === "error");
      loading -= 1;
      loadThumbnails();
    };
    image.src = thumbnailAddress(photo, THUMBNAIL_SIZE);
  }
}

function draw() {
  const first = Math.floor(strip.scrollLeft / PITCH);
  const shown = state.photos.slice(first, first + Math.ceil(strip.clientWidth / PITCH) + 1);
  for (const [photo, frame] of frames) {
    if (shown.includes(photo)) continue;
    frame.remove();
    frames.delete(photo);
  }
  shown.forEach((photo, offset) => {
    const frame = frames.get(photo) ?? createFrame(photo);
    frame.style.left = `${(first + offset) * PITCH}px`;
    frame.classList.toggle("edited", photo.edited);
    frame.ariaSelected = photo === state.photo;
    frame.ariaPosInSet = first + offset + 1;
    frame.ariaSetSize = state.photos.length;
  });
  loadThumbnails();
}

watch("photos photo", () => {
  const { photos, photo } = state;
  $("frames").style.width = `${photos.length * PITCH + 8}px`;
  const total = counted(photos.length, "photo");
  $("count").textContent = photo ? `${(photos.indexOf(photo) + 1).toLocaleString("en")} of ${total}` : total;
  draw();
});

watch("photo", () => {
  if (!state.photo) return;
  const left = state.photos.indexOf(state.photo) * PITCH;
  strip.scrollLeft = Math.max(Math.min(strip.scrollLeft, left - PITCH), left + 2 * PITCH - strip.clientWidth);
  strip.setAttribute("aria-activedescendant", `frame-${state.photo.id}`);
});

strip.onscroll = draw;
new ResizeObserver(draw).observe(strip);
strip.addEventListener("wheel", (event) => (strip.scrollLeft += event.deltaY), { passive: true });
strip.onkeydown = (event) => {
  const actions = {
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    Home: () => select(state.photos[0]),
    End: () => select(state.photos.at(-1)),
  };
  if (!actions[event.key]) return;
  event.preventDefault();
  actions[event.key]();
};
