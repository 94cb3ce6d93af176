// The figures, the tables and the account of a failure, for the blocks in view.

/**
 * Sums blocks by key.
 * @param {(block: number) => number | string | null} keyOf null leaves a block out
 * @returns {{ key: any, count: number, bytes: number, atPeak: number }[]}
 */
function group(keyOf) {
  const groups = new Map();
  for (const i of view.shown) {
    const key = keyOf(i);
    if (key === null) continue;
    let sum = groups.get(key);
    if (!sum) {
      sum = { key, count: 0, bytes: 0, atPeak: 0 };
      groups.set(key, sum);
    }
    sum.count++;
    sum.bytes += view.blocks.bytes[i];
    if (view.isLiveAt(i, view.peakTime)) sum.atPeak += view.blocks.bytes[i];
  }
  return [...groups.values()];
}

const siteColumns = textColumns("label", "source line", "kind");

/** @param {any} site @param {(string | number)[]} more @returns {Row} */
const siteRow = (site, ...more) => ({
  cells: [site.label || "(no label)", site.place, site.kind, ...more],
  title: site.stack,
});

/** Returns their bytes. @param {string} id @param {(block: number) => boolean} includes */
function showBySite(id, includes) {
  const groups = group((i) => (includes(i) ? view.blocks.site[i] : null));
  groups.sort((a, b) => b.bytes - a.bytes);
  const rows = groups.map((g) => siteRow(view.device.sites[g.key], g.count, g.bytes));
  new Table(id, [...siteColumns, countColumn("blocks"), bytesColumn("bytes")], rows);
  return groups.reduce((total, g) => total + g.bytes, 0);
}

function showLargest() {
  const listed = 100;
  const { bytes, stream } = view.blocks;
  const largest = [];
  for (const i of view.shown) {
    if (largest.length === listed && bytes[i] <= bytes[largest.at(-1)]) continue;
    largest.splice(
      [...largest, i].findIndex((j) => j === i || bytes[j] < bytes[i]),
      0,
      i,
    );
    largest.length = Math.min(largest.length, listed);
  }
  const rows = largest.map((i) => {
    const atPeak = view.isLiveAt(i, view.peakTime) ? "yes" : "no";
    return siteRow(view.siteOf(i), view.streamName(stream[i]), view.lifeOf(i), atPeak, bytes[i]);
  });
  new Table(
    "largest",
    [...siteColumns, ...textColumns("queue", "events", "live at the peak"), bytesColumn("bytes")],
    rows,
  );
}

/** @param {string} id @param {Column} first @param {(block: number) => any} keyOf @param {(key: any) => any} cellOf */
function showTotals(id, first, keyOf, cellOf = (key) => key) {
  const groups = group(keyOf).sort((a, b) => (a.key < b.key ? -1 : 1));
  const rows = groups.map((g) => ({ cells: [cellOf(g.key), g.count, g.bytes, g.atPeak] }));
  new Table(
    id,
    [
      first,
      countColumn("blocks"),
      bytesColumn("allocated in all"),
      bytesColumn("live at the peak"),
    ],
    rows,
  );
}

/** The least power of four that is at least `value`. @param {number} value */
function bucket(value) {
  let power = 1;
  while (power < value) power *= 4;
  return power;
}

/** @param {string} id @param {string[][]} figures name, value and note */
function showFigures(id, figures) {
  byId(id).replaceChildren();
  for (const [name, value, note] of figures) {
    const figure = append(byId(id), "div");
    append(figure, "dt", name);
    append(figure, "dd", value);
    if (note) append(figure, "dd", note, "note");
  }
}

/** @param {number} event @param {string} time */
const describeMoment = (event, time) =>
  `at event ${formatCount(event)}${time ? `, time ${time}` : ""}`;

function showSummary() {
  const { device, blocks } = view;
  showBySite("peak", (i) => view.isLiveAt(i, view.peakTime));
  const leaked = showBySite("leaks", (i) => view.neverFreed(i));
  showLargest();
  showTotals(
    "streams",
    { name: "queue" },
    (i) => blocks.stream[i],
    (stream) => view.streamName(stream),
  );
  showTotals("kinds", { name: "kind" }, (i) => view.siteOf(i).kind);
  showTotals("sizes", bytesColumn("up to"), (i) => bucket(blocks.bytes[i]));
  showTotals(
    "lifetimes",
    { name: "events, up to", format: (n) => (n === Infinity ? "never freed" : formatCount(n)) },
    (i) => (view.neverFreed(i) ? Infinity : bucket(blocks.died[i] - blocks.born[i])),
  );

  const clock = view.peakTime === device.peak.events - 1 ? device.peak.time : "";
  const scope = `all device and shared memory${device.wanted ? ", with the failed requests" : ""}`;
  const streams = device.streams.length;
  byId("remarks").textContent = [...data.remarks, ...device.remarks].join(" ");
  showFigures("figures", [
    [streams > 1 ? `Events on ${streams} streams` : "Events", formatCount(device.events)],
    ["Peak live", formatBytes(view.live[view.peakTime]), describeMoment(view.peakTime, clock)],
    ...(device.wanted ? [["Peak wanted", formatBytes(device.wanted), scope]] : []),
    [
      "Peak reserved",
      device.peakReserved,
      "the most on either backing, with or without its budget",
    ],
    ["Smallest budget, slabs", device.budget.slabs, scope],
    ["Smallest budget, virtual", device.budget.virtual, scope],
    ["Never freed", formatBytes(leaked)],
  ]);
}

function showSpills() {
  const { spills } = view.device;
  byId("spills-section").hidden = byId("spilled-key").hidden = spills.length === 0;
  new Table(
    "spills",
    [
      ...textColumns("label", "place", "first", "last"),
      countColumn("times"),
      bytesColumn("spilled"),
    ],
    spills.map(({ site, events, first, last, bytes }) => ({
      cells: [
        site.label,
        site.place,
        describeMoment(events[0], first),
        describeMoment(events.at(-1), last),
        events.length,
        bytes,
      ],
    })),
  );
}

function showFailure() {
  const failure = view.device.failures[Number(control("failure").value)];
  byId("failure-section").hidden = byId("failed-key").hidden = !failure;
  if (!failure) return;
  const { label, place, kind, stack } = failure.site;
  byId("request").textContent = [
    `A request for ${formatBytes(failure.bytes)} of ${kind} memory`,
    label && `labelled “${label}”`,
    place && `from ${place}`,
    view.device.streams.length > 0 && `on queue ${view.streamName(failure.stream)}`,
    `failed ${describeMoment(failure.events, failure.time)}.`,
  ]
    .filter(Boolean)
    .join(" ");
  byId("request").title = stack ?? "";

  const pending = Object.entries(failure.pending);
  const source = failure.simulated
    ? "simulated, under the least budget that gets this far"
    : "as recorded";
  showFigures("failure-figures", [
    ["Live then", formatBytes(failure.live)],
    [
      "Pending then",
      formatBytes(pending.reduce((sum, [, bytes]) => sum + bytes, 0)),
      pending.map(([queue, bytes]) => `${formatBytes(bytes)} on queue ${queue}`).join(", "),
    ],
    [
      "Lost to fragmentation",
      formatBytes(failure.fragmented),
      `of ${formatBytes(failure.reserved)} reserved, ${source}`,
    ],
  ]);
  const hopeless = isBudgeted(kind)
    ? "No device could grant it; is the size right?"
    : "No device budget counts this kind of memory: the host had no more.";
  byId("remedy").textContent =
    failure.slabs === "none"
      ? hopeless
      : `Replayed, it succeeds under a budget of ${failure.slabs}, or of ${failure.virtual} with CISTERN_BACKING=virtual.`;
  showBySite("holders", (i) => view.isLiveAt(i, failure.events - 1));
}

/** What a device's view starts with. @param {any} device */
const usualKind = (device) => (device.sites.some((s) => isBudgeted(s.kind)) ? "budgeted" : "all");

function showDevices() {
  byId("devices-section").hidden = data.devices.length < 2;
  if (data.devices.length < 2) return;
  const rows = data.devices.map((device) => {
    const whole = new View(device, -1, usualKind(device));
    const { slabs, virtual } = device.budget;
    return {
      cells: [
        device.name,
        slabs,
        virtual,
        device.failures.length,
        device.events,
        whole.live[whole.peakTime],
      ],
    };
  });
  const columns = textColumns("device", "smallest budget, slabs", "smallest budget, virtual");
  new Table(
    "devices",
    [...columns, countColumn("failures shown"), countColumn("events"), bytesColumn("peak live")],
    rows,
  );
}
