// The trace, and what follows from it. Time is the number of the event.

const data = JSON.parse(document.getElementById("data").textContent);

/** @param {string} id */
const byId = (id) => document.getElementById(id);

/** @param {string} id */
const control = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** Reads a column as report.cpp's number_column wrote it. @param {string} text @param {number} most values */
function decode(text, most = text.length) {
  const values = new Float64Array(most);
  let n = 0;
  for (let i = 0, scale = 1; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code >= 94) {
      values[n] += (code - 94) * scale;
      scale *= 32;
    } else {
      values[n++] += (code - (code < 65 ? 48 : 55)) * scale;
      scale = 1;
    }
  }
  return values.subarray(0, n);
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
  return { born, died, bytes, start, site: column("site"), queue: column("queue") };
}

/** @param {string} kind */
const isBudgeted = (kind) => kind === "device" || kind === "shared";

/** @param {string} kind "budgeted" or one kind */
const describeKind = (kind) => `${kind === "budgeted" ? "device and shared" : kind} memory`;

/** The blocks of one device that a filter lets through. */
class View {
  /**
   * @param {any} device
   * @param {number} queue -1 for all
   * @param {string} kind "all", "budgeted" or one kind
   */
  constructor(device, queue, kind) {
    this.device = device;
    this.queue = queue;
    this.kind = kind;
    device.decoded ??= blocksOf(device);
    this.blocks = /** @type {ReturnType<typeof blocksOf>} */ (device.decoded);
    const { born, died, bytes, site } = this.blocks;
    /** @param {string} k */
    const keeps = (k) => kind === "all" || k === kind || (kind === "budgeted" && isBudgeted(k));
    const wanted = device.sites.map((s) => keeps(s.kind));

    /** Whether it has every block that a budget counts. */
    this.hasAllBudgeted =
      queue < 0 && device.sites.every((s) => keeps(s.kind) || !isBudgeted(s.kind));

    const shown = new Uint32Array(born.length);
    let count = 0;
    for (let i = 0; i < born.length; i++) {
      if (wanted[site[i]] && (queue < 0 || this.blocks.queue[i] === queue)) shown[count++] = i;
    }
    this.shown = shown.subarray(0, count);

    /** Bytes after each event. */
    this.live = new Float64Array(device.events + 1);
    for (const i of this.shown) {
      this.live[born[i]] += bytes[i];
      if (died[i] < device.events) this.live[died[i]] -= bytes[i];
    }
    this.peakTime = 0;
    for (let t = 1; t <= device.events; t++) {
      this.live[t] += this.live[t - 1];
      if (this.live[t] > this.live[this.peakTime]) this.peakTime = t;
    }

    /** Null for one queue, because queues share a pool. */
    this.reserved = queue < 0 ? new Float64Array(device.events + 1) : null;
    if (!this.reserved) return;
    for (const [k, changes] of Object.entries(device.reserved)) {
      for (const [i, [time, held]] of keeps(k) ? changes.entries() : [])
        this.reserved[time] += held - (changes[i - 1]?.[1] ?? 0);
    }
    for (let t = 1; t <= device.events; t++) this.reserved[t] += this.reserved[t - 1];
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

  /** @param {number} queue */
  queueName(queue) {
    return this.device.queues[queue] ?? "(not recorded)";
  }

  /** @param {number} block @returns {Holder} */
  holderOf(block) {
    return { site: this.siteOf(block), count: 1, bytes: this.blocks.bytes[block] };
  }

  /** @param {number} block */
  lifeOf(block) {
    const end = this.neverFreed(block) ? "the end" : formatCount(this.blocks.died[block]);
    return `${formatCount(this.blocks.born[block])} to ${end}`;
  }
}

/** @type {View} */
let view;

/** @param {number[]} values */
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** The least power of four that is at least `value`. @param {number} value */
function bucket(value) {
  let power = 1;
  while (power < value) power *= 4;
  return power;
}

/** @param {number} value */
const formatCount = (value) => Math.round(value).toLocaleString("en-US");

const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

/** @param {number} bytes */
const unitOf = (bytes) => Math.max(Math.floor(Math.log2(bytes) / 10), 0);

/** @param {number} bytes */
function formatBytes(bytes) {
  const unit = unitOf(bytes);
  return `${Number((bytes / 1024 ** unit).toPrecision(4))} ${units[unit]}`;
}
