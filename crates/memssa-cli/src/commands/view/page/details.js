// What there is to say about the selected access.
/* exported describe, readersOf, rolesOf */
"use strict";

const MAX_LINKS = 12;

/**
 * The accesses that may read what a def wrote, or that have a phi for their clobber.
 * @param {Sheet} sheet
 * @param {number} id
 * @returns {[first: number[], count: number]}
 */
function readersOf({ accesses }, id) {
  const clobbered = [...accesses.keys()].filter((it) => accesses[it].clobber === id && accesses[it].kind === "use");
  return accesses[id].readers ?? [clobbered.slice(0, MAX_LINKS), clobbered.length];
}

/**
 * @param {Sheet} sheet
 * @param {number} id
 */
function rolesOf(sheet, id) {
  const { clobber, why } = sheet.accesses[id];
  const roles = new Map(readersOf(sheet, id)[0].map((reader) => [reader, "is-reader"]));
  if (clobber !== null) roles.set(clobber, "is-clobber");
  for (const [, [{ access }]] of why?.obstacles ?? []) {
    if (access !== null) roles.set(access, "is-obstacle");
  }
  return roles.set(id, "is-selected");
}

/** @param {View} view */
function describe(view) {
  const { sheet, entry, selected } = view;
  const { kind, annotation, clobber, operands, chain, why } = sheet.accesses[selected];
  const list = element("dl", "");
  /** @type {(key: string, className: string, ...content: HTMLElement[]) => void} */
  const add = (key, className, ...content) =>
    list.append(element("dt", `key ${className}`, key), element("dd", "", ...content));
  const link = (/** @type {number} */ id) => {
    const { kind, annotation } = sheet.accesses[id];
    return linkTo(element("a", "line code", element("span", kind, annotation), " ", instructionOf(view, id)), entry, id);
  };
  const mention = (/** @type {Mention} */ { message, position, access }) => {
    const where = element(access === null ? "span" : "a", access === null ? "code faint" : "code position", position ?? "");
    return element("p", "", ...prose(message), " ", access === null ? where : linkTo(where, entry, access));
  };
  const more = (/** @type {number} */ count) => (count > 0 ? [element("p", "faint", `and ${count} more`)] : []);

  if (why?.earlier) add("earlier", "", mention(why.earlier));
  for (const [reason, mentions] of why?.obstacles ?? []) add(reason, "is-obstacle", ...mentions.map(mention));
  if (why?.omitted) add("more", "is-obstacle", element("p", "", ...prose(`and ${why.omitted} more; \`memssa why\` lists them all`)));
  for (const { advice, promise } of why?.remedies ?? []) {
    add("remedy", "remedy", element("p", "", ...prose(advice)), element("p", "faint", ...prose(`You promise that ${promise}.`)));
  }
  if (!why && /^(\S+ = load|store) /.test(instructionOf(view, selected))) {
    add("why", "", element("p", "", ...prose("This function is too large to explain whole; ask `memssa why`.")));
  }
  if (clobber !== null) add("clobber", "is-clobber", link(clobber));
  if (operands.length) add("merges", "", ...operands.slice(0, MAX_LINKS).map(link), ...more(operands.length - MAX_LINKS));
  const [readers, count] = readersOf(sheet, selected);
  if (count) add("readers", "is-reader", ...readers.map(link), ...more(count - readers.length));
  if (chain.length) add("source", "", ...chain.map((frame) => element("p", "code", frame)));

  const heading = element("h3", "", ...(why ? prose(why.message) : [annotation]));
  const text = element("p", "code", element("span", kind, annotation), " ", instructionOf(view, selected));
  return why || clobber !== null ? [heading, text, list] : [heading, list];
}
