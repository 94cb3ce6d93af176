// What is live at one moment, as a flame graph and as a table. Callers are above what they call.

/** The event after which the blocks are shown. */
let moment = 0;

class FlameNode {
  bytes = 0;
  /** @type {Map<string, FlameNode>} */
  children = new Map();
  /** Those whose stacks end here. @type {Holder[]} */
  holders = [];

  /** @param {string} text @param {string} from @param {FlameNode} [parent] */
  constructor(text, from, parent) {
    this.text = text;
    this.from = from;
    this.parent = parent;
  }

  /** @param {Holder} holder */
  add(holder) {
    let node = /** @type {FlameNode} */ (this);
    node.bytes += holder.bytes;
    for (const { text, from } of pathOf(holder.site)) {
      if (!node.children.has(text)) node.children.set(text, new FlameNode(text, from, node));
      node = node.children.get(text);
      node.bytes += holder.bytes;
    }
    node.holders.push(holder);
  }
}

/** Outermost first. A site with no stack has its place, and then its label. @param {any} site */
function pathOf(site) {
  const frames = framesOf(site).filter((frame) => frame.from !== "plumbing");
  if (frames.length > 0) return frames.reverse();
  const texts = [site.place, site.label || (site.place ? "" : "(no label)")];
  return texts.filter(Boolean).map((text) => ({ text, from: site.place ? "user" : "library" }));
}

/** `focus` and its callers take the whole width. @param {FlameNode} focus */
function drawFlame(focus) {
  const thinnest = focus.bytes / 500;
  const graph = byId("flame");
  graph.replaceChildren();
  let rows = 0;

  /** @param {FlameNode} node @param {number} row @param {number} before bytes to its left */
  const drawBox = (node, row, before) => {
    const size = formatBytes(node.bytes);
    const box = append(graph, "button", "", node.from);
    append(box, "span", node.text.replace(/^\S*\/(?=[^/\s]+\.py\b)/, ""));
    append(box, "span", size);
    box.title = `${node.text}\n${size}`;
    box.style.top = `calc(${row} * var(--row))`;
    box.style.left = `${(100 * before) / focus.bytes || 0}%`;
    box.style.width = `${100 * Math.min(node.bytes / focus.bytes || 1, 1)}%`;
    const opens = node.holders.length > 0 && (node.children.size === 0 || node === focus);
    box.addEventListener("click", () => (opens ? openStacks(node.holders) : drawFlame(node)));
    rows = Math.max(rows, row + 1);
  };

  /** @param {FlameNode} node @param {number} row @param {number} before */
  const drawTree = (node, row, before) => {
    drawBox(node, row, before);
    for (const child of [...node.children.values()].sort((a, b) => b.bytes - a.bytes)) {
      if (child.bytes > thinnest) drawTree(child, row + 1, before);
      before += child.bytes;
    }
  };

  const callers = [];
  for (let node = focus.parent; node; node = node.parent) callers.unshift(node);
  for (const [row, node] of callers.entries()) drawBox(node, row, 0);
  drawTree(focus, callers.length, 0);
  graph.style.height = `calc(${rows} * var(--row))`;
}

/** @param {number} event */
function showMoment(event) {
  moment = Math.min(Math.max(Math.round(event) || 0, 0), Math.max(view.device.events - 1, 0));
  const isPeak = moment === view.peakTime;
  byId("moment-title").textContent =
    `Live at ${isPeak ? "the peak" : `event ${formatCount(moment)}`}`;
  byId("to-peak").hidden = byId("moment-key").hidden = isPeak;
  control("moment").value = String(moment);

  const holders = holdersIn(view, (i) => view.isLiveAt(i, moment));
  const root = new FlameNode("all", "library");
  for (const holder of holders) root.add(holder);
  drawFlame(root);
  showByLine("live", holders);
  draw();
}
