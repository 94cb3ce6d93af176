// Tables that can be sorted and searched. Text from the trace reaches the page through textContent alone.

/** @param {Element} parent @param {string} tag */
function append(parent, tag, text = "", className = "") {
  return parent.appendChild(
    Object.assign(document.createElement(tag), { textContent: text, className }),
  );
}

/**
 * A column of text has no format. The last column is of bytes: it has a bar, and stays in view.
 * A click on a row opens it, and a search also looks in what it would open.
 * @typedef {{ name: string, format?: (value: number) => string }} Column
 * @typedef {{ cells: (string | number)[], open?: () => void, hasText?: (has: (text: string) => boolean) => boolean }} Row
 */

const collator = new Intl.Collator("en", { numeric: true });

/** Line 9 comes before line 10, and queue 0xa before 0x10. @param {any} a @param {any} b */
const inOrder = (a, b) => a - b || collator.compare(a, b);

/** @param {HTMLElement} element @param {() => void} action */
function onPress(element, action) {
  element.tabIndex = 0;
  element.addEventListener("click", action);
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // or it would also press whatever the action puts in focus
    action();
  });
}

/** @type {Map<string, Table>} */
const tables = new Map();

// A browser cannot lay out a million rows, so they are added as the reader scrolls to them.
class Table {
  static rowsAtATime = 1000;

  /** @param {string} id @param {Column[]} columns @param {Row[]} rows */
  constructor(id, columns, rows) {
    this.element = byId(id);
    this.columns = columns;
    this.rows = rows;
    this.most = rows.reduce((most, row) => Math.max(most, Number(row.cells.at(-1))), 1);
    this.sortedBy = -1;
    this.descending = false;
    if (!tables.has(id)) {
      const box = Object.assign(document.createElement("div"), { className: "scroll" });
      this.element.replaceWith(box);
      box.append(this.element);
      box.addEventListener("scroll", () => {
        if (box.scrollTop + 3 * box.clientHeight > box.scrollHeight) tables.get(id).extend();
      });
    }
    tables.set(id, this);
    this.render();
  }

  /** @param {Row} row @param {number} i */
  text(row, i) {
    return this.columns[i].format?.(Number(row.cells[i])) ?? String(row.cells[i]);
  }

  /** @param {number} i */
  sort(i) {
    this.descending = this.sortedBy === i ? !this.descending : Boolean(this.columns[i].format);
    this.sortedBy = i;
    const sign = this.descending ? -1 : 1;
    this.rows.sort((a, b) => sign * inOrder(a.cells[i], b.cells[i]));
    this.render();
  }

  render() {
    const query = control("search").value.trim().toLowerCase();
    const has = (text) => text.toLowerCase().includes(query);
    this.matching = this.rows.filter(
      (row) => !query || row.cells.some((_, i) => has(this.text(row, i))) || row.hasText?.(has),
    );
    this.added = 0;
    this.element.replaceChildren();
    if (this.matching.length === 0) {
      append(append(this.element, "tr"), "td", this.rows.length ? "No match." : "None.", "note");
      return;
    }
    const head = append(this.element, "tr");
    for (const [i, column] of this.columns.entries()) {
      const cell = append(head, "th", column.name, column.format ? "number" : "");
      if (i === this.sortedBy) cell.ariaSort = this.descending ? "descending" : "ascending";
      onPress(cell, () => this.sort(i));
    }
    this.extend();
  }

  extend() {
    for (const row of this.matching.slice(this.added, this.added + Table.rowsAtATime)) {
      const line = append(this.element, "tr");
      if (row.open) onPress(line, row.open);
      for (const [i, column] of this.columns.entries()) {
        if (column.format) append(line, "td", this.text(row, i), "number");
        else append(append(line, "td"), "div", this.text(row, i));
      }
      line.style.setProperty("--share", `${(100 * Number(row.cells.at(-1))) / this.most}%`);
      this.added++;
    }
  }
}

/** @param {string[]} names @returns {Column[]} */
const textColumns = (...names) => names.map((name) => ({ name }));

/** @param {string} name @returns {Column} */
const countColumn = (name) => ({ name, format: formatCount });

/** @param {string} name @returns {Column} */
const bytesColumn = (name) => ({ name, format: formatBytes });
