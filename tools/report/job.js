// All ranks and devices at once, and the commands that use the budgets.

/** @param {any} device */
const titleOf = (device) => (data.ranks ? `${device.name} in ${device.rank}` : device.name);

/** @param {string} name @param {any} budget @param {string} note @returns {string[][]} */
const budgetFigures = (name, budget, note) =>
  ["slabs", "virtual"].map((backing) => [`${name}, ${backing}`, budget[backing].text, note]);

function rankFigures() {
  if (!data.ranks) return [];
  const { count, worst, counted, imbalance, worst_peak_bytes, mean_peak_bytes, least_peak_bytes } =
    data.ranks;
  return [
    [
      "Worst rank",
      worst,
      `of ${count}, with ${formatBytes(worst_peak_bytes)} of ${counted} at its peak`,
    ],
    [
      "Imbalance",
      imbalance.toFixed(2),
      `worst over mean; the mean is ${formatBytes(mean_peak_bytes)} and the least ${formatBytes(least_peak_bytes)}`,
    ],
  ];
}

/** @param {(index: number) => void} choose */
function showJob(choose) {
  byId("job-section").hidden = data.devices.length < 2;
  const areSeveral = data.devices.filter((device) => device.wanted > 0).length > 1;
  showFigures("job-figures", [
    ...rankFigures(),
    ...(areSeveral ? budgetFigures("One budget for all", data.budget, "on each device") : []),
  ]);
  const texts = new Map();
  const rows = data.devices.map((device, i) => {
    const { slabs, virtual } = device.budget;
    texts.set(slabs.bytes, slabs.text).set(virtual.bytes, virtual.text);
    const { failed, neverFreed, peak } = device;
    return {
      cells: [titleOf(device), slabs.bytes, virtual.bytes, neverFreed, failed, peak.live],
      open: () => choose(i),
    };
  });
  /** @param {string} name @returns {Column} */
  const budgetColumn = (name) => ({ name, format: (bytes) => texts.get(bytes) });
  new Table(
    "devices",
    [
      ...textColumns("device"),
      budgetColumn("budget, slabs"),
      budgetColumn("budget, virtual"),
      bytesColumn("never freed"),
      countColumn("failures"),
      bytesColumn("peak live"),
    ],
    rows,
  );
}

/** @param {string} id @param {string[]} commands */
function showCommands(id, commands) {
  byId(id).parentElement.hidden = commands.length === 0;
  byId(id).replaceChildren();
  for (const command of commands) {
    const line = append(byId(id), "div", "", "command");
    const text = append(line, "code", command);
    const button = append(line, "button", "Copy");
    button.addEventListener("click", () => copy(text, button));
  }
}
