// Tables that can be sorted and searched. Text from the trace reaches the page through textContent alone.

/** @param {Element} parent @param {string} tag */
function append(parent, tag, text = "", className = "") {
  return parent.appendChild(
    Object.assign(document.createElement(tag), { textContent: text, className }),
  );
}

/**
 * A column of text has no format. The last column of bytes has a bar beside it.
 * @typedef {{ name: string, format?: (value: number) => string }} Column
 * @typedef {{ cells: (string | number)[], title?: string }} Row
 */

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
    this.barColumn = columns.map((c) => c.format).lastIndexOf(formatBytes);
    this.most = rows.reduce((most, row) => Math.max(most, Number(row.cells[this.barColumn])), 1);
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
    this.rows.sort(
      (a, b) => sign * (Number(a.cells[i] > b.cells[i]) - Number(a.cells[i] < b.cells[i])),
    );
    this.render();
  }

  render() {
    const query = control("search").value.trim().toLowerCase();
    const has = (text) => text.toLowerCase().includes(query);
    this.matching = this.rows.filter(
      (row) => !query || has(row.title ?? "") || row.cells.some((_, i) => has(this.text(row, i))),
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
      cell.tabIndex = 0;
      cell.addEventListener("click", () => this.sort(i));
      cell.addEventListener("keydown", (event) => event.key === "Enter" && this.sort(i));
    }
    append(head, "th");
    this.extend();
  }

  extend() {
    for (const row of this.matching.slice(this.added, this.added + Table.rowsAtATime)) {
      const line = append(this.element, "tr");
      if (row.title) line.title = row.title;
      for (const [i, column] of this.columns.entries())
        append(line, "td", this.text(row, i), column.format ? "number" : "");
      const bar = append(append(line, "td", "", "share"), "div", "", "bar");
      bar.style.width = `${(100 * Number(row.cells[this.barColumn])) / this.most}%`;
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
