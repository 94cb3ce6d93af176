// Appended to a report by report_test.sh: uses the page as a person would, and tells the outer page what happened.
const findings = [];
const check = (name, holds) => findings.push(`${holds ? "right" : "WRONG"}: ${name}`);
const cellsOf = (id, column) =>
  [...byId(id).querySelectorAll(`td:nth-child(${column})`)].map((cell) => cell.textContent);
const tile = (name) =>
  [...document.querySelectorAll("dt")].find((dt) => dt.textContent === name)?.nextSibling
    .textContent;
const boxes = () => [...byId("flame").children].map((box) => /** @type {HTMLElement} */ (box));
const box = (text) => boxes().find((b) => b.title.includes(text));

function choose(id, value, type = "change") {
  control(id).value = value;
  control(id).dispatchEvent(new Event(type));
}

/** Sends an event at fractions of a chart's plot, from its bottom left. */
function point(canvas, type, x, y, more = {}) {
  const box = canvas.getBoundingClientRect();
  const { width, height } = plotSize(canvas);
  const at = {
    clientX: box.left + margin.left + x * width,
    clientY: box.top + margin.top + (1 - y) * height,
  };
  canvas.dispatchEvent(
    new (type === "wheel" ? WheelEvent : PointerEvent)(type, { bubbles: true, ...at, ...more }),
  );
}

function checkLayout() {
  const page = document.documentElement;
  check("the page is no wider than its window", page.scrollWidth <= page.clientWidth);
  const isInView = (cell) => cell.getBoundingClientRect().right <= page.clientWidth;
  check("sizes stay in view", [...document.querySelectorAll("td:last-child")].every(isInView));
  check("the page says queue", !/stream/i.test(document.querySelector("#figures").textContent));

  const texts = [];
  const { fillText } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
    const size = this.measureText(text);
    const [left, right] = [x - size.actualBoundingBoxLeft, x + size.actualBoundingBoxRight];
    texts.push({ text, left, right, axis: x < 0 ? "bytes" : y < 0 ? "top" : "events" });
  };
  drawTimeline();
  CanvasRenderingContext2D.prototype.fillText = fillText;
  const on = (axis) => texts.filter((t) => t.axis === axis);
  const labels = on("events");
  check(
    "axis labels keep apart",
    labels.length > 1 && labels.every(({ left }, i) => i === 0 || labels[i - 1].right < left),
  );
  check(
    "ticks are round",
    /^[125][0,]*$/.test(labels[1].text) &&
      Number.isInteger(Math.log2(parseFloat(on("bytes")[1].text))),
  );
  check("the peak is marked", on("top")[0].text === `peak ${tile("Peak live")}`);
  check("labels stay text", document.querySelectorAll("img, b").length === 0);
}

function useLarge() {
  check("all events are there", tile("Events") === "1,000,004");
  check("leaks of every kind are summed", tile("Never freed") === "4 MiB");
  check(
    "a hostile label is shown",
    cellsOf("leaks", 1)[0] === "</scr" + "ipt><img src=x onerror=alert(1)>",
  );
  point(timeline, "pointermove", view.peakTime / view.device.events, 0.5);
  check(
    "pointing at a spike shows the peak",
    tip.textContent.includes(`${tile("Peak live")} live`),
  );
  check("the largest block leads its table", cellsOf("largest", 1)[0] === "spike");

  const before = blockAtPixel;
  point(map, "wheel", 0.5, 0.5, { deltaY: -700 });
  check("the tip goes when the view changes", tip.hidden);
  draw();
  check(
    "the wheel zooms",
    times.length < 500000 && blockAtPixel.some((block, i) => block !== before[i]),
  );
  byId("reset").click();
  check("the button resets", times.length === view.device.events);

  const finger = (pointerId) => ({ pointerId, pointerType: "touch" });
  point(map, "pointerdown", 0.4, 0.5, finger(1));
  point(map, "pointerdown", 0.6, 0.5, finger(2));
  point(map, "pointermove", 0.9, 0.5, finger(2));
  check("two fingers zoom", times.length < 500000);
  point(map, "pointerup", 0.9, 0.5, finger(2));
  const { from } = times;
  point(map, "pointermove", 0.2, 0.5, finger(1));
  check("one finger pans", times.from > from);
}

function useFailed() {
  check("each device has its peak", cellsOf("devices", 6).join() === "6 GiB,2 GiB");
  check(
    "the failure is named and placed",
    /1 GiB of device .*<img src=x>.* c.cpp:9 on queue 0x3 .* time 0:05/.test(
      byId("request").textContent,
    ),
  );
  check(
    "the budget includes it",
    tile("Peak wanted") === "3 GiB" && tile("Smallest budget, slabs").startsWith("3.0"),
  );
  check("its holders are listed", cellsOf("holders", 1).includes("thin"));
  check("the peak has its time", byId("figures").textContent.includes("time 0:03"));

  choose("kind", "device");
  map.scrollIntoView(false);
  const thin = view.blocks.start[1] / view.device.span;
  point(map, "pointerdown", 0.99, thin, { pointerType: "touch" });
  point(map, "pointerleave", 0.99, thin, { pointerType: "touch" });
  check("a tap names a thin block", !tip.hidden && tip.textContent.startsWith("thin"));
  point(map, "pointermove", 0.99, 0.01);
  const box = tip.getBoundingClientRect();
  check(
    "the tip stays on the screen",
    !tip.hidden && box.left >= 0 && box.right <= innerWidth && box.bottom <= innerHeight,
  );

  check(
    "a spill is listed, with its time",
    cellsOf("spills", 1).join() === "<i>thin</i>" && cellsOf("spills", 3)[0].includes("0:04"),
  );

  const scope = () => [1, 2, 3, 4, 5, 6].map((column) => cellsOf("scopes", column)).join();
  check("a scope has its figures", scope() === "<b>setup</b>\x3c/script>,1,1,512 B,2 KiB,2 GiB");
  /** @type {HTMLElement} */ (byId("scopes").lastChild).click();
  check("a scope leads to its peak", control("moment").value === "1");

  choose("kind", "pinned");
  check("a scope follows the filter", scope().endsWith(",1,0,0 B,2 KiB,0 B"));
  check(
    "a table has all its rows",
    cellsOf("leaks", 1).length === 40 && cellsOf("leaks", 1)[0] === "site 39",
  );
  check(
    "a filter says that it is on",
    /only pinned/.test(byId("filter").innerText) && !byId("filter").parentElement.hidden,
  );
  check(
    "every tile follows the filter",
    tile("Events") === "40" &&
      tile("Peak live") === "39.82 KiB" &&
      tile("Peak reserved").endsWith("MiB") &&
      !tile("Smallest budget, slabs"),
  );
  byId("leaks").querySelector("th").click();
  check("a heading sorts", cellsOf("leaks", 1).slice(8, 11).join() === "site 8,site 9,site 10");
  choose("search", "B.CPP:17", "input");
  check("a search filters", cellsOf("leaks", 1).join() === "site 17");
  choose("search", "", "input");
  choose("kind", "all");
  check(
    "queues and kinds are totalled",
    cellsOf("queues", 2).join() === "1,41" && cellsOf("kinds", 2).join() === "2,40",
  );
  choose("queue", "0");
  check("a queue can be chosen", cellsOf("leaks", 1).length === 1 && !tile("Peak reserved"));
  choose("device", "0");
  check("a device can be chosen", tile("Peak live") === "6 GiB" && byId("failure-section").hidden);
}

function useReal() {
  const lines = cellsOf("live", 2);
  check(
    "a line is one row",
    lines.filter((line) => line === "train.py:16").length === 1 &&
      cellsOf("live", 5)[0] === "1000 MiB",
  );
  check("the backward pass is named", cellsOf("live", 1)[1] === "LogsumexpBackward0");
  check("the legend names lines", byId("legend").firstChild.textContent === "step, train.py:16");
  const most = view.reserved[timeOfMost(view.reserved, 0, 1)];
  check("the peak reserved is the chart's", tile("Peak reserved") === formatBytes(most));

  byId("live").querySelector("td").click();
  const stacks = byId("stack").textContent;
  check(
    "a click opens each whole stack",
    stackDialog.open &&
      ["train.py:20", "train.py:24", "aten::clone", "_start"].every((s) => stacks.includes(s)),
  );
  let copied = "";
  navigator.clipboard.writeText = async (text) => {
    copied = text;
  };
  byId("copy-stack").click();
  check("it can be copied", copied === stacks);
  byId("close-stack").click();

  const share = (text) => box(text).offsetWidth / byId("flame").offsetWidth;
  check("the flame graph is of the peak", boxes()[0].title === `all\n${tile("Peak live")}`);
  check("a box is as wide as its bytes", Math.abs(share("LogsumexpBackward0") - 750 / 2481) < 0.01);
  box("LogsumexpBackward0").click();
  check("a click widens a caller", share("LogsumexpBackward0") === 1 && !box("train.py"));
  choose("moment", "25");
  check(
    "a moment can be typed",
    cellsOf("live", 2).join() === "train.py:12" && boxes()[0].title.endsWith("86.67 MiB"),
  );
  point(timeline, "click", 0.4, 0.5);
  check(
    "or clicked",
    Math.abs(moment / view.device.events - 0.4) < 0.03 && Boolean(box("train.py:16")),
  );
}

function useJob() {
  check(
    "the worst rank is named",
    tile("Worst rank") === "rank 10.csv" && tile("Imbalance") === "1.43",
  );
  check("one budget suits all", tile("One budget for all, slabs") === cellsOf("devices", 2)[2]);
  byId("devices").querySelectorAll("th")[1].click();
  check(
    "budgets sort as numbers",
    cellsOf("devices", 1).join() === "0 in rank 10.csv,0 in rank 9.csv,0 in rank 2.csv",
  );
  check(
    "a pinned shortage names pinned blocks",
    tile("Live then") === "3 GiB" &&
      cellsOf("holders", 1).join() === "staging 1,staging 2,staging 3",
  );
  byId("devices").querySelector("td").click();
  check("a click chooses a rank", tile("Peak on the device") === "10 MiB");
}

/** The browser restores controls only once the page has loaded. */
async function useBack() {
  await new Promise((resolve) => addEventListener("pageshow", () => setTimeout(resolve, 100)));
  if (window.name !== "has been away") {
    window.name = "has been away";
    choose("device", "0");
    location.href = "away.html";
    await new Promise(() => {});
  }
  const peak = cellsOf("devices", 6)[Number(control("device").value)];
  check(
    "after Back, the figures are those of the device that is named",
    tile("Peak live") === peak,
  );
}

async function run(scenario) {
  try {
    checkLayout();
    await { large: useLarge, failed: useFailed, real: useReal, job: useJob, back: useBack }[
      scenario
    ]();
    findings.push(
      `background ${getComputedStyle(document.body).backgroundColor}`,
      "all checks ran",
    );
  } catch (failure) {
    findings.push(failure.stack);
  }
  parent.postMessage(findings.join("\n"), "*");
}
