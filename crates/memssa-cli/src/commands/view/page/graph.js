// The flow graph, with an edge from each access to its clobber. Of a large function it shows the
// blocks around the selection, since nobody could lay out or read thousands at once.
/* exported FlowGraph */
"use strict";

class FlowGraph {
  static MAX_BLOCKS = 24;
  static MAX_ROWS = 6;
  static MAX_CHARS = 38;
  static LINE = 17;
  static CHAR = 6.7;
  /** Room on the right for the memory edges. */
  static BOW = 70;
  /** Room on the left for an edge from a block to itself. */
  static LOOP = 26;
  zoom = 1;
  size = { width: 0, height: 0 };

  /** @param {HTMLElement} frame */
  constructor(frame) {
    this.frame = frame;
    onDrag(frame, (x, y) => frame.scrollBy(-x, -y));
    byId("zoom-in").onclick = () => this.scale(this.zoom * 1.25);
    byId("zoom-out").onclick = () => this.scale(this.zoom * 0.8);
    byId("fit").onclick = () => this.fit();
  }

  /** Shrinks the graph until all of it is in sight, or else gives it back its natural size. */
  fit() {
    const { width, height } = this.frame.getBoundingClientRect();
    const zoom = Math.min(1, (width - 1) / this.size.width, (height - 1) / this.size.height);
    this.scale(zoom === this.zoom ? 1 : zoom);
  }

  /**
   * Sets the size of the graph, with the selection in the middle.
   * @param {number} zoom
   */
  scale(zoom) {
    this.zoom = zoom;
    this.frame.querySelector("svg")?.setAttribute("width", `${this.size.width * zoom}`);
    const [all, own] = [this.frame, this.frame.querySelector("a.is-selected") ?? this.frame].map((it) => it.getBoundingClientRect());
    this.frame.scrollBy((own.left + own.right - all.left - all.right) / 2, (own.top + own.bottom - all.top - all.bottom) / 2);
  }

  /** @param {View} view */
  show(view) {
    const { LINE, CHAR, BOW, LOOP } = FlowGraph;
    const { blocks, accesses } = view.sheet;
    const shown = FlowGraph.neighbourhood(view);
    const layout = new dagre.graphlib.Graph();
    layout.setGraph({ nodesep: LOOP + 4, ranksep: 26, edgesep: 14, marginx: LOOP, marginy: 14 });
    const contents = [...shown].sort((a, b) => a - b).map((block) => {
      const rows = FlowGraph.rows(view, block, shown);
      const chars = Math.max(...rows.map((row) => row.text.length));
      layout.setNode(`${block}`, { width: chars * CHAR + 16, height: rows.length * LINE + 4 });
      for (const to of blocks[block].successors.filter((it) => it !== block && shown.has(it))) {
        layout.setEdge(`${block}`, `${to}`, {});
      }
      return { block, rows };
    });
    dagre.layout(layout);

    this.size = { width: layout.graph().width + BOW, height: layout.graph().height };
    const picture = shape("svg", { viewBox: `0 0 ${this.size.width} ${this.size.height}` });
    const tip = { id: "tip", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" };
    picture.append(shape("marker", tip, shape("path", { d: "M0 0L8 4L0 8z" })));
    picture.append(...layout.edges().map((edge) => arrow("flow", smooth(layout.edge(edge).points))));
    /** @type {Map<number, Point>} */
    const ports = new Map();
    for (const { block, rows } of contents) {
      const { x, y, width, height } = layout.node(`${block}`);
      const [left, top] = [x - width / 2, y - height / 2];
      const { successors, predecessors } = blocks[block];
      const isCut = [...successors, ...predecessors].some((other) => !shown.has(other));
      const box = shape("rect", { class: isCut ? "block cut" : "block", x: left, y: top, width, height, rx: 4 });
      const whole = shape("a", { class: block === view.block ? "is-selected" : "", tabindex: -1 }, box);
      picture.append(linkTo(whole, view.entry, view.selected, block));
      // The layout library puts such an edge far from its block.
      if (successors.includes(block)) {
        const [from, to] = [top + height - 5, top + 5];
        picture.append(arrow("flow self", `M${left} ${from}C${left - LOOP} ${from + 8} ${left - LOOP} ${to - 8} ${left} ${to}`));
      }
      rows.forEach(({ id, text }, index) => {
        const y = top + 2 + index * LINE;
        const words = shape("text", { x: left + 8, y: y + 12.5, class: index ? "" : "label" }, text);
        if (id === undefined) return whole.append(words);
        ports.set(id, { x: left + width, y: y + LINE / 2 });
        const row = shape("rect", { x: left + 1, y, width: width - 2, height: LINE });
        const link = shape("a", { class: `${accesses[id].kind} ${view.roles.get(id) ?? ""}`, tabindex: -1 }, row, words);
        picture.append(linkTo(link, view.entry, id));
      });
    }
    for (const [id, from] of ports) {
      const { kind, clobber, operands } = accesses[id];
      for (const target of clobber === null ? operands : [clobber]) {
        const to = ports.get(target);
        if (!to || target === id) continue;
        const reach = Math.max(from.x, to.x) + Math.min(BOW, 20 + Math.abs(from.y - to.y) / 4);
        const role = [id, target].some((end) => view.roles.get(end) === "is-selected") ? "is-selected" : "";
        const curve = `M${from.x} ${from.y}C${reach} ${from.y} ${reach} ${to.y} ${to.x} ${to.y}`;
        picture.append(arrow(`memory ${kind} ${role}`, curve));
      }
    }
    this.frame.replaceChildren(picture);
    this.scale(this.zoom);
    const isWhole = shown.size === blocks.length;
    byId("graph-note").textContent = isWhole ? "" : `the nearest ${shown.size} of ${blocks.length} blocks`;
  }

  /**
   * All blocks if they are few, or else the nearest to the selection, and that of its clobber.
   * @param {View} view
   */
  static neighbourhood({ sheet: { blocks, accesses }, selected, block }) {
    if (blocks.length <= FlowGraph.MAX_BLOCKS) return new Set(blocks.keys());
    const shown = new Set([block ?? accesses[selected].block]);
    for (const near of shown) {
      // A wide switch must not use up all the room.
      for (const next of [...blocks[near].successors.slice(0, 4), ...blocks[near].predecessors.slice(0, 4)]) {
        if (shown.size < FlowGraph.MAX_BLOCKS - 1) shown.add(next);
      }
    }
    return shown.add(block ?? accesses[accesses[selected].clobber ?? selected].block);
  }

  /**
   * The label of a block and its accesses: of many, those that matter most to the selected one.
   * @param {View} view
   * @param {number} block
   * @param {Set<number>} shown
   * @returns {{id?: number, text: string}[]}
   */
  static rows(view, block, shown) {
    const { MAX_ROWS, MAX_CHARS } = FlowGraph;
    const { accesses, blocks } = view.sheet;
    const { label, successors, accesses: all } = blocks[block];
    const weight = (/** @type {number} */ id) =>
      Number(view.roles.has(id)) + Number(id === view.selected || id === accesses[view.selected].clobber);
    const kept = all.toSorted((a, b) => weight(b) - weight(a)).slice(0, MAX_ROWS).sort((a, b) => a - b);
    const lines = kept.map((id) => ({ id, text: cut(accesses[id].annotation, MAX_CHARS) }));
    const more = all.length > kept.length ? [{ text: `and ${all.length - kept.length} more` }] : [];
    const hidden = successors.filter((to) => !shown.has(to)).length;
    const exits = hidden ? [{ text: `→ ${hidden} more ${hidden > 1 ? "successors" : "successor"}` }] : [];
    return [{ text: cut(`${label}:`, MAX_CHARS) }, ...lines, ...more, ...exits];
  }
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, `${value}`));
  made.append(...children);
  return made;
}

/**
 * @param {string} className
 * @param {string} path
 */
function arrow(className, path) {
  return shape("path", { class: className, d: path, "marker-end": "url(#tip)" });
}

/**
 * A path from the first point to the last that rounds the corners between.
 * @param {Point[]} points
 */
function smooth([first, ...rest]) {
  const bends = rest.map((point, index) => {
    const next = rest[index + 1];
    return next ? `Q${point.x} ${point.y} ${(point.x + next.x) / 2} ${(point.y + next.y) / 2}` : `L${point.x} ${point.y}`;
  });
  return `M${first.x} ${first.y}${bends.join("")}`;
}
