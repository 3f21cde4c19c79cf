// Clicks through the page of markup.ll, whose path is the argument.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

import { launch } from "../../../../tools/chromium.mjs";

const browser = await launch();
try {
  const page = await browser.newPage({ viewport: { width: 1400, height: 800 }, colorScheme: "light" });
  page.setDefaultTimeout(20_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
  const shows = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

  await page.goto(pathToFileURL(process.argv[2]).href);
  await shows("#title", '</script><img src=x onerror="window.injected=1">');
  await shows("#source .row", '</script><img src=x onerror="window.injected = 1">');
  await shows("#graph text", '<i>"{|}\\:');
  await shows("#details", "<b> and out are arguments that may overlap");
  await shows("#source .is-selected", "i < b->len");
  await shows("#ir .is-obstacle", "store i8 0");
  assert.doesNotMatch(await page.innerText("#source"), /secret/);

  await page.click("#details a.position");
  await shows("#ir .is-selected", "store i8 0");
  await shows("#ir .is-reader", '%"<u>len" = load');
  const link = page.url();
  await page.keyboard.press("r");
  await shows("#ir .is-selected", "load i64");
  await page.keyboard.press("k");
  await shows("#ir .is-selected", "store i8 0");
  await page.click("#graph a.phi");
  await shows("#details h3", "MemoryPhi");

  await page.keyboard.press("/");
  await page.keyboard.type("area(int");
  await shows("#count", "1 of 3");
  await page.keyboard.press("Enter");
  await shows("#title", "shapes::area(int*)");
  await page.keyboard.press("c");
  await shows("#ir .is-selected", "store i32 1");

  const paper = () => page.locator("#ir-pane").evaluate((pane) => getComputedStyle(pane).backgroundColor);
  const light = await paper();
  await page.keyboard.press("t");
  assert.notEqual(await paper(), light);
  await page.keyboard.press("?");
  await shows("#read", "markup.c");

  await page.goto(link);
  await page.reload();
  await shows("#ir .is-selected", "store i8 0");
  assert.equal(await page.locator("img, b, i, u").count(), 0);
  assert.equal(await page.evaluate("window.injected"), undefined);
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
