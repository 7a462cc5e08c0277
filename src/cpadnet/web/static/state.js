// What the page knows, and who to tell when it changes.

export const state = {
  library: null, // the folder's name, the models and the limits
  photos: [],
  photo: null, // the selected one of `photos`
  info: null, // its size and camera settings
  edits: null, // its dials, amounts, model and strokes
  grid: null, // its tiles, as [left, top, width, height]
  backdrop: null, // a small picture of it, shown until the tiles arrive
  tool: "pan",
  split: 0.5, // as a share of the viewer's width
  splitting: true,
  original: false, // whether the key for the original is held
};

const watchers = [];

/** Calls `watcher` now, and after each update of any of the space-separated `keys`. */
export function watch(keys, watcher) {
  watchers.push([keys.split(" "), watcher]);
  watcher();
}

export function update(changes) {
  Object.assign(state, changes);
  for (const [keys, watcher] of watchers) if (keys.some((key) => key in changes)) watcher();
}

export const currentModel = () => state.library?.models.find(({ name }) => name === state.edits?.model);
