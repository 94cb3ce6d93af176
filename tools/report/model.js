// The trace, and what follows from it. Time is the number of the event.

const data = JSON.parse(document.getElementById("data").textContent);

/** @param {string} id */
const byId = (id) => document.getElementById(id);

/** @param {string} id */
const control = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** Reads a column as report.cpp's number_column wrote it. @param {string} text @param {number} count */
function decode(text, count) {
  const values = new Float64Array(count);
  for (let i = 0, n = 0, scale = 1; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code >= 94) {
      values[n] += (code - 94) * scale;
      scale *= 32;
    } else {
      values[n++] += (code - (code < 65 ? 48 : 55)) * scale;
      scale = 1;
    }
  }
  return values;
}

/** A device's blocks in order of allocation, as one array for each property. @param {any} device */
function blocksOf(device) {
  const column = (name) => decode(device.blocks[name], device.blocks.count);
  const [born, died, bytes, start, sizes] = ["born", "life", "size", "start", "sizes"].map(column);
  for (let i = 0, end = 0; i < born.length; i++) {
    born[i] += born[i - 1] ?? 0;
    died[i] = died[i] === 0 ? device.events : born[i] + died[i];
    bytes[i] = sizes[bytes[i]];
    start[i] = end + (start[i] % 2 === 0 ? start[i] / 2 : -(start[i] + 1) / 2);
    end = start[i] + bytes[i];
  }
  return { born, died, bytes, start, site: column("site"), stream: column("stream") };
}

/** @param {string} kind */
const isBudgeted = (kind) => kind === "device" || kind === "shared";

/** The blocks of one device that the page's controls let through. */
class View {
  /**
   * @param {any} device
   * @param {number} stream -1 for all
   * @param {string} kind "all", "budgeted" or one kind
   */
  constructor(device, stream, kind) {
    this.device = device;
    device.decoded ??= blocksOf(device);
    this.blocks = /** @type {ReturnType<typeof blocksOf>} */ (device.decoded);
    const { born, died, bytes, site } = this.blocks;
    const wanted = device.sites.map(
      (s) => kind === "all" || s.kind === kind || (kind === "budgeted" && isBudgeted(s.kind)),
    );
    const shown = new Uint32Array(born.length);
    let count = 0;
    for (let i = 0; i < born.length; i++) {
      if (wanted[site[i]] && (stream < 0 || this.blocks.stream[i] === stream)) shown[count++] = i;
    }
    this.shown = shown.subarray(0, count);

    /** Bytes after each event. */
    this.live = new Float64Array(device.events + 1);
    this.reserved = new Float64Array(device.events + 1);
    for (const i of this.shown) {
      this.live[born[i]] += bytes[i];
      if (died[i] < device.events) this.live[died[i]] -= bytes[i];
    }
    this.peakTime = 0;
    for (let t = 1; t <= device.events; t++) {
      this.live[t] += this.live[t - 1];
      if (this.live[t] > this.live[this.peakTime]) this.peakTime = t;
    }
    for (const [i, [time, held]] of device.reserved.entries())
      this.reserved.fill(held, time, device.reserved[i + 1]?.[0]);
  }

  /** @param {number} block @param {number} time */
  isLiveAt(block, time) {
    return this.blocks.born[block] <= time && time < this.blocks.died[block];
  }

  /** @param {number} block */
  neverFreed(block) {
    return this.blocks.died[block] === this.device.events;
  }

  /** @param {number} block */
  siteOf(block) {
    return this.device.sites[this.blocks.site[block]];
  }

  /** @param {number} stream */
  streamName(stream) {
    return this.device.streams[stream] ?? "(not recorded)";
  }

  /** @param {number} block */
  lifeOf(block) {
    const end = this.neverFreed(block) ? "the end" : formatCount(this.blocks.died[block]);
    return `${formatCount(this.blocks.born[block])} to ${end}`;
  }
}

/** @type {View} */
let view;

/** @param {number} value */
const formatCount = (value) => Math.round(value).toLocaleString("en-US");

/** @param {number} bytes */
function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let unit = 0;
  for (; bytes >= 1024 && unit < units.length - 1; unit++) bytes /= 1024;
  return `${Number(bytes.toPrecision(4))} ${units[unit]}`;
}
