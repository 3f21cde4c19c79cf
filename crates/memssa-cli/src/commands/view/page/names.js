// The part of a C++ or Rust name that tells it from others. Most begin with the same long path.
/* exported briefName */
"use strict";

/**
 * Splits `text` at each `separator` that is outside all brackets.
 * @param {string} text
 * @param {string} separator
 */
function splitOutside(text, separator) {
  const parts = [""];
  let depth = 0;
  for (const [token] of text.matchAll(/\boperator(?:\(\)|\[\]| \w+|[^\w (]+ ?)|->|::| as |\w+|./gs)) {
    if (depth === 0 && token === separator) parts.push("");
    else parts[parts.length - 1] += token;
    depth += Number(/^[<([{]$/.test(token)) - Number(/^[>)\]}]$/.test(token));
  }
  return parts;
}

/** @param {string} text */
function withoutPaths(text) {
  return text.replaceAll(/\b\w+::/g, "");
}

/**
 * The type or module, the function's own name, and its generic arguments and parameters.
 * @param {string} demangled
 */
function briefName(demangled) {
  const path = splitOutside(demangled.replaceAll("::<", "<"), "::");
  const [, name, rest] = /^(operator(?:\(\)|[^(]*?(?=<\w|\(|$))|[^<(]*)(.*)$/s.exec(path.pop() ?? "") ?? [];
  // Of Rust's `<Type as Trait>`, the type.
  const owner = splitOutside((path.pop() ?? "").replace(/^<(.*)>$/s, "$1"), " as ")[0];
  const scope = withoutPaths(owner).replace(/(?<=\w)[<(].*/s, "");
  return { scope: scope && `${scope}::`, name, rest: withoutPaths(rest) };
}
