// The two charts, which share a window of time. A frame costs one pass over the events in view.

/** A range within [0, whole] that can be zoomed and panned. */
class Interval {
  whole = 1;
  least = 1;
  from = 0;
  length = 1;

  /** @param {number} whole @param {number} least the narrowest window */
  cover(whole, least) {
    this.whole = Math.max(whole, 1);
    this.least = Math.min(least, this.whole);
    this.reset();
  }
  reset() {
    this.from = 0;
    this.length = this.whole;
  }
  /** @param {number} fraction */
  at(fraction) {
    return this.from + fraction * this.length;
  }
  /** @param {number} fraction of the window's length */
  pan(fraction) {
    this.from = Math.min(Math.max(this.at(fraction), 0), this.whole - this.length);
  }
  /** @param {number} factor @param {number} fraction the point that stays put */
  zoom(factor, fraction) {
    this.from = this.at(fraction);
    this.length = Math.min(Math.max(this.length * factor, this.least), this.whole);
    this.pan(-fraction);
  }
}

const times = new Interval();
const addresses = new Interval();
const margin = { left: 76, right: 8, top: 8, bottom: 22 };
const [timeline, map] = document.querySelectorAll("canvas");

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** @param {HTMLCanvasElement} canvas */
const plotSize = (canvas) => ({
  width: Math.max(canvas.clientWidth - margin.left - margin.right, 1),
  height: Math.max(canvas.clientHeight - margin.top - margin.bottom, 1),
});

/**
 * Clears a canvas and draws its axes. The pen's origin is then the plot's top left.
 * @param {HTMLCanvasElement} canvas @param {(fraction: number) => number} bytesAt
 */
function drawFrame(canvas, bytesAt) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const { width, height } = plotSize(canvas);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.translate(margin.left, margin.top);
  pen.fillStyle = colour("panel");
  pen.fillRect(0, 0, width, height);
  pen.font = "12px system-ui, sans-serif";
  pen.fillStyle = colour("faint");
  pen.textAlign = "right";
  for (let step = 0; step <= 4; step++)
    pen.fillText(formatBytes(bytesAt(step / 4)), -6, height * (1 - step / 4) + 4);

  // The first and the last lie to one side of their places, so each needs half as much room again.
  const widest = pen.measureText(formatCount(times.at(1))).width;
  const steps = Math.max(
    Math.min(Math.floor(width / (1.5 * widest + 12)), Math.floor(times.length), 4),
    1,
  );
  for (let step = 0; step <= steps; step++) {
    pen.textAlign = step === 0 ? "left" : step === steps ? "right" : "center";
    const event = Math.round(times.at(step / steps));
    const x = step % steps === 0 ? step / steps : (event - times.from) / times.length;
    pen.fillText(formatCount(event), width * x, height + 16);
  }
  return { pen, width, height };
}

/**
 * When a series is greatest between two fractions of the window, so that no spike is lost.
 * @param {Float64Array} series @param {number} from @param {number} to
 */
function timeOfMost(series, from, to) {
  const last = Math.max(view.device.events - 1, 0);
  let best = Math.min(Math.max(Math.floor(times.at(from)), 0), last);
  for (let t = best + 1, end = times.at(to); t <= last && t < end; t++)
    if (series[t] > series[best]) best = t;
  return best;
}

function drawTimeline() {
  const { width } = plotSize(timeline);
  const thinned = (series) =>
    Array.from({ length: width }, (_, x) => series[timeOfMost(series, x / width, (x + 1) / width)]);
  const liveColumns = thinned(view.live);
  const reservedColumns = thinned(view.reserved);
  const top = Math.max(...reservedColumns, ...liveColumns, 1);
  const { pen, height } = drawFrame(timeline, (fraction) => fraction * top);
  const y = (bytes) => height * (1 - bytes / top);
  pen.fillStyle = colour("live");
  for (const [x, bytes] of liveColumns.entries()) pen.fillRect(x, y(bytes), 1, height - y(bytes));
  pen.strokeStyle = colour("reserved");
  pen.lineWidth = 2;
  pen.beginPath();
  for (const [x, bytes] of reservedColumns.entries()) pen.lineTo(x, y(bytes));
  pen.stroke();
  /** @param {number} event @param {number} length */
  const tick = (event, length) => {
    const fraction = (event - times.from) / times.length;
    if (fraction >= 0 && fraction <= 1) pen.fillRect(fraction * (width - 3), 0, 3, length);
  };
  pen.fillStyle = colour("spilled");
  for (const { events } of view.device.spills) for (const event of events) tick(event, height / 10);
  pen.fillStyle = colour("failed");
  for (const { events } of view.device.failures) tick(events, height);
}

// Legible on both backgrounds. As pixels: alpha, blue, green, red.
const palette = [
  0xffc98a3b, 0xff3c8fe8, 0xff6aa84f, 0xff5a5ad9, 0xffc9749a, 0xffb8b02f, 0xffb07fd6, 0xff2fb0c4,
];

/** Without call sites, blocks share a colour if they share a size. @returns {(block: number) => number} */
function colouring() {
  const { site, stream, bytes } = view.blocks;
  const kinds = view.device.sites.map((s) =>
    ["device", "pinned", "shared", "host"].indexOf(s.kind),
  );
  if (control("colour").value === "stream") return (i) => stream[i];
  if (control("colour").value === "kind") return (i) => kinds[site[i]];
  return kinds.length > 1 ? (i) => site[i] : (i) => Math.floor(2 * Math.log2(bytes[i] + 1));
}

/** One more than the number of the block on top, row by row. */
let blockAtPixel = new Uint32Array();

// Blocks are written straight into pixels: a canvas call for each would take seconds. The thinnest
// go last, so that they stay in sight and can be pointed at.
function placeBlocks() {
  const { width, height } = plotSize(map);
  const { born, died, start, bytes } = view.blocks;
  const perEvent = width / times.length;
  const perByte = height / addresses.length;
  blockAtPixel = new Uint32Array(width * height);
  for (const thin of [false, true]) {
    for (
      let n = 0, i = view.shown[0];
      n < view.shown.length && born[i] < times.at(1);
      i = view.shown[++n]
    ) {
      if (bytes[i] * perByte < 1 !== thin) continue;
      const left = Math.max(Math.floor((born[i] - times.from) * perEvent), 0);
      const right = Math.min(Math.ceil((died[i] - times.from) * perEvent), width);
      const offset = start[i] - addresses.from;
      const low = Math.max(Math.floor(offset * perByte), 0);
      const high = Math.min(Math.ceil((offset + bytes[i]) * perByte), height);
      const seam = high - low > 4 ? 1 : 0;
      for (let row = height - high + seam; left < right && row < height - low; row++)
        blockAtPixel.fill(i + 1, row * width + left, row * width + right);
    }
  }
}

function drawMap() {
  const { pen, width, height } = drawFrame(map, (fraction) => addresses.at(fraction));
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const colourOf = colouring();
  placeBlocks();
  for (let p = 0; p < pixels.length; p++) {
    if (blockAtPixel[p] !== 0) pixels[p] = palette[colourOf(blockAtPixel[p] - 1) % palette.length];
  }
  const layer = new OffscreenCanvas(width, height);
  layer.getContext("2d").putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(layer, 0, 0);
}

function draw() {
  byId("tip").hidden = true;
  drawTimeline();
  drawMap();
  byId("window").textContent = `events ${formatCount(times.from)} to ${formatCount(times.at(1))}`;
}

let frameRequested = false;
function redraw() {
  byId("tip").hidden = true;
  if (frameRequested) return;
  frameRequested = true;
  requestAnimationFrame(() => {
    frameRequested = false;
    draw();
  });
}
