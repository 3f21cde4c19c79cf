// What there is to say about the selected access or block.
/* exported describe */
"use strict";

const MAX_LINKS = 12;
const MAX_QUOTED = 300;

/** @param {View} view */
function describe(view) {
  return view.block === undefined ? describeAccess(view) : describeBlock(view, view.block);
}

/** @param {View} view */
function describeAccess(view) {
  const { sheet, entry, selected } = view;
  const { kind, annotation, clobber, operands, chain, why } = sheet.accesses[selected];
  const list = element("dl", "");
  /** @type {(key: string, className: string, content: HTMLElement[]) => void} */
  const add = (key, className, content) => list.append(...definition(key, className, content));
  const link = (/** @type {number} */ id) => accessLink(view, id);
  const mention = (/** @type {Mention} */ { message, position, access }) => {
    const where = element(access === null ? "span" : "a", access === null ? "code faint" : "code position", position ?? "");
    return element("p", "", ...prose(message), " ", access === null ? where : linkTo(where, entry, access));
  };

  add("cost", "", (why?.remarks ?? []).map((remark) => element("p", "", remark)));
  if (why?.earlier) add("earlier", "", [mention(why.earlier)]);
  for (const [reason, mentions] of why?.obstacles ?? []) add(reason, "is-obstacle", mentions.map(mention));
  if (why?.omitted) add("more", "is-obstacle", [element("p", "", ...prose(`and ${why.omitted} more; \`memssa why\` lists them all`))]);
  for (const { advice, promise } of why?.remedies ?? []) {
    const promised = promise ? [element("p", "faint", ...prose(`You promise that ${promise}.`))] : [];
    add("remedy", "remedy", [element("p", "", ...prose(advice)), ...promised]);
  }
  if (why && !why.is_explained) {
    add("why", "", [element("p", "", ...prose("This function is too large to explain whole; ask `memssa why`."))]);
  }
  if (clobber !== null) add("clobber", "is-clobber", [link(clobber)]);
  if (kind === "phi") add("merges", "", folded(operands, link));
  add("readers", "is-reader", folded(readersOf(sheet, selected), link));
  add("source", "", chain.map((frame) => element("p", "code", frame)));

  const heading = element("h3", "", ...(why ? prose(why.message) : [cut(annotation, MAX_QUOTED)]));
  const text = element("p", "code", element("span", kind, annotation), " ", cut(instructionOf(sheet, selected), MAX_QUOTED));
  return why || clobber !== null ? [heading, text, list] : [heading, list];
}

/**
 * @param {View} view
 * @param {number} block
 */
function describeBlock(view, block) {
  const { sheet, entry, selected } = view;
  const { label, last, successors, predecessors, accesses } = sheet.blocks[block];
  const link = (/** @type {number} */ id) => {
    const { label, first, last } = sheet.blocks[id];
    const located = sheet.rows.slice(first, last + 1).findIndex((row) => row[2]);
    return linkTo(element("a", "line code", `${label} `, fileAndLine(sheet, first + Math.max(0, located))), entry, selected, id);
  };
  const list = element("dl", "",
    ...definition("successors", "", folded(successors, link)),
    ...definition("predecessors", "", folded(predecessors, link)),
    ...definition("accesses", "", folded(accesses, (id) => accessLink(view, id))));
  return [element("h3", "", "Block ", element("code", "", label)), element("p", "code", cut(sheet.rows[last][0].trim(), MAX_QUOTED)), list];
}

/**
 * An access in the words of the source, if there are any, and then as IR.
 * @param {View} view
 * @param {number} id
 */
function accessLink({ sheet, entry }, id) {
  const { kind, annotation, why } = sheet.accesses[id];
  const subject = why?.subject ? [element("strong", "", why.subject), " "] : [];
  const ir = [element("span", kind, cut(annotation, MAX_QUOTED)), " ", cut(instructionOf(sheet, id), MAX_QUOTED)];
  return linkTo(element("a", "line code", ...subject, fileAndLine(sheet, sheet.rowOf[id]), ...ir), entry, id);
}

/**
 * @param {Sheet} sheet
 * @param {number} row
 */
function fileAndLine(sheet, row) {
  const position = positionOf(sheet, row);
  return element("span", "faint", position && `${position.split(/[/\\]/).at(-1)} `);
}

/**
 * A term and its content, or nothing if it has none.
 * @param {string} key
 * @param {string} className
 * @param {HTMLElement[]} content
 */
function definition(key, className, content) {
  return content.length ? [element("dt", `key ${className}`, key), element("dd", "", ...content)] : [];
}

/**
 * The first few links, and a button for the rest.
 * @param {number[]} ids
 * @param {(id: number) => HTMLElement} link
 */
function folded(ids, link) {
  const more = element("button", "", `Show ${ids.length - MAX_LINKS} more`);
  more.onclick = () => {
    const rest = ids.slice(MAX_LINKS).map(link);
    more.replaceWith(...rest);
    rest[0].focus();
  };
  return [...ids.slice(0, MAX_LINKS).map(link), ...(ids.length > MAX_LINKS ? [more] : [])];
}
