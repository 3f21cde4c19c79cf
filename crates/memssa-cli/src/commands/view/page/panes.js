// The IR and the source, each with the selected access and what has to do with it marked.
/* exported showIr, showSource */
"use strict";

/**
 * @param {RowList} list
 * @param {View} view
 */
function showIr(list, { sheet, entry, rowOf, selected, roles }) {
  list.show(sheet.rows.length, (index) => {
    const [text, id] = sheet.rows[index];
    if (!text.startsWith(" ")) return element("div", "row heading", text);
    if (id === null) return element("div", "row faint", element("span", "gutter"), text.trim());
    const access = sheet.accesses[id];
    const isBare = text.trim() === "";
    const gutter = element("span", `${isBare ? "" : "gutter"} ${access.kind}`, access.annotation);
    const classes = `row ${roles.get(id) ?? ""} ${isFinding(access) ? "finding" : ""}`;
    return linkTo(element("a", classes, gutter, text.trim()), entry, id);
  });
  list.reveal(rowOf[selected]);
}

/**
 * @param {RowList} list
 * @param {View} view
 */
function showSource(list, { sheet, entry, rowOf, selected, roles }) {
  const keyOf = (/** @type {number} */ id) => {
    const position = sheet.rows[rowOf[id]][2];
    return position ? `${sheet.files[position[0]]}:${position[1]}` : "";
  };
  const byLine = Map.groupBy(sheet.accesses.keys(), keyOf);
  const rows = sheet.source.flatMap(({ file, function: name, lines }) => [
    { key: undefined, number: 0, text: `${name}  ${file}` },
    ...lines.map(([number, text]) => ({ key: `${file}:${number}`, number, text })),
  ]);
  list.show(rows.length, (index) => {
    const { key, number, text } = rows[index];
    if (key === undefined) return element("div", "row heading", text);
    const ids = byLine.get(key) ?? [];
    const classes = `row ${ids.map((id) => roles.get(id) ?? "").join(" ")}`;
    const hasFinding = ids.some((id) => isFinding(sheet.accesses[id]));
    const row = element(ids.length ? "a" : "div", classes, element("span", hasFinding ? "number badge" : "number", `${number}`), text);
    // Each click on a line goes on to its next access.
    const first = ids.find((id) => isFinding(sheet.accesses[id])) ?? ids[0];
    const next = ids.includes(selected) ? ids[(ids.indexOf(selected) + 1) % ids.length] : first;
    return ids.length ? linkTo(row, entry, next) : row;
  });
  const key = keyOf(selected);
  list.reveal(Math.max(0, rows.findIndex((row) => row.key === key)));
}
