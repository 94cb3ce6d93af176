// Pointing, dragging, pinching and keys, on both charts.

const tip = byId("tip");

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

/** The block drawn nearest to a point, within `reach` pixels, or -1. @param {{ x: number, y: number }} point @param {number} reach */
function blockNear(point, reach) {
  const { width, height } = plotSize(map);
  const [x, y] = [Math.floor(point.x * width), Math.floor((1 - point.y) * height)];
  let best = { block: -1, distance: Infinity };
  for (let row = Math.max(y - reach, 0); row <= Math.min(y + reach, height - 1); row++) {
    for (let column = Math.max(x - reach, 0); column <= Math.min(x + reach, width - 1); column++) {
      const block = blockAtPixel[row * width + column] - 1;
      const distance = Math.hypot(column - x, row - y);
      if (block >= 0 && distance < best.distance) best = { block, distance };
    }
  }
  return best.block;
}

/** The block under the pointer, or -1; and the fullest moment there. @param {HTMLCanvasElement} canvas @param {PointerEvent} event */
function targetOf(canvas, event) {
  const point = pointerAt(canvas, event);
  const reach = event.pointerType === "touch" ? 12 : 4;
  const span = reach / plotSize(canvas).width;
  const slack = times.length * span < 1 ? 0 : span;
  return {
    block: canvas === map ? blockNear(point, reach) : -1,
    time: timeOfMost(view.live, point.x - slack, point.x + slack),
  };
}

/** @param {{ block: number, time: number }} target */
function describe({ block, time }) {
  if (block < 0) {
    const reserved = view.reserved ? `, ${formatBytes(view.reserved[time])} reserved` : "";
    return `event ${formatCount(time)}: ${formatBytes(view.live[time])} live${reserved}`;
  }
  const { label, place, kind } = view.siteOf(block);
  return [
    label.slice(0, 200),
    place.slice(0, 200),
    `${formatBytes(view.blocks.bytes[block])} of ${kind} memory`,
    view.device.queues.length > 0 && `queue ${view.queueName(view.blocks.queue[block])}`,
    `events ${view.lifeOf(block)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** Beside the pointer, on whichever side keeps it on the screen. @param {HTMLCanvasElement} canvas @param {PointerEvent} event */
function showTip(canvas, event) {
  tip.textContent = describe(targetOf(canvas, event));
  tip.hidden = false;
  tip.style.left = tip.style.top = "0";
  const place = (at, size, room) => Math.max(at + 14 + size <= room ? at + 14 : at - 14 - size, 0);
  const screen = document.documentElement;
  const [left, top] = [
    place(event.clientX, tip.offsetWidth, screen.clientWidth),
    place(event.clientY, tip.offsetHeight, screen.clientHeight),
  ];
  Object.assign(tip.style, { left: `${left}px`, top: `${top}px` });
}

/** The pointers that are down, each as it last was. @type {Map<number, PointerEvent>} */
const pressed = new Map();
let hasDragged = false;

/** A finger's tap on a block only names it, as pointing does. @param {HTMLCanvasElement} canvas @param {PointerEvent} event */
function pick(canvas, event) {
  const { block, time } = targetOf(canvas, event);
  if (canvas === timeline) showMoment(time);
  if (block >= 0 && event.pointerType !== "touch") openStacks([view.holderOf(block)]);
  else showTip(canvas, event);
}

/** @param {HTMLCanvasElement} canvas @param {PointerEvent} from @param {PointerEvent} to */
function drag(canvas, from, to) {
  hasDragged = true;
  const other = [...pressed.values()].find((p) => p.pointerId !== to.pointerId);
  if (other) {
    const apart = (p) => Math.max(Math.abs(p.clientX - other.clientX), 10);
    times.zoom(apart(from) / apart(to), pointerAt(canvas, other).x);
  } else {
    times.pan((from.clientX - to.clientX) / plotSize(canvas).width);
    if (canvas === map) addresses.pan((to.clientY - from.clientY) / plotSize(canvas).height);
  }
  redraw();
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
  canvas.addEventListener("pointerdown", (event) => {
    hasDragged = pressed.size > 0;
    pressed.set(event.pointerId, event);
    showTip(canvas, event);
  });
  canvas.addEventListener("click", (event) => hasDragged || pick(canvas, event));
  canvas.addEventListener("pointermove", (event) => {
    const last = pressed.get(event.pointerId);
    if (!last) return showTip(canvas, event);
    if (Math.hypot(last.clientX - event.clientX, last.clientY - event.clientY) < 3) return;
    drag(canvas, last, event);
    pressed.set(event.pointerId, event);
  });
  for (const type of /** @type {const} */ (["pointerup", "pointercancel", "pointerleave"]))
    canvas.addEventListener(type, (event) => pressed.delete(event.pointerId));
  // A finger leaves as it lifts, which is just when the tip is to be read.
  canvas.addEventListener("pointerleave", (event) => {
    if (event.pointerType !== "touch") tip.hidden = true;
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
}
timeline.addEventListener("dblclick", resetZoom);

addEventListener("scroll", () => (tip.hidden = true));
addEventListener("pointerdown", () => (tip.hidden = true), { capture: true });
