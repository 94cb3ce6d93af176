// The page's controls.

/** A control with one choice is not shown. @param {string} id @param {string[][]} choices value and text */
function offer(id, choices, least = 2) {
  byId(id).replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
  byId(id).parentElement.hidden = choices.length < least;
}

const chosenDevice = () => data.devices[Number(control("device").value)];

function showView() {
  view = new View(chosenDevice(), Number(control("queue").value), control("kind").value);
  showSummary();
  showSpills();
  showScopes();
  chooseColours();
  showMoment(view.peakTime);
}

/** A device opens with no filter. */
function showDevice() {
  const device = chosenDevice();
  const kinds = [...new Set(device.sites.map((site) => String(site.kind)))];
  const isMixed = kinds.filter(isBudgeted).length === 2 && kinds.length > 2;
  const groups = ["all", ...(isMixed ? ["budgeted"] : []), ...kinds];
  offer("queue", [["-1", "all"], ...device.queues.map((name, i) => [String(i), name])], 3);
  offer(
    "kind",
    groups.map((kind) => [kind, kind === "budgeted" ? "device and shared" : kind]),
    3,
  );
  offer(
    "failure",
    device.failures.map((f, i) => [
      String(i),
      `${formatBytes(f.bytes)} at event ${formatCount(f.events)}`,
    ]),
  );
  control("colour").value = device.sites.length > 1 ? "site" : "size";
  times.cover(device.events, 8);
  addresses.cover(device.span, 1024);
  showView();
  showFailure();
  showCommands("replay", device.replay);
}

/** @param {number} index */
function chooseDevice(index) {
  control("device").value = String(index);
  showDevice();
}

/** The fullest device, of those that had a failure if any did. */
function mostPressedDevice() {
  /** @param {any} a @param {any} b */
  const excess = (a, b) =>
    Math.sign(a.failed) - Math.sign(b.failed) || a.wanted - b.wanted || a.peak.live - b.peak.live;
  return data.devices.reduce((best, d, i) => (excess(d, data.devices[best]) > 0 ? i : best), 0);
}

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  if (view) draw();
}

/** @param {string} id @param {string} type @param {() => void} action */
const on = (id, type, action) => byId(id).addEventListener(type, action);

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
systemIsDark.addEventListener("change", () => setTheme(systemIsDark.matches));
on("theme", "click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
on("reset", "click", resetZoom);
on("device", "change", showDevice);
on("queue", "change", showView);
on("kind", "change", showView);
on("show-all", "click", showDevice);
on("failure", "change", showFailure);
on("request-stack", "click", () => openStacks([{ ...chosenFailure(), count: 1 }]));
on("to-failure", "click", () => {
  const { site, events } = chosenFailure();
  const isOnHost = !isBudgeted(site.kind) && view.device.sites.some((s) => s.kind === site.kind);
  control("queue").value = "-1";
  control("kind").value = isOnHost ? site.kind : "all";
  showView();
  showMoment(events - 1);
  byId("moment-title").scrollIntoView();
});
on("moment", "change", () => showMoment(Number(control("moment").value)));
on("to-peak", "click", () => showMoment(view.peakTime));
on("colour", "change", () => {
  chooseColours();
  draw();
});
on("search", "input", () => {
  for (const table of tables.values()) table.render();
});
on("copy-stack", "click", () => copy(byId("stack"), byId("copy-stack")));
on("close-stack", "click", () => stackDialog.close());
addEventListener("resize", redraw);

document.title = `${data.title} · Cistern report`;
byId("title").textContent = data.title;
byId("filtered").textContent = data.filters && `Filtered: ${data.filters}.`;
offer(
  "device",
  data.devices.map((device, i) => [String(i), titleOf(device)]),
);
setTheme(systemIsDark.matches);
showCommands("settings", data.settings);
showJob(chooseDevice);
chooseDevice(mostPressedDevice());
