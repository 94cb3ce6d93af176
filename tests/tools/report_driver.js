// Appended to a report by report_test.sh: uses the page as a person would, and tells the outer page what happened.
const findings = [];
const check = (name, holds) => findings.push(`${holds ? "right" : "WRONG"}: ${name}`);
const cellsOf = (id, column) =>
  [...byId(id).querySelectorAll(`td:nth-child(${column})`)].map((cell) => cell.textContent);
const tile = (name) =>
  [...document.querySelectorAll("dt")].find((dt) => dt.textContent === name).nextSibling
    .textContent;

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
  const range = document.createRange();
  const isBroken = (cell) =>
    [...cell.textContent.matchAll(/\w+/g)].some((word) => {
      range.setStart(cell.firstChild, word.index);
      range.setEnd(cell.firstChild, word.index + word[0].length);
      return range.getClientRects().length > 1;
    });
  check("no cell breaks a word", ![...document.querySelectorAll("td, th")].some(isBroken));

  const labels = [];
  const { fillText } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (text, x) {
    const box = this.measureText(text);
    if (x >= 0) labels.push([x - box.actualBoundingBoxLeft, x + box.actualBoundingBoxRight]);
  };
  drawTimeline();
  CanvasRenderingContext2D.prototype.fillText = fillText;
  check(
    "axis labels keep apart",
    labels.length > 1 && labels.every(([left], i) => i === 0 || labels[i - 1][1] < left),
  );
  check("labels stay text", document.querySelectorAll("img, b").length === 0);
}

function useLarge() {
  check("all events are there", tile("Events") === "1,000,004");
  check("leaks of device memory are summed", tile("Never freed") === "3 MiB");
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

  choose("kind", "pinned");
  check(
    "a table has all its rows",
    cellsOf("leaks", 1).length === 40 && cellsOf("leaks", 1)[0] === "site 39",
  );
  byId("leaks").querySelector("th").click();
  check("a heading sorts", cellsOf("leaks", 1)[0] === "site 0");
  choose("search", "B.CPP:17", "input");
  check("a search filters", cellsOf("leaks", 1).join() === "site 17");
  choose("search", "", "input");
  choose("kind", "all");
  check(
    "queues and kinds are totalled",
    cellsOf("streams", 2).join() === "1,41" && cellsOf("kinds", 2).join() === "2,40",
  );
  choose("stream", "0");
  check("a queue can be chosen", cellsOf("leaks", 1).length === 1);
  choose("device", "0");
  check("a device can be chosen", tile("Peak live") === "6 GiB" && byId("failure-section").hidden);
}

function run(scenario) {
  try {
    checkLayout();
    scenario === "large" ? useLarge() : useFailed();
    findings.push(
      `background ${getComputedStyle(document.body).backgroundColor}`,
      "all checks ran",
    );
  } catch (failure) {
    findings.push(failure.stack);
  }
  parent.postMessage(findings.join("\n"), "*");
}
