// Elements, links, splitters and long lists. Text from the input only ever becomes text nodes.
/* exported byId, element, prose, cut, addressOf, linkTo, onDrag, makeSplitter, RowList */
"use strict";

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * A sentence, with its `quoted` parts set as code.
 * @param {string} text
 */
function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));
}

/**
 * @param {string} text
 * @param {number} length
 */
function cut(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/**
 * @param {Entry} entry
 * @param {number} [access]
 * @param {number} [block]
 */
function addressOf({ name, copy }, access, block) {
  const fields = Object.entries({ function: name, copy: copy || undefined, access, block });
  return `#${fields.flatMap(([key, value]) => (value === undefined ? [] : `${key}=${encodeURIComponent(value)}`)).join("&")}`;
}

/**
 * Makes `anchor` lead to a function, or to an access or a block in it.
 * @template {Element} T
 * @param {T} anchor
 * @param {Parameters<typeof addressOf>} target
 */
function linkTo(anchor, ...target) {
  anchor.setAttribute("href", addressOf(...target));
  return anchor;
}

/**
 * Reports each step of a drag with the mouse. A click that wobbles stays a click.
 * @param {HTMLElement} handle
 * @param {(x: number, y: number) => void} move
 */
function onDrag(handle, move) {
  handle.onpointerdown = (start) => {
    // A finger scrolls by itself, and so does a scroll bar.
    const isOnBar = start.target === handle && (start.offsetX > handle.clientWidth || start.offsetY > handle.clientHeight);
    if (start.button !== 0 || start.pointerType === "touch" || isOnBar) return;
    start.preventDefault();
    let last = start;
    const drag = new AbortController();
    addEventListener("pointerup", () => drag.abort(), { signal: drag.signal });
    addEventListener("pointermove", (event) => {
      const [x, y] = [event.clientX - last.clientX, event.clientY - last.clientY];
      if (last === start && Math.hypot(x, y) < 4) return;
      handle.setPointerCapture(event.pointerId);
      last = event;
      move(x, y);
    }, { signal: drag.signal });
  };
}

/**
 * Lets the mouse and the arrow keys resize the pane before `splitter`.
 * @param {HTMLElement} splitter
 */
function makeSplitter(splitter) {
  const [pane, whole] = /** @type {HTMLElement[]} */ ([splitter.previousElementSibling, splitter.parentElement]);
  const isUpright = splitter.getAttribute("aria-orientation") === "vertical";
  const side = isUpright ? "width" : "height";
  const grow = (/** @type {number} */ by) => {
    const share = (pane.getBoundingClientRect()[side] + by) / whole.getBoundingClientRect()[side];
    pane.style.setProperty("--share", `${100 * Math.min(0.95, Math.max(0.05, share))}%`);
  };
  onDrag(splitter, (x, y) => grow(isUpright ? x : y));
  splitter.onkeydown = (event) => {
    const by = { ArrowLeft: -40, ArrowUp: -40, ArrowRight: 40, ArrowDown: 40 }[event.key];
    if (!by) return;
    event.preventDefault();
    grow(by);
  };
}

/** A list of any length, of which only the rows in sight exist. */
class RowList {
  static HEIGHT = 20;
  static MARGIN = 10;
  count = 0;
  /** @type {(index: number) => HTMLElement} */
  make = () => element("div", "row");

  /** @param {HTMLElement} frame */
  constructor(frame) {
    this.frame = frame;
    this.body = frame.appendChild(element("div", ""));
    frame.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(frame);
  }

  /**
   * @param {number} count
   * @param {(index: number) => HTMLElement} make
   */
  show(count, make) {
    Object.assign(this, { count, make });
    this.body.style.height = `${count * RowList.HEIGHT}px`;
    this.draw();
  }

  /**
   * Scrolls a row to the middle, unless it is in sight.
   * @param {number} index
   */
  reveal(index) {
    const { scrollTop, clientHeight } = this.frame;
    const top = index * RowList.HEIGHT;
    if (top < scrollTop || top + 2 * RowList.HEIGHT > scrollTop + clientHeight) {
      this.frame.scrollTop = RowList.HEIGHT * (index - Math.floor(clientHeight / RowList.HEIGHT / 2));
      this.draw();
    }
  }

  /** Scrolls sideways to the marked text, unless it is in sight. */
  revealMark() {
    const { scrollLeft, clientWidth } = this.frame;
    const left = this.body.querySelector("mark")?.offsetLeft ?? 0;
    if (left < scrollLeft + clientWidth / 5 || left > scrollLeft + clientWidth * 0.8) {
      this.frame.scrollLeft = left < clientWidth * 0.8 ? 0 : left - clientWidth / 2;
    }
  }

  draw() {
    const { HEIGHT, MARGIN } = RowList;
    const top = Math.min(Math.floor(this.frame.scrollTop / HEIGHT), this.count);
    const first = Math.max(0, top - MARGIN);
    const end = Math.min(this.count, top + Math.ceil(this.frame.clientHeight / HEIGHT) + MARGIN);
    this.body.style.paddingTop = `${first * HEIGHT}px`;
    const rows = Array.from({ length: end - first }, (_, at) => this.make(first + at));
    // The list is one stop for Tab, which would never get past rows that come and go.
    rows.forEach((row) => row.matches("a") && (row.tabIndex = -1));
    this.body.replaceChildren(...rows);
  }
}
