// The page's controls.

/** A control with one choice is not shown. @param {string} id @param {string[][]} choices value and text */
function offer(id, choices, least = 2) {
  byId(id).replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
  byId(id).parentElement.hidden = choices.length < least;
}

function showView() {
  const device = data.devices[Number(control("device").value)];
  view = new View(device, Number(control("stream").value), control("kind").value);
  showSummary();
  showFailure();
  showSpills();
  draw();
}

function showDevice() {
  const device = data.devices[Number(control("device").value)];
  const kinds = [...new Set(device.sites.map((site) => String(site.kind)))];
  offer("stream", [["-1", "all"], ...device.streams.map((name, i) => [String(i), name])], 3);
  offer(
    "kind",
    [["budgeted", "device and shared"], ["all", "all"], ...kinds.map((kind) => [kind, kind])],
    4,
  );
  control("kind").value = usualKind(device);
  offer(
    "failure",
    device.failures.map((f, i) => [
      String(i),
      `${formatBytes(f.bytes)} at event ${formatCount(f.events)}`,
    ]),
  );
  times.cover(device.events, 8);
  addresses.cover(device.span, 1024);
  showView();
}

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  if (view) draw();
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
systemIsDark.addEventListener("change", () => setTheme(systemIsDark.matches));
byId("theme").addEventListener("click", () =>
  setTheme(document.documentElement.dataset.theme !== "dark"),
);
byId("reset").addEventListener("click", resetZoom);
byId("device").addEventListener("change", showDevice);
byId("stream").addEventListener("change", showView);
byId("kind").addEventListener("change", showView);
byId("failure").addEventListener("change", showFailure);
byId("colour").addEventListener("change", draw);
byId("search").addEventListener("input", () => {
  for (const table of tables.values()) table.render();
});
addEventListener("resize", redraw);

document.title = `${data.title} · Cistern report`;
byId("title").textContent = data.title;
byId("filtered").textContent = data.filters && `Filtered: ${data.filters}.`;
offer(
  "device",
  data.devices.map((device, i) => [String(i), device.name]),
);
const interest = (device) =>
  2 * Number(device.failures.length > 0) + Number(usualKind(device) === "budgeted");
control("device").value = data.devices.reduce(
  (best, d, i) => (interest(d) > interest(data.devices[best]) ? i : best),
  0,
);
setTheme(systemIsDark.matches);
showDevices();
showDevice();
