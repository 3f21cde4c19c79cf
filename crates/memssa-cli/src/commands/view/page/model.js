// Questions about a function and what is selected in it. Nothing here touches the document.
/* exported isFinding, withTables, makeView, readersOf, instructionOf, positionOf, nearestLine */
"use strict";

/**
 * Whether an access stays in a loop, is repeated or is a large copy.
 * @param {Access} access
 */
function isFinding(access) {
  return access.why?.is_finding ?? false;
}

/**
 * Adds the tables that lead from accesses to rows, and from blocks to their surroundings.
 * @param {PackedSheet} sheet
 * @returns {Sheet}
 */
function withTables(sheet) {
  const { rows, accesses } = sheet;
  const labels = [...rows.keys()].filter((row) => !rows[row][0].startsWith(" "));
  /** @type {Block[]} */
  const blocks = sheet.blocks.map((block, id) => {
    const [first, last] = [labels[id], (labels[id + 1] ?? rows.length) - 1];
    return { ...block, successors: [...new Set(block.successors)], predecessors: [], accesses: [], first, last };
  });
  blocks.forEach(({ successors }, from) => successors.forEach((to) => blocks[to].predecessors.push(from)));
  accesses.forEach(({ block }, id) => blocks[block].accesses.push(id));
  /** @type {number[]} */
  const rowOf = [];
  rows.forEach(([, id], row) => id !== null && (rowOf[id] = row));
  return { ...sheet, blocks, rowOf };
}

/**
 * @param {Entry} entry
 * @param {Sheet} sheet
 * @param {number} selected
 * @param {number} [block]
 * @returns {View}
 */
function makeView(entry, sheet, selected, block) {
  const { clobber, why } = sheet.accesses[selected];
  const roles = new Map(readersOf(sheet, selected).map((reader) => [reader, "is-reader"]));
  if (clobber !== null) roles.set(clobber, "is-clobber");
  for (const [, [{ access }]] of why?.obstacles ?? []) {
    if (access !== null) roles.set(access, "is-obstacle");
  }
  roles.set(selected, "is-selected");
  if (block !== undefined) roles.clear();
  return { entry, sheet, selected, block, roles, row: block === undefined ? sheet.rowOf[selected] : sheet.blocks[block].first };
}

/**
 * The accesses that may read what a def wrote, or that have a phi for their clobber. Those that
 * follow it come first.
 * @param {Sheet} sheet
 * @param {number} id
 */
function readersOf({ accesses }, id) {
  const { readers } = accesses[id];
  const ids = [...accesses.keys()];
  const order = [...ids.slice(id), ...ids.slice(0, id)];
  const isKnownReader = (/** @type {Access} */ { kind, clobber, why }) =>
    kind === "use" && (clobber === id || why?.obstacles.some(([, [{ access }]]) => access === id));
  if (readers === null) return order.filter((it) => isKnownReader(accesses[it]));
  // The set ignores type tags, and clobbers do not. A reader sees nothing newer than its clobber.
  const later = statesFrom(accesses, id);
  return order.filter((it) => (parseInt(readers.charAt(it >> 2), 16) >> it % 4) & 1 && later.has(accesses[it].clobber ?? id));
}

/**
 * A def, and every access that it reaches.
 * @param {Access[]} accesses
 * @param {number} def
 */
function statesFrom(accesses, def) {
  /** @type {number[][]} */
  const users = accesses.map(() => []);
  accesses.forEach(({ operands }, user) => operands.forEach((operand) => users[operand].push(user)));
  const reached = new Set([def]);
  for (const state of reached) users[state].forEach((user) => reached.add(user));
  return reached;
}

/**
 * @param {Sheet} sheet
 * @param {number} id
 */
function instructionOf({ rows, rowOf }, id) {
  return rows[rowOf[id]][0].trim();
}

/**
 * The `file:line` of a row of the IR, or nothing.
 * @param {Sheet} sheet
 * @param {number} row
 */
function positionOf({ rows, files }, row) {
  const position = rows[row][2];
  return position ? `${files[position[0]]}:${position[1]}` : "";
}

/**
 * The row whose line stands for the selection: its own, that of the loop it heads, or the nearest.
 * @param {View} view
 * @param {(row: number) => boolean} hasLine
 */
function nearestLine({ sheet: { accesses, blocks, rows }, selected, block, row }, hasLine) {
  const { first, last, predecessors, loop_depth } = blocks[block ?? accesses[selected].block];
  const isHead = loop_depth > 0 && (block !== undefined || accesses[selected].kind === "phi");
  const latches = predecessors.map((it) => blocks[it]).filter((it) => isHead && it.last >= last && it.loop_depth >= loop_depth);
  const preferred = [row, ...latches.map((latch) => latch.last)].find(hasLine);
  const distance = (/** @type {number} */ to) => Math.abs(to - row) + (first <= to && to <= last ? 0 : rows.length);
  return preferred ?? [...rows.keys()].filter(hasLine).sort((a, b) => distance(a) - distance(b)).at(0);
}
