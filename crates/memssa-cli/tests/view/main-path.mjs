// Clicks through the page of markup.ll, with calls that Playwright and Puppeteer both have.
import assert from "node:assert/strict";

async function waitForText([selector, text]) {
  for (const end = Date.now() + 30_000; Date.now() < end; await new Promise((resume) => setTimeout(resume, 20))) {
    if ([...document.querySelectorAll(selector)].some((it) => it.textContent.includes(text))) return;
  }
  throw new Error(`no ${selector} shows ${text}`);
}

export async function checkMainPath(page) {
  const shows = (...wanted) => page.evaluate(waitForText, wanted);
  await shows("#title", '</script><img src=x onerror="window.injected=1">');
  await shows("#source .row", '</script><img src=x onerror="window.injected = 1">');
  await shows("#graph text", '<i>"{|}\\:');
  await shows("#details", "<b> and out are arguments that may overlap");
  await shows("#source .is-selected", "i < b->len");
  await shows("#ir .is-obstacle", "store i8 0");
  assert.doesNotMatch(await page.$eval("#source", (pane) => pane.textContent), /secret/);

  await page.click("#details a.position");
  await shows("#ir .is-selected", "store i8 0");
  await shows("#ir .is-reader", '%"<u>len" = load');
  const link = await page.evaluate(() => location.href);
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

  const paper = () => page.$eval("body", (body) => getComputedStyle(body).backgroundColor);
  const light = await paper();
  await page.keyboard.press("t");
  assert.notEqual(await paper(), light);
  await page.keyboard.press("?");
  await shows("#read", "markup.c");

  await page.evaluate((link) => location.assign(link), link);
  await page.reload();
  await shows("#ir .is-selected", "store i8 0");
  assert.equal(await page.$("img, b, i, u"), null);
  assert.equal(await page.evaluate(() => window.injected), undefined);
}
