// Writes pages with `$MEMSSA` and opens them in Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

import { launch } from "../../../../tools/chromium.mjs";

export const folder = mkdtempSync(join(tmpdir(), "memssa-view-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
let pages = 0;

/** Runs a program in this folder, and gives its output. */
export function run(program, args, input) {
  return execFileSync(program, args, { input, cwd: fileURLToPath(new URL(".", import.meta.url)), stdio: "pipe" });
}

/** The address of a new page of `module`. */
export function view(module, ...options) {
  const file = join(folder, `${pages++}.html`);
  run(process.env.MEMSSA, ["view", "-", "-o", file, ...options], module);
  return pathToFileURL(file).href;
}

export const browser = await launch();

/** Runs `check` on the page at `address`, which must raise no error and fetch nothing. */
export async function visit(address, check) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 800 }, colorScheme: "light" });
  page.setDefaultTimeout(30_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
  const shows = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  try {
    await page.goto(address);
    await shows("#graph svg");
    await check(page, shows);
  } finally {
    await page.close();
  }
  assert.deepEqual(faults, []);
}
