// The two charts, which share a window of time. A frame costs one pass over the events in view.

/** A range within [0, whole] that can be zoomed and panned. */
class Interval {
  /** @param {number} whole @param {number} least */
  constructor(whole, least) {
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

const times = new Interval(data.events, 8);
const addresses = new Interval(data.span, 1024);
const margin = { left: 76, right: 8, top: 8, bottom: 22 };
const [timeline, map] = document.querySelectorAll("canvas");
const tip = document.getElementById("tip");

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
  for (let step = 0; step <= 4; step++) {
    pen.textAlign = "right";
    pen.fillText(formatBytes(bytesAt(step / 4)), -6, height * (1 - step / 4) + 4);
    pen.textAlign = /** @type {const} */ (["left", "center", "center", "center", "right"])[step];
    pen.fillText(formatCount(times.at(step / 4)), (width * step) / 4, height + 16);
  }
  return { pen, width, height };
}

/** The greatest value under each column of pixels, so that no spike is lost. @param {Float64Array} series */
function columnMaxima(series, columns) {
  return Array.from({ length: columns }, (_, x) => {
    let most = 0;
    for (let t = Math.floor(times.at(x / columns)); t < times.at((x + 1) / columns); t++)
      most = Math.max(most, series[t] ?? 0);
    return most;
  });
}

function drawTimeline() {
  const liveColumns = columnMaxima(live, plotSize(timeline).width);
  const reservedColumns = columnMaxima(reserved, liveColumns.length);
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
}

// Legible on both backgrounds. As pixels: alpha, blue, green, red.
const palette = [
  0xffc98a3b, 0xff3c8fe8, 0xff6aa84f, 0xff5a5ad9, 0xffc9749a, 0xffb8b02f, 0xffb07fd6, 0xff2fb0c4,
];

/** Blocks share a colour if they share a source line; without source lines, a size. @param {number} block */
const colourOf = (block) =>
  palette[
    (data.sites.length > 1
      ? blocks.site[block]
      : Math.floor(2 * Math.log2(blocks.bytes[block] + 1))) % palette.length
  ];

// Blocks are written straight into pixels: a canvas call for each would take seconds.
function drawMap() {
  const { pen, width, height } = drawFrame(map, (fraction) => addresses.at(fraction));
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const perEvent = width / times.length;
  const perByte = height / addresses.length;
  for (let i = 0; i < blockCount && blocks.born[i] < times.at(1); i++) {
    const left = Math.max(Math.floor((blocks.born[i] - times.from) * perEvent), 0);
    const right = Math.min(Math.ceil((blocks.died[i] - times.from) * perEvent), width);
    const offset = blocks.start[i] - addresses.from;
    const low = Math.max(Math.floor(offset * perByte), 0);
    const high = Math.min(Math.ceil((offset + blocks.bytes[i]) * perByte), height);
    if (right <= left) continue;
    const seam = high - low > 4 ? 1 : 0;
    const pixel = colourOf(i);
    for (let row = height - high + seam; row < height - low; row++) {
      for (let p = row * width + left; p < row * width + right; p++) pixels[p] = pixel;
    }
  }
  const layer = new OffscreenCanvas(width, height);
  layer.getContext("2d").putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(layer, 0, 0);
}

function draw() {
  drawTimeline();
  drawMap();
  document.getElementById("window").textContent =
    `events ${formatCount(times.from)} to ${formatCount(times.at(1))}`;
}

let frameRequested = false;
function redraw() {
  if (frameRequested) return;
  frameRequested = true;
  requestAnimationFrame(() => {
    frameRequested = false;
    draw();
  });
}

/** Where the pointer is, as fractions of the plot from its bottom left. @param {HTMLCanvasElement} canvas @param {MouseEvent} event */
function pointerAt(canvas, event) {
  const box = canvas.getBoundingClientRect();
  const { width, height } = plotSize(canvas);
  const clamp = (fraction) => Math.min(Math.max(fraction, 0), 1);
  return {
    x: clamp((event.clientX - box.left - margin.left) / width),
    y: clamp(1 - (event.clientY - box.top - margin.top) / height),
  };
}

/** @param {HTMLCanvasElement} canvas @param {{ x: number, y: number }} point */
function describe(canvas, point) {
  const time = Math.min(Math.floor(times.at(point.x)), Math.max(data.events - 1, 0));
  const summary = `event ${formatCount(time)}: ${formatBytes(live[time])} live, ${formatBytes(reserved[time])} reserved`;
  const address = addresses.at(point.y);
  for (let i = 0; canvas === map && i < blockCount && blocks.born[i] <= time; i++) {
    if (
      !isLiveAt(i, time) ||
      address < blocks.start[i] ||
      address >= blocks.start[i] + blocks.bytes[i]
    )
      continue;
    const { label, place, kind } = data.sites[blocks.site[i]];
    const life = `events ${formatCount(blocks.born[i])} to ${neverFreed(i) ? "the end" : formatCount(blocks.died[i])}`;
    return [label, place, `${formatBytes(blocks.bytes[i])} of ${kind} memory`, life]
      .filter(Boolean)
      .join("\n");
  }
  return summary;
}

function resetZoom() {
  times.reset();
  addresses.reset();
  redraw();
}

for (const canvas of [timeline, map]) {
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const factor = 1.002 ** (event.deltaY || event.deltaX);
    if (event.shiftKey && canvas === map) addresses.zoom(factor, pointerAt(canvas, event).y);
    else times.zoom(factor, pointerAt(canvas, event).x);
    redraw();
  });
  canvas.addEventListener("pointermove", (event) => {
    if (event.buttons === 1) {
      times.pan(-event.movementX / plotSize(canvas).width);
      if (canvas === map) addresses.pan(event.movementY / plotSize(canvas).height);
      redraw();
    }
    tip.textContent = describe(canvas, pointerAt(canvas, event));
    tip.hidden = false;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24)}px`;
    tip.style.top = `${event.clientY + 14}px`;
  });
  canvas.addEventListener("keydown", (event) => {
    const moves = {
      "+": () => times.zoom(0.5, 0.5),
      "-": () => times.zoom(2, 0.5),
      ArrowLeft: () => times.pan(-0.2),
      ArrowRight: () => times.pan(0.2),
    };
    moves[event.key]?.();
    redraw();
  });
  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
  canvas.addEventListener("dblclick", resetZoom);
}

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  draw();
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
systemIsDark.addEventListener("change", () => setTheme(systemIsDark.matches));
document
  .getElementById("theme")
  .addEventListener("click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
document.getElementById("reset").addEventListener("click", resetZoom);
addEventListener("resize", redraw);
setTheme(systemIsDark.matches);
