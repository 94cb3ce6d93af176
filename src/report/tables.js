// The figures and tables. Text from the trace reaches the page through textContent alone.

/** @param {Element} parent @param {string} tag */
function append(parent, tag, text = "", className = "") {
  return parent.appendChild(
    Object.assign(document.createElement(tag), { textContent: text, className }),
  );
}

/** @typedef {{ names: string[], count: number, bytes: number }} Group */

/**
 * Sums blocks by key.
 * @param {(block: number) => number | null} keyOf null leaves a block out
 * @param {(key: number) => string[]} namesOf
 * @returns {Group[]} in order of key
 */
function group(keyOf, namesOf) {
  const groups = new Map();
  for (let i = 0; i < blockCount; i++) {
    const key = keyOf(i);
    if (key === null) continue;
    if (!groups.has(key)) groups.set(key, { names: namesOf(key), count: 0, bytes: 0 });
    groups.get(key).count++;
    groups.get(key).bytes += blocks.bytes[i];
  }
  return [...groups].sort(([a], [b]) => a - b).map(([, g]) => g);
}

/** @param {string} id @param {string[]} headings @param {Group[]} groups @param {"count" | "bytes"} measure */
function showTable(id, headings, groups, measure) {
  const table = document.getElementById(id);
  if (groups.length === 0) return void append(append(table, "tr"), "td", "None.", "note");
  const head = append(table, "tr");
  for (const heading of headings) append(head, "th", heading);
  for (const heading of ["blocks", "bytes", ""]) append(head, "th", heading, "number");

  const most = Math.max(...groups.map((g) => g[measure]), 1);
  for (const g of groups) {
    const row = append(table, "tr");
    for (const name of g.names) append(row, "td", name);
    append(row, "td", formatCount(g.count), "number");
    append(row, "td", formatBytes(g.bytes), "number");
    append(append(row, "td", "", "share"), "div", "", "bar").style.width =
      `${(100 * g[measure]) / most}%`;
  }
}

/** @param {string} id @param {(block: number) => boolean} includes */
function showBySite(id, includes) {
  const longest = 25;
  const namesOf = (site) => [
    data.sites[site].label || "(no label)",
    data.sites[site].place,
    data.sites[site].kind,
  ];
  const groups = group((i) => (includes(i) ? blocks.site[i] : null), namesOf).sort(
    (a, b) => b.bytes - a.bytes,
  );
  const rest = groups.splice(longest);
  const sum = (field) => rest.reduce((total, g) => total + g[field], 0);
  if (rest.length > 0)
    groups.push({
      names: [`${rest.length} more`, "", ""],
      count: sum("count"),
      bytes: sum("bytes"),
    });
  showTable(id, ["label", "source line", "kind"], groups, "bytes");
  return groups.reduce((total, g) => total + g.bytes, 0);
}

/** The least power of four that is at least `value`. @param {number} value */
const bucket = (value) => 4 ** Math.ceil(Math.log2(Math.max(value, 1)) / 2);

const neverFreed = (block) => blocks.died[block] === data.events;
showBySite("peak", (i) => isLiveAt(i, peakTime));
const leakedBytes = showBySite("leaks", neverFreed);
showTable(
  "sizes",
  ["up to"],
  group(
    (i) => bucket(blocks.bytes[i]),
    (size) => [formatBytes(size)],
  ),
  "count",
);
showTable(
  "lifetimes",
  ["events, up to"],
  group(
    (i) => (neverFreed(i) ? Infinity : bucket(blocks.died[i] - blocks.born[i])),
    (events) => [events === Infinity ? "never freed" : formatCount(events)],
  ),
  "count",
);

document.title = `${data.title} · Cistern report`;
document.getElementById("title").textContent = data.title;
document.getElementById("remarks").textContent = data.remarks.join(" ");
for (const [name, value] of [
  [data.streams === 1 ? "Events" : `Events on ${data.streams} streams`, formatCount(data.events)],
  ["Peak live", formatBytes(live[peakTime])],
  ["Peak reserved", formatBytes(reserved.reduce((a, b) => Math.max(a, b)))],
  ["Smallest budget, slabs", formatBytes(data.budget.slabs)],
  ["Smallest budget, virtual", formatBytes(data.budget.virtual)],
  ["Never freed", formatBytes(leakedBytes)],
]) {
  const figure = append(document.getElementById("figures"), "div");
  append(figure, "dt", name);
  append(figure, "dd", value);
}
