// The tiles of one picture, before or after, and the one request that keeps those in view up to date.

import { request, whyCutOff } from "./api.js";

const MAX_BYTES = 64 << 20; // of tiles out of view
// How long an outdated request may go on. Without this a dragged slider would never show anything.
const GRACE_MS = 80;

/** Cuts a response into pictures of the given [width, height] sizes, as its RGBA bytes arrive. */
async function* pictures(response, sizes) {
  const reader = response.body.getReader();
  let chunk = new Uint8Array();
  for (const [width, height] of sizes) {
    const picture = new ImageData(width, height);
    for (let filled = 0; filled < picture.data.length; ) {
      if (!chunk.length) chunk = (await reader.read().catch(() => ({}))).value;
      if (!chunk) throw await whyCutOff();
      const part = chunk.subarray(0, picture.data.length - filled);
      picture.data.set(part, filled);
      filled += part.length;
      chunk = chunk.subarray(part.length);
    }
    yield picture;
  }
  await reader.read(); // an unfinished response would cost its connection
}

/** What of a [left, top, width, height] box lies within another, if there is another. */
function cut(box, within = box) {
  const [left, top] = [0, 1].map((axis) => Math.max(box[axis], within[axis]));
  const [right, bottom] = [0, 1].map((axis) => Math.min(box[axis] + box[axis + 2], within[axis] + within[axis + 2]));
  return [left, top, right - left, bottom - top];
}

export class Layer {
  #tiles = new Map(); // by number, least recently renewed first
  #wanted = { stamps: new Map() };
  #flight = null;
  #completed = 0; // when no tile was last missing

  constructor(changed, failed) {
    Object.assign(this, { changed, failed });
  }

  /** A tile's `bitmap`, and the `box` of the photo that it shows. */
  get = (index) => this.#tiles.get(index);

  /** Whether all that is wanted of a tile is here, be it outdated. */
  covers = (index) => {
    const [tile, needed] = [this.get(index), cut(this.#wanted.grid[index], this.#wanted.within)];
    return tile && cut(needed, tile.box).every((value, place) => value === needed[place]);
  };

  #current = (index) => this.get(index)?.stamp === this.#wanted.stamps.get(index);

  /** The wanted tiles that are absent or outdated, in the order wanted, but any that a drag has starved first. */
  missing() {
    const renewed = (index) => Math.max(this.#tiles.get(index)?.round ?? 0, this.#completed);
    return [...this.#wanted.stamps.keys()]
      .filter((index) => !this.#current(index) || !this.covers(index))
      .sort((a, b) => renewed(a) - renewed(b));
  }

  /**
   * Asks for tiles, or for what of them lies `within` a box.
   * `stamps` maps each one's number to a text that changes whenever its pixels would.
   */
  want(wanted) {
    if (wanted.grid !== this.#wanted.grid) {
      this.#flight?.abort();
      for (const index of [...this.#tiles.keys()]) this.#forget(index);
    }
    this.#wanted = wanted;
    const flight = this.#flight;
    if (!flight) return void this.#fetch();
    const stale = flight.pending.some((index) => flight.stamps.get(index) !== wanted.stamps.get(index));
    if (stale) setTimeout(() => flight.abort(), flight.began + GRACE_MS - performance.now());
  }

  async #fetch() {
    const tiles = this.missing();
    if (!tiles.length) return void (this.#completed = performance.now());
    const { photo, grid, edits, original, reduction, stamps } = this.#wanted;
    const began = performance.now();
    const flight = (this.#flight = Object.assign(new AbortController(), { stamps, began, pending: [...tiles] }));
    const reduced = (start, length) => Math.ceil((start + length) / reduction) - Math.ceil(start / reduction);
    // A tile that is current lacks a part because the view is moving, and will soon lack another.
    const within = tiles.some(this.#current) ? undefined : this.#wanted.within;
    const sizes = tiles.map((index) => cut(grid[index], within)).map(([x, y, w, h]) => [reduced(x, w), reduced(y, h)]);
    try {
      const body = { edits, original, reduction, tiles, within };
      const response = await request("POST", `photos/${photo.id}/tiles`, body, flight.signal);
      for await (const picture of pictures(response, sizes)) {
        const bitmap = await createImageBitmap(picture);
        flight.signal.throwIfAborted();
        const index = flight.pending.shift();
        this.#keep(index, { bitmap, box: cut(grid[index], within), stamp: stamps.get(index), round: began });
        this.changed(index, this.missing());
      }
    } catch (error) {
      if (!flight.signal.aborted) return this.failed(error);
    } finally {
      this.#flight = null;
    }
    this.#fetch();
  }

  #keep(index, tile) {
    this.#forget(index);
    this.#tiles.set(index, tile);
    let bytes = 0;
    for (const [other, { bitmap }] of [...this.#tiles].reverse()) {
      if (this.#wanted.stamps.has(other)) continue;
      bytes += 4 * bitmap.width * bitmap.height;
      if (bytes > MAX_BYTES) this.#forget(other);
    }
  }

  #forget(index) {
    this.get(index)?.bitmap.close();
    this.#tiles.delete(index);
  }
}
