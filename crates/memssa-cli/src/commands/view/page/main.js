// The address says what is on show. Clicks and keys only change the address.
"use strict";

const packets = document.querySelectorAll("script[type='application/octet-stream']");

/** @param {number} position */
async function unpack(position) {
  const binary = atob(packets[position].textContent ?? "");
  const bytes = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw"))).json();
}

class Page {
  /** @type {View | undefined} */
  view;
  /** @type {Entry[]} */
  listed = [];
  search = /** @type {HTMLInputElement} */ (byId("search"));
  about = /** @type {HTMLDialogElement} */ (byId("about"));
  functions = new RowList(byId("functions"));
  source = new RowList(byId("source"));
  ir = new RowList(byId("ir"));
  graph = new FlowGraph(byId("graph"));

  /** @param {Index} index */
  constructor(index) {
    this.index = index;
    byId("module").textContent = index.title;
    byId("read").append(...(index.read.length ? index.read : ["None."]).map((file) => element("li", "code", file)));
    byId("problems").append(...index.problems.map((problem) => element("li", "", problem)));
    byId("about-button").classList.toggle("warn", index.problems.length > 0);
    byId("about-button").onclick = () => this.about.showModal();
    byId("theme").onclick = switchTheme;
    byId("zoom-in").onclick = () => this.zoom(1.25);
    byId("zoom-out").onclick = () => this.zoom(0.8);
    this.search.oninput = () => this.list();
    addEventListener("hashchange", () => this.follow());
    addEventListener("keydown", (event) => this.press(event));
    this.list();
  }

  list() {
    const words = this.search.value.toLowerCase().split(" ");
    const { functions } = this.index;
    const fits = (/** @type {string} */ name) => words.every((word) => name.toLowerCase().includes(word));
    this.listed = functions.filter((entry) => fits(entry.demangled) || fits(entry.name));
    if (this.search.value) this.listed.sort((a, b) => a.demangled.length - b.demangled.length);
    this.functions.show(this.listed.length, (at) => {
      const entry = this.listed[at];
      const classes = entry === this.view?.entry ? "row is-selected" : "row";
      const row = element("a", classes, element("span", "", entry.demangled), element("span", "badge", `${entry.findings || ""}`));
      row.title = `${entry.demangled}\n${entry.findings} accesses stay in a loop or are repeated`;
      return linkTo(row, entry);
    });
    byId("count").textContent = `${this.listed.length} of ${functions.length} functions`;
  }

  /** Shows what the address names. */
  async follow() {
    const { hash } = location;
    const wanted = new URLSearchParams(hash.slice(1));
    const { functions } = this.index;
    const entry = functions.find((it) => it.name === wanted.get("function")) ?? functions.find((it) => it.findings) ?? functions[0];
    if (!entry) return;
    /** @type {Sheet} */
    const sheet = entry === this.view?.entry ? this.view.sheet : await unpack(1 + functions.indexOf(entry));
    if (hash !== location.hash) return;

    const named = Number(wanted.get("access") ?? NaN);
    const selected = named in sheet.accesses ? named : Math.max(0, sheet.accesses.findIndex(isFinding));
    /** @type {number[]} */
    const rowOf = [];
    sheet.rows.forEach(([, id], row) => id !== null && (rowOf[id] = row));
    const view = (this.view = { entry, sheet, rowOf, selected, roles: rolesOf(sheet, selected) });
    document.title = `${entry.demangled} · memssa`;
    document.body.classList.toggle("no-source", sheet.source.length === 0);
    byId("title").textContent = entry.demangled;
    byId("details").replaceChildren(...describe(view));
    byId("details").scrollTop = 0;
    this.functions.draw();
    this.functions.reveal(Math.max(0, this.listed.indexOf(entry)));
    showIr(this.ir, view);
    showSource(this.source, view);
    this.graph.show(view);
  }

  /** @param {number} factor */
  zoom(factor) {
    this.graph.zoom *= factor;
    if (this.view) this.graph.show(this.view);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || this.about.open || !this.view) return;
    const { entry, sheet, selected } = this.view;
    /** @type {(to: Entry | undefined, access?: number | null) => void} */
    const go = (to, access) => to && access !== null && linkTo(element("a", ""), to, access).click();
    /** @type {(id: number | null | undefined) => void} */
    const select = (id) => go(entry, typeof id === "number" && id in sheet.accesses ? id : null);
    const turn = (/** @type {number} */ by) => go(this.listed[Math.max(0, this.listed.indexOf(entry) + by)]);
    /** @type {Record<string, () => void>} */
    const whileSearching = {
      ArrowDown: () => turn(1),
      ArrowUp: () => turn(-1),
      Enter: () => {
        go(this.listed[0]);
        this.search.blur();
      },
      Escape: () => this.search.blur(),
    };
    /** @type {Record<string, () => void>} */
    const otherwise = {
      j: () => select(selected + 1),
      k: () => select(selected - 1),
      ArrowDown: () => select(selected + 1),
      ArrowUp: () => select(selected - 1),
      n: () => select(sheet.accesses.findIndex((it, id) => id > selected && isFinding(it))),
      p: () => select(sheet.accesses.findLastIndex((it, id) => id < selected && isFinding(it))),
      c: () => select(sheet.accesses[selected].clobber),
      r: () => select(readersOf(sheet, selected)[0][0]),
      "]": () => turn(1),
      "[": () => turn(-1),
      "/": () => this.search.select(),
      "?": () => this.about.showModal(),
      t: switchTheme,
    };
    const action = (event.target === this.search ? whileSearching : otherwise)[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

unpack(0).then((index) => new Page(index).follow());
