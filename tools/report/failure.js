// The account of a failed request. It is of the memory that the request competed for, whatever the filters.

/** @param {any} failure */
function describeRequest({ site, bytes, queue, events, time }) {
  return [
    `A request for ${formatBytes(bytes)} of ${site.kind} memory`,
    site.label && `labelled “${site.label}”`,
    site.place && `from ${site.place}`,
    view.device.queues.length > 0 && `on queue ${view.queueName(queue)}`,
    `failed ${describeMoment(events, time)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {any} analysis @returns {string[][]} */
function poolFigures(analysis) {
  const pending = Object.entries(analysis.pending);
  const source = analysis.simulated
    ? "simulated, under the least budget that gets this far"
    : "as recorded";
  return [
    [
      "Pending then",
      formatBytes(sum(pending.map(([, bytes]) => bytes))),
      pending.map(([queue, bytes]) => `${formatBytes(bytes)} on queue ${queue}`).join(", "),
    ],
    [
      "Lost to fragmentation",
      formatBytes(analysis.fragmented),
      `of ${formatBytes(analysis.reserved)} reserved, ${source}`,
    ],
  ];
}

/** @param {any} analysis */
function remedyFor(analysis) {
  if (!analysis) return "No device budget counts this kind of memory: the host had no more.";
  const { slabs, virtual } = analysis.budget;
  if (slabs.text === "none") return "No device could grant it; is the size right?";
  return `Replayed, it succeeds under a budget of ${slabs.text}, or of ${virtual.text} with CISTERN_BACKING=virtual.`;
}

const chosenFailure = () => view.device.failures[Number(control("failure").value)];

function showFailure() {
  const failure = chosenFailure();
  byId("failure-section").hidden = byId("failed-key").hidden = !failure;
  if (!failure) return;
  const { site, analysis } = failure;
  const rivals = new View(view.device, -1, isBudgeted(site.kind) ? "budgeted" : site.kind);
  const holders = holdersIn(rivals, (i) => rivals.isLiveAt(i, failure.events - 1));
  byId("request").textContent = describeRequest(failure);
  byId("request-stack").hidden = !site.stack;
  showFigures("failure-figures", [
    ["Live then", formatBytes(bytesOf(holders)), describeKind(rivals.kind)],
    ...(analysis ? poolFigures(analysis) : []),
  ]);
  byId("remedy").textContent = remedyFor(analysis);
  showByLine("holders", holders);
}
