// The list of functions and its search.
/* exported FunctionList */
"use strict";

class FunctionList {
  search = /** @type {HTMLInputElement} */ (byId("search"));
  rows = new RowList(byId("functions"));
  /** @type {Entry[]} */
  listed = [];
  /** @type {Entry | undefined} The function on show. */
  current;
  /** @type {Entry | undefined} The one that Enter opens. */
  highlighted;

  /** @param {Entry[]} all */
  constructor(all) {
    this.all = all;
    this.search.oninput = () => this.filter();
    this.filter();
  }

  filter() {
    const query = this.search.value.toLowerCase();
    const words = query.split(" ");
    const fits = (/** @type {string} */ name) => words.every((word) => name.toLowerCase().includes(word));
    this.listed = this.all.filter((entry) => fits(entry.demangled) || fits(entry.name));
    if (query) this.listed.sort((a, b) => a.demangled.length - b.demangled.length);
    byId("count").textContent = `${this.listed.length} of ${this.all.length} functions`;
    this.highlight(query ? this.listed[0] : this.current);
  }

  /** @param {Entry | undefined} highlighted */
  highlight(highlighted) {
    this.highlighted = highlighted;
    this.rows.show(this.listed.length, (at) => {
      const entry = this.listed[at];
      const parts = Object.entries(briefName(entry.demangled)).map(([part, text]) => element("span", part, text));
      const badge = [entry.share === "0%" ? "" : entry.share, entry.findings].filter(Boolean).join(" · ");
      const row = element("a", entry === highlighted ? "row is-selected" : "row", ...parts, element("span", "badge", badge));
      row.title = `${entry.demangled}\n${entry.findings} accesses stay in a loop, are repeated or are large copies`;
      if (entry.share) row.title += `\nIt takes ${entry.share} of the profile`;
      return linkTo(row, entry);
    });
    this.rows.reveal(Math.max(0, this.position()));
  }

  position() {
    return this.listed.findIndex((entry) => entry === this.highlighted);
  }

  /**
   * The function that is `by` rows below the highlighted one.
   * @param {number} by
   * @returns {Entry | undefined}
   */
  neighbour(by) {
    return this.listed[Math.max(0, this.position() + by)];
  }
}
