// The figures and the tables for the blocks in view.

/**
 * Sums blocks by key.
 * @param {(block: number) => number | string} keyOf
 * @returns {{ key: any, count: number, bytes: number, atPeak: number }[]}
 */
function group(keyOf) {
  const groups = new Map();
  for (const i of view.shown) {
    const key = keyOf(i);
    if (!groups.has(key)) groups.set(key, { key, count: 0, bytes: 0, atPeak: 0 });
    const total = groups.get(key);
    total.count++;
    total.bytes += view.blocks.bytes[i];
    if (view.isLiveAt(i, view.peakTime)) total.atPeak += view.blocks.bytes[i];
  }
  return [...groups.values()];
}

/** @param {string} name @returns {Column} */
const endColumn = (name) => ({
  name,
  format: (n) => (n === Infinity ? "never freed" : formatCount(n)),
});

function showLargest() {
  const listed = 100;
  const { born, died, bytes, queue } = view.blocks;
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
    const end = view.neverFreed(i) ? Infinity : died[i];
    return siteRow([view.holderOf(i)], view.queueName(queue[i]), atPeak, born[i], end, bytes[i]);
  });
  const when = [
    ...textColumns("queue", "live at the peak"),
    countColumn("from event"),
    endColumn("to event"),
  ];
  new Table("largest", [...siteColumns, ...when, bytesColumn("bytes")], rows);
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

/** "1 GiB device, 500 MiB pinned", if there are several kinds. @param {Holder[]} holders */
function describeByKind(holders) {
  const kinds = [...new Set(holders.map((h) => h.site.kind))];
  const share = (kind) => formatBytes(bytesOf(holders.filter((h) => h.site.kind === kind)));
  const isPlain = kinds.length === 1 && (kinds[0] === "device" || view.kind !== "all");
  return isPlain ? "" : kinds.map((kind) => `${share(kind)} ${kind}`).join(", ");
}

/** Those of the whole device, which would mislead beside the figures of a part. @returns {string[][]} */
function figuresOfBudget() {
  const { peak, wanted, budget } = view.device;
  if (!view.hasAllBudgeted || wanted === 0) return [];
  const failed = wanted > peak.budgeted;
  const scope = `${data.filters ? "the memory in this report" : describeKind("budgeted")}${failed ? ", with the failed requests" : ""}`;
  const isPart = peak.budgeted !== view.live[view.peakTime];
  return [
    ...(isPart
      ? [
          [
            "Peak on the device",
            formatBytes(peak.budgeted),
            `${describeKind("budgeted")}, ${describeMoment(peak.events - 1, peak.time)}`,
          ],
        ]
      : []),
    ...(failed ? [["Peak wanted", formatBytes(wanted), scope]] : []),
    ...budgetFigures("Smallest budget", budget, scope),
  ];
}

/** @param {Holder[]} leaks */
function showMainFigures(leaks) {
  const { device, blocks, shown, reserved, peakTime } = view;
  const events = 2 * shown.length - sum(leaks.map((h) => h.count));
  const queues = new Set(shown.map((i) => blocks.queue[i])).size;
  const clock = peakTime === device.peak.events - 1 ? device.peak.time : "";
  const mostReserved = reserved?.reduce((most, bytes) => Math.max(most, bytes));
  showFigures("figures", [
    ["Events", formatCount(events), queues > 1 ? `on ${queues} queues` : ""],
    ["Peak live", formatBytes(view.live[peakTime]), describeMoment(peakTime, clock)],
    ...(mostReserved
      ? [["Peak reserved", formatBytes(mostReserved), "simulated, on slabs with no budget"]]
      : []),
    ...figuresOfBudget(),
    ["Never freed", formatBytes(bytesOf(leaks)), describeByKind(leaks)],
  ]);
}

function showFilter() {
  const parts = [
    view.kind !== "all" && describeKind(view.kind),
    view.queue >= 0 && `blocks from queue ${view.queueName(view.queue)}`,
  ].filter(Boolean);
  byId("filter").parentElement.hidden = parts.length === 0;
  byId("filter").textContent = `Everything below shows only ${parts.join(", and only ")}.${
    view.hasAllBudgeted ? "" : " Budgets and spills belong to the whole device, and are hidden."
  }`;
  byId("commands-section").hidden = !view.hasAllBudgeted || view.device.replay.length === 0;
  byId("reserved-key").hidden = !view.reserved;
}

function showSummary() {
  const { blocks } = view;
  const leaks = holdersIn(view, (i) => view.neverFreed(i));
  byId("remarks").textContent = view.device.remarks.join(" ");
  showFilter();
  showMainFigures(leaks);
  showByLine("leaks", leaks);
  showLargest();
  showTotals(
    "queues",
    { name: "queue" },
    (i) => blocks.queue[i],
    (queue) => view.queueName(queue),
  );
  showTotals("kinds", { name: "kind" }, (i) => view.siteOf(i).kind);
  showTotals("sizes", bytesColumn("up to"), (i) => bucket(blocks.bytes[i]));
  showTotals("lifetimes", endColumn("events, up to"), (i) =>
    view.neverFreed(i) ? Infinity : bucket(blocks.died[i] - blocks.born[i]),
  );
}

const spillsInView = () => (view.hasAllBudgeted ? view.device.spills : []);

function showSpills() {
  const spills = spillsInView();
  byId("spills-section").hidden = byId("spilled-key").hidden = spills.length === 0;
  const clocks = new Map();
  const rows = spills.map(({ site, events, first, last, bytes }) => {
    clocks.set(events[0], first).set(events.at(-1), last);
    return { cells: [site.label, site.place, events[0], events.at(-1), events.length, bytes] };
  });
  /** @param {string} name @returns {Column} */
  const when = (name) => ({ name, format: (event) => describeMoment(event, clocks.get(event)) });
  new Table(
    "spills",
    [
      ...textColumns("label", "source line"),
      when("first"),
      when("last"),
      countColumn("times"),
      bytesColumn("spilled"),
    ],
    rows,
  );
}

/**
 * What the blocks in view did while a scope was open.
 * @param {string} spans
 * @param {Float64Array} allocated by event: the size of the block, or -1 if none in view was made
 */
function figuresOfScope(spans, allocated) {
  const figures = { allocations: 0, bytes: 0, peak: 0, peakTime: 0 };
  const steps = decode(spans);
  for (let i = 0, end = 0; i < steps.length; i += 2) {
    const first = end + steps[i];
    end = first + steps[i + 1];
    for (let t = Math.max(first - 1, 0); t < end; t++) {
      if (view.live[t] > figures.peak) [figures.peak, figures.peakTime] = [view.live[t], t];
      if (t < first || allocated[t] < 0) continue;
      figures.allocations++;
      figures.bytes += allocated[t];
    }
  }
  return figures;
}

function showScopes() {
  const { scopes, events } = view.device;
  byId("scopes-section").hidden = scopes.length === 0;
  if (scopes.length === 0) return;
  const allocated = new Float64Array(events).fill(-1);
  for (const i of view.shown) allocated[view.blocks.born[i]] = view.blocks.bytes[i];
  const rows = scopes.map(({ name, times, copied, spans }) => {
    const { allocations, bytes, peak, peakTime } = figuresOfScope(spans, allocated);
    const cells = [name, times, allocations, bytes, copied, peak];
    return { cells, open: () => showMoment(peakTime) };
  });
  new Table(
    "scopes",
    [
      ...textColumns("scope"),
      countColumn("times"),
      countColumn("allocations"),
      bytesColumn("allocated in all"),
      bytesColumn("copied"),
      bytesColumn("peak live"),
    ],
    rows.sort((a, b) => b.cells.at(-1) - a.cells.at(-1)),
  );
}
