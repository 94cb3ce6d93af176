// The trace, and what follows from it. Time is the number of the event.

const data = JSON.parse(document.getElementById("data").textContent);
const blocks = data.blocks;
const blockCount = blocks.born.length;

/** Live bytes after each event. */
const live = new Float64Array(data.events + 1);
for (let i = 0; i < blockCount; i++) {
  live[blocks.born[i]] += blocks.bytes[i];
  if (blocks.died[i] < data.events) live[blocks.died[i]] -= blocks.bytes[i];
}
let peakTime = 0;
for (let t = 1; t <= data.events; t++) {
  live[t] += live[t - 1];
  if (live[t] > live[peakTime]) peakTime = t;
}

/** Reserved bytes after each event. */
const reserved = new Float64Array(data.events + 1);
for (const [i, [time, bytes]] of data.reserved.entries())
  reserved.fill(bytes, time, data.reserved[i + 1]?.[0]);

/** @param {number} block @param {number} time */
const isLiveAt = (block, time) => blocks.born[block] <= time && time < blocks.died[block];

/** @param {number} value */
const formatCount = (value) => Math.round(value).toLocaleString("en-US");

/** @param {number} bytes */
function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; bytes >= 1024 && unit < units.length - 1; unit++) bytes /= 1024;
  return `${Number(bytes.toPrecision(4))} ${units[unit]}`;
}
