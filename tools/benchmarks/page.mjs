// page.mjs PAGE FUNCTION: the seconds that a page of `memssa view` takes to open and to respond.
import { pathToFileURL } from "node:url";

import { launch } from "../chromium.mjs";

const [file, name] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1600, height: 900 } });
await page.goto(pathToFileURL(file).href);
await page.waitForSelector("#graph svg");
console.log(`open=${(await page.evaluate(() => performance.now())) / 1000}`);

/**
 * The seconds from a key until the frame after the graph is redrawn.
 * @param {string} key
 * @returns {Promise<number>}
 */
function press(key) {
  return page.evaluate((key) => new Promise((resolve) => {
    const start = performance.now();
    const finish = () => requestAnimationFrame(() => resolve((performance.now() - start) / 1000));
    new MutationObserver(finish).observe(/** @type {Node} */ (document.getElementById("graph")), { childList: true });
    document.activeElement?.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  }), key);
}

await page.fill("#search", name);
console.log(`function=${await press("Enter")}`);
const steps = [];
for (let step = 0; step < 20; step++) steps.push(await press("n"));
console.log(`step=${steps.sort((a, b) => a - b)[steps.length / 2]}`);
await browser.close();
