// Keeps the panes and the address in step with what is selected.
"use strict";

const packets = document.querySelectorAll("script[type='application/octet-stream']");

/** @param {number} position */
async function unpack(position) {
  const binary = atob(packets[position].textContent ?? "");
  const bytes = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw"))).json();
}

class Page {
  /** Browsers refuse to change the address as often as a key repeats. */
  static ADDRESS_DELAY = 100;
  /** @type {View | undefined} */
  view;
  /** @type {Promise<unknown>} */
  pending = Promise.resolve();
  frame = 0;
  timer = 0;
  about = /** @type {HTMLDialogElement} */ (byId("about"));
  source = new RowList(byId("source"));
  ir = new RowList(byId("ir"));
  graph = new FlowGraph(byId("graph"));

  /** @param {Index} index */
  constructor(index) {
    this.index = index;
    // The members of an archive may each have a function of the same name.
    Map.groupBy(index.functions, (entry) => entry.name).forEach((same) => same.forEach((entry, copy) => (entry.copy = copy)));
    this.functions = new FunctionList(index.functions);
    byId("module").textContent = index.title;
    byId("read").append(...(index.read.length ? index.read : ["None."]).map((file) => element("li", "code", file)));
    byId("problems").append(...index.problems.map((problem) => element("li", "", problem)));
    byId("about-button").classList.toggle("warn", index.problems.length > 0);
    byId("about-button").onclick = () => this.about.showModal();
    byId("theme").onclick = switchTheme;
    addEventListener("hashchange", ({ newURL }) => this.enqueue(() => this.follow(new URL(newURL).hash)));
    addEventListener("keydown", (event) => this.press(event));
    this.enqueue(() => this.follow(location.hash));
  }

  /**
   * Each move starts where the last one ends, even if that has a function to unpack first.
   * @param {() => unknown} move
   */
  enqueue(move) {
    this.pending = this.pending.then(move).catch(reportError);
  }

  /**
   * Shows what an address names, and says so if the page does not have it.
   * @param {string} hash
   */
  async follow(hash) {
    clearTimeout(this.timer);
    const { function: name, copy = "0", access, block } = Object.fromEntries(new URLSearchParams(hash.slice(1)));
    const { functions } = this.index;
    const named = functions.find((it) => it.name === name && `${it.copy}` === copy);
    const entry = named ?? functions.find((it) => it.findings) ?? functions[0];
    if (!entry) return notify("This module defines no functions.");
    const sheet = await this.load(entry);
    /** @type {(text: string | undefined, all: unknown[]) => number | undefined} */
    const find = (text, all) => (named && /^\d+$/.test(text ?? "") && Number(text) < all.length ? Number(text) : undefined);
    const [id, blockId] = [find(access, sheet.accesses), find(block, sheet.blocks)];
    history.replaceState(null, "", this.show(entry, sheet, id, blockId));
    if (name !== undefined && !named) notify(`This page has no function ${name}, so it shows another.`);
    else if (access !== undefined && id === undefined) notify(`This function has no access ${access}, so another is selected.`);
    else if (block !== undefined && blockId === undefined) notify(`This function has no block ${block}.`);
  }

  /**
   * @param {Entry | undefined} entry
   * @param {number} [access]
   */
  async go(entry, access) {
    if (!entry) return;
    const address = this.show(entry, await this.load(entry), access);
    clearTimeout(this.timer);
    this.timer = window.setTimeout(() => new URL(address, location.href).href === location.href || history.pushState(null, "", address), Page.ADDRESS_DELAY);
  }

  /** @param {Entry} entry */
  async load(entry) {
    return entry === this.view?.entry ? this.view.sheet : withTables(await unpack(1 + this.index.functions.indexOf(entry)));
  }

  /**
   * Selects at once and draws with the next frame, so that quick keys cost one drawing.
   * @param {Entry} entry
   * @param {Sheet} sheet
   * @param {number} [access]
   * @param {number} [block]
   * @returns {string} The address.
   */
  show(entry, sheet, access, block) {
    const view = (this.view = makeView(entry, sheet, access ?? Math.max(0, sheet.accesses.findIndex(isFinding)), block));
    this.functions.highlight((this.functions.current = entry));
    notify("");
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw(view));
    return addressOf(entry, view.selected, block);
  }

  /** @param {View} view */
  draw(view) {
    const { demangled } = view.entry;
    const title = demangled.length > 80 ? Object.values(briefName(demangled)).join("") : demangled;
    document.title = `${title} · memssa`;
    Object.assign(byId("title"), { textContent: title, title: demangled });
    byId("no-source").replaceChildren(...explainNoSource(view.sheet, this.index.problems).map((it) => element("p", "", ...prose(it))));
    byId("details").replaceChildren(...describe(view));
    byId("details").scrollTop = 0;
    showIr(this.ir, view);
    showSource(this.source, view);
    this.graph.show(view);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || this.about.open) return;
    const { search } = this.functions;
    /** @type {(pick: (view: View) => number | null | undefined) => () => void} */
    const select = (pick) => () => this.enqueue(() => {
      const id = this.view && pick(this.view);
      return typeof id === "number" && id >= 0 && this.go(this.view?.entry, id);
    });
    /** @type {(fits: (access: Access) => boolean) => () => void} */
    const next = (fits) => select(({ sheet, row }) => sheet.accesses.findIndex((it, id) => sheet.rowOf[id] > row && fits(it)));
    /** @type {(fits: (access: Access) => boolean) => () => void} */
    const previous = (fits) => select(({ sheet, row }) => sheet.accesses.findLastIndex((it, id) => sheet.rowOf[id] < row && fits(it)));
    const turn = (/** @type {number} */ by) => () => this.enqueue(() => this.go(this.functions.neighbour(by)));
    /** @type {Record<string, () => void>} */
    const whileSearching = {
      ArrowDown: turn(1),
      ArrowUp: turn(-1),
      Enter: () => {
        turn(0)();
        search.blur();
      },
      Escape: () => search.blur(),
    };
    /** @type {Record<string, () => void>} */
    const otherwise = {
      j: next(Boolean),
      k: previous(Boolean),
      ArrowDown: next(Boolean),
      ArrowUp: previous(Boolean),
      n: next(isFinding),
      p: previous(isFinding),
      c: select(({ sheet, selected }) => sheet.accesses[selected].clobber),
      r: select(({ sheet, selected }) => readersOf(sheet, selected)[0]),
      "]": turn(1),
      "[": turn(-1),
      "/": () => search.select(),
      "?": () => this.about.showModal(),
      f: () => this.graph.fit(),
      t: switchTheme,
    };
    const action = (event.target === search ? whileSearching : otherwise)[event.key];
    if (!action || event.defaultPrevented) return;
    event.preventDefault();
    action();
  }
}

/** @param {string} text */
function notify(text) {
  byId("notice").textContent = text;
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  withStorage((storage) => storage.setItem("memssa-theme", style.colorScheme));
}

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A browser may deny storage to a local file. The theme then lasts until a reload.
  }
}

withStorage((storage) => (document.documentElement.style.colorScheme = storage.getItem("memssa-theme") ?? ""));
for (const splitter of document.querySelectorAll("hr")) makeSplitter(splitter);
unpack(0).then((index) => new Page(index));
