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
  /** @param {number} value */
  fractionOf(value) {
    return (value - this.from) / this.length;
  }
  /** @param {number} step */
  multiplesOf(step) {
    const first = Math.ceil(this.from / step);
    const length = Math.floor(this.at(1) / step) - first + 1;
    return Array.from({ length }, (_, i) => (first + i) * step);
  }
}

const times = new Interval();
const addresses = new Interval();
const margin = { left: 76, right: 8, top: 18, bottom: 22 };
const [timeline, map] = document.querySelectorAll("canvas");

/** @param {string} name */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** @param {HTMLCanvasElement} canvas */
const plotSize = (canvas) => ({
  width: Math.max(canvas.clientWidth - margin.left - margin.right, 1),
  height: Math.max(canvas.clientHeight - margin.top - margin.bottom, 1),
});

/** The least of 1, 2, 5, 10, 20... that is at least `value`. @param {number} value */
function roundStep(value) {
  const power = 10 ** Math.max(Math.floor(Math.log10(value)), 0);
  return [1, 2, 5, 10].map((digit) => digit * power).find((step) => step >= value);
}

/** Exact, however far the axis is zoomed. @param {number} bytes @param {number} step */
function formatTick(bytes, step) {
  if (bytes <= 8 * step) return formatBytes(bytes);
  return `${formatCount(bytes / 1024 ** unitOf(step))} ${units[unitOf(step)]}`;
}

/**
 * Clears a canvas and draws its axes. The pen's origin is then the plot's top left.
 * @param {HTMLCanvasElement} canvas @param {Interval} bytes
 */
function drawFrame(canvas, bytes) {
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
  const step = 2 ** Math.max(Math.ceil(Math.log2(bytes.length / 6)), 0);
  for (const tick of bytes.multiplesOf(step)) {
    const y = height * (1 - bytes.fractionOf(tick));
    pen.fillRect(-4, y - 0.5, 4, 1);
    pen.fillText(formatTick(tick, step), -7, y + 4, margin.left - 7);
  }

  // The last label may be pushed to the left of its place, so each has half as much room again.
  pen.textAlign = "center";
  const widest = pen.measureText(formatCount(times.at(1))).width;
  const room = Math.max(1.5 * widest + 8, width / 10);
  for (const event of times.multiplesOf(roundStep((times.length * room) / width))) {
    const x = width * times.fractionOf(event);
    pen.fillRect(x - 0.5, height, 1, 4);
    pen.fillText(formatCount(event), Math.min(x, width + margin.right - widest / 2), height + 16);
  }
  return { pen, width, height };
}

/** Marks the peak and the chosen moment. @param {ReturnType<typeof drawFrame>} frame */
function drawMoments({ pen, width, height }) {
  /** Returns its place, if that is in the window. @param {number} event @param {number[]} dashes */
  const drawLine = (event, dashes) => {
    const x = width * times.fractionOf(event + 0.5);
    if (x < 0 || x > width || view.shown.length === 0) return null;
    pen.setLineDash(dashes);
    pen.beginPath();
    pen.moveTo(x, -3);
    pen.lineTo(x, height);
    pen.stroke();
    return x;
  };
  pen.lineWidth = 1;
  pen.strokeStyle = pen.fillStyle = colour("ink");
  if (moment !== view.peakTime) drawLine(moment, []);
  const x = drawLine(view.peakTime, [3, 4]);
  if (x === null) return;
  const text = `peak ${formatBytes(view.live[view.peakTime])}`;
  const half = pen.measureText(text).width / 2;
  pen.fillText(text, Math.min(Math.max(x, half), width - half), -6);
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
  const reservedColumns = view.reserved ? thinned(view.reserved) : [];
  const top = Math.max(...reservedColumns, ...liveColumns, 1);
  const bytes = new Interval();
  bytes.cover(top, 1);
  const frame = drawFrame(timeline, bytes);
  const { pen, height } = frame;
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
    const fraction = times.fractionOf(event);
    if (fraction >= 0 && fraction <= 1) pen.fillRect(fraction * (width - 3), 0, 3, length);
  };
  pen.fillStyle = colour("spilled");
  for (const { events } of spillsInView()) for (const event of events) tick(event, height / 10);
  pen.fillStyle = colour("failed");
  for (const { events } of view.device.failures) tick(events, height);
  drawMoments(frame);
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
  const frame = drawFrame(map, addresses);
  const { pen, width, height } = frame;
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const channels = palette.flatMap((hex) => `${hex}ff`.match(/\w\w/g));
  const inks = new Uint32Array(Uint8Array.from(channels, (pair) => parseInt(pair, 16)).buffer);
  placeBlocks();
  for (let p = 0; p < pixels.length; p++) {
    if (blockAtPixel[p] !== 0) pixels[p] = inks[colourOfBlock[blockAtPixel[p] - 1]];
  }
  const layer = new OffscreenCanvas(width, height);
  layer.getContext("2d").putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(layer, 0, 0);
  drawMoments(frame);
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
