// The IR and the source, each with the selection and what has to do with it marked.
/* exported showIr, showSource, explainNoSource */
"use strict";

/**
 * @param {RowList} list
 * @param {View} view
 */
function showIr(list, { sheet, entry, selected, roles, row }) {
  list.show(sheet.rows.length, (index) => {
    const [text, id] = sheet.rows[index];
    if (!text.startsWith(" ")) {
      const block = sheet.blocks.findIndex(({ first }) => first === index);
      return linkTo(element("a", `row heading ${index === row ? "is-selected" : ""}`, text), entry, selected, block);
    }
    if (id === null) return element("div", "row faint", element("span", "gutter"), text.trim());
    const access = sheet.accesses[id];
    const isBare = text.trim() === "";
    const gutter = element("span", `${isBare ? "" : "gutter"} ${access.kind}`, access.annotation);
    const classes = `row ${roles.get(id) ?? ""} ${isFinding(access) ? "finding" : ""}`;
    return linkTo(element("a", classes, gutter, text.trim()), entry, id);
  });
  list.reveal(row);
}

/**
 * @param {RowList} list
 * @param {View} view
 */
function showSource(list, view) {
  const { sheet, entry, selected, roles } = view;
  const byLine = Map.groupBy(sheet.accesses.keys(), (id) => positionOf(sheet, sheet.rowOf[id]));
  const rows = sheet.source.flatMap(({ file, function: name, lines }) => [
    { key: undefined, number: 0, text: `${name}  ${file}` },
    ...lines.map(([number, text]) => ({ key: `${file}:${number}`, number, text })),
  ]);
  const keys = new Set(rows.map((row) => row.key));
  const nearest = nearestLine(view, (row) => keys.has(positionOf(sheet, row)));
  const target = nearest === undefined ? "" : positionOf(sheet, nearest);
  const column = sheet.rows[view.row][2]?.[2];

  list.show(rows.length, (index) => {
    const { key, number, text } = rows[index];
    if (key === undefined) return element("div", "row heading", text);
    const ids = byLine.get(key) ?? [];
    const finding = ids.find((id) => isFinding(sheet.accesses[id]));
    const isOwn = key === target && nearest === view.row;
    const classes = new Set(["row", ...ids.map((id) => roles.get(id) ?? "")]);
    if (finding !== undefined) classes.add("finding");
    if (key === target && !isOwn) classes.add("is-near");
    const content = isOwn && column ? marked(text, column) : [text];
    const row = element(ids.length ? "a" : "div", [...classes].join(" "), element("span", "number", `${number}`), ...content);
    // Each click on a line goes on to its next access.
    const next = isOwn ? ids[(ids.indexOf(selected) + 1) % ids.length] : (finding ?? ids[0]);
    return ids.length ? linkTo(row, entry, next) : row;
  });
  list.reveal(Math.max(0, rows.findIndex((row) => row.key === target)));
  list.revealMark();

  const own = positionOf(sheet, view.row);
  const lack = own ? `${own} is not in this page` : "This access has no source line";
  const isPlain = nearest === view.row || view.block !== undefined || !rows.length;
  byId("source-note").textContent = isPlain ? "" : `${lack}. The nearest is outlined.`;
}

/**
 * A line with the token at `column` marked. Columns count bytes, from 1.
 * @param {string} text
 * @param {number} column
 */
function marked(text, column) {
  const before = new TextDecoder().decode(new TextEncoder().encode(text).slice(0, column - 1));
  const [token] = /^(\w+|.?)/su.exec(text.slice(before.length)) ?? [""];
  return [text.slice(0, before.length), element("mark", "", token), text.slice(before.length + token.length)];
}

/**
 * Why a function has no source lines, and how to get them.
 * @param {Sheet} sheet
 * @param {string[]} problems
 */
function explainNoSource({ source, files }, problems) {
  if (source.length) return [];
  if (!files.length) return ["This function has no debug information. To see its source, compile it with `-g`, or in Cargo with `debug = true`."];
  const own = problems.filter((problem) => files.some((file) => problem.includes(file)));
  return own.length ? own : ["This page was made with `--no-source`. Leave that out to see the source."];
}
