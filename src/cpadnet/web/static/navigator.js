// A small map of the photo that shows, and moves, the part in view.

import { $, drag } from "./dom.js";
import { state, watch } from "./state.js";
import { lookAt, view } from "./view.js";

const map = $("map");

function follow(event) {
  const { left, top, width, height } = map.getBoundingClientRect();
  lookAt([(event.clientX - left) / width, (event.clientY - top) / height]);
}

map.onpointerdown = (event) => {
  follow(event);
  drag(event, follow);
};

watch("backdrop", () => {
  map.hidden = !state.backdrop?.naturalWidth;
  if (!map.hidden) map.replaceChildren(state.backdrop, $("map-view"));
});

watch("view", () => {
  if (!state.info) return;
  const [width, height] = [state.info.width * view.scale, state.info.height * view.scale];
  const [left, top] = [-view.left / width, -view.top / height];
  const edges = [top, 1 - left - view.width / width, 1 - top - view.height / height, left];
  $("map-view").style.inset = edges.map((share) => `${100 * Math.max(share, 0)}%`).join(" ");
  $("map-view").hidden = view.fitted;
});
