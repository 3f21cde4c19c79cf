// Elements, links and long lists. Text from the input only ever becomes text nodes.
/* exported byId, element, prose, linkTo, isFinding, instructionOf, RowList */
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
 * Makes `anchor` lead to a function, or to an access in it.
 * @template {Element} T
 * @param {T} anchor
 * @param {Entry} entry
 * @param {number} [access]
 */
function linkTo(anchor, entry, access) {
  const suffix = access === undefined ? "" : `&access=${access}`;
  anchor.setAttribute("href", `#function=${encodeURIComponent(entry.name)}${suffix}`);
  return anchor;
}

/**
 * Whether an access stays in a loop or is repeated.
 * @param {Access} access
 */
function isFinding(access) {
  return access.why !== null && access.why.situation !== "needed";
}

/**
 * @param {View} view
 * @param {number} id
 */
function instructionOf(view, id) {
  return view.sheet.rows[view.rowOf[id]][0].trim();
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

  draw() {
    const { HEIGHT, MARGIN } = RowList;
    const top = Math.min(Math.floor(this.frame.scrollTop / HEIGHT), this.count);
    const first = Math.max(0, top - MARGIN);
    const end = Math.min(this.count, top + Math.ceil(this.frame.clientHeight / HEIGHT) + MARGIN);
    this.body.style.paddingTop = `${first * HEIGHT}px`;
    this.body.replaceChildren(...Array.from({ length: end - first }, (_, at) => this.make(first + at)));
  }
}
