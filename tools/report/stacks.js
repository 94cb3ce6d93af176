// Blocks by the line that allocated them, and the whole call stacks behind a line.

/** @typedef {{ site: any, count: number, bytes: number }} Holder */

/** Innermost first. @param {any} site @returns {{ text: string, from: string }[]} */
function framesOf(site) {
  site.frames ??= Array.from(decode(site.stack ?? ""), (number) => data.frames[number]);
  return site.frames;
}

/** @param {any} site */
const nameOf = (site) => [site.label, site.place].filter(Boolean).join(", ") || "(no label)";

/** One for each call stack, the largest first. @param {View} of @param {(block: number) => boolean} includes @returns {Holder[]} */
function holdersIn(of, includes) {
  const holders = of.device.sites.map((site) => ({ site, count: 0, bytes: 0 }));
  for (const i of of.shown) {
    if (!includes(i)) continue;
    holders[of.blocks.site[i]].count++;
    holders[of.blocks.site[i]].bytes += of.blocks.bytes[i];
  }
  return holders.filter((h) => h.count > 0).sort((a, b) => b.bytes - a.bytes);
}

/** @param {Holder[]} holders */
const bytesOf = (holders) => sum(holders.map((h) => h.bytes));

const stackDialog = document.querySelector("dialog");

/** @param {Holder[]} holders of one line */
function openStacks(holders) {
  byId("stack-title").textContent = nameOf(holders[0].site);
  byId("copy-stack").textContent = "Copy";
  byId("stack").replaceChildren();
  for (const { site, count, bytes } of holders) {
    const blocks = count === 1 ? "1 block" : `${formatCount(count)} blocks`;
    append(byId("stack"), "strong", `${formatBytes(bytes)} of ${site.kind} memory in ${blocks}\n`);
    const frames = site.stack ? framesOf(site) : [{ text: nameOf(site), from: "user" }];
    for (const { text, from } of frames) append(byId("stack"), "span", `  ${text}\n`, from);
  }
  stackDialog.showModal();

  // Dozens of C++ frames may come before the user's own.
  const own = /** @type {HTMLElement} */ (byId("stack").querySelector(".user"));
  byId("stack").scrollTop = (own?.offsetTop ?? 0) - 0.8 * byId("stack").clientHeight;
}

/** A notebook withholds the clipboard, so the text is selected too. @param {Element} source @param {Element} button */
async function copy(source, button) {
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Press Ctrl+C";
  }
}

const siteColumns = textColumns("label", "source line", "kind");

/** @param {Holder[]} holders of one line @param {(string | number)[]} more @returns {Row} */
function siteRow(holders, ...more) {
  const { label, place, kind } = holders[0].site;
  return {
    cells: [label || "(no label)", place, kind, ...more],
    open: () => openStacks(holders),
    hasText: (has) => holders.some((h) => framesOf(h.site).some((frame) => has(frame.text))),
  };
}

/** One row for each line, whichever way the program came to it. @param {string} id @param {Holder[]} holders */
function showByLine(id, holders) {
  const lines = new Map();
  for (const holder of holders) {
    const key = JSON.stringify([holder.site.label, holder.site.place, holder.site.kind]);
    if (!lines.has(key)) lines.set(key, []);
    lines.get(key).push(holder);
  }
  const rows = [...lines.values()].map((line) =>
    siteRow(line, sum(line.map((h) => h.count)), bytesOf(line)),
  );
  rows.sort((a, b) => Number(b.cells.at(-1)) - Number(a.cells.at(-1)));
  new Table(id, [...siteColumns, countColumn("blocks"), bytesColumn("bytes")], rows);
}
