// The page of `memssa view`, as a user meets it. `view.rs` runs this.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import puppeteer from "puppeteer-core";

import { browser, folder, run, view, visit } from "./harness.mjs";
import { checkMainPath } from "./main-path.mjs";

after(() => browser.close());

const markupIr = readFileSync(new URL("markup.ll", import.meta.url));
const markup = view(markupIr, "--source-map=/built/here=.");
const cases = view(run("clang", ["-O1", "-g", "-S", "-emit-llvm", "-o", "-", "cases.c"]));

const repeat = (count, make) => Array.from({ length: count }, (_, index) => make(index)).join("\n");
const functions = (names) => view(names.map((name) => `define void @"${name}"() { ret void }`).join("\n"));
const dispatch = view(`define void @dispatch(i32 %op, ptr %p) {
  entry: switch i32 %op, label %done [${repeat(156, (n) => `i32 ${n}, label %case${n}`)}]
  ${repeat(156, (n) => `case${n}: store i32 ${n}, ptr %p\n br label %done`)}
  done: ret void }`);

const box = (page, selector) => page.locator(selector).first().boundingBox();

async function assertInSight(page, pane, selector) {
  const [outer, inner] = [await box(page, pane), await box(page, `${pane} ${selector}`)];
  const fits = (start, size) => outer[start] <= inner[start] && inner[start] + inner[size] <= outer[start] + outer[size];
  assert.ok(fits("x", "width") && fits("y", "height"), JSON.stringify({ outer, inner }));
}

async function drag(page, selector, right, down) {
  const { x, y, width, height } = await box(page, selector);
  await page.mouse.move(x + width / 2, y + height / 4);
  await page.mouse.down();
  await page.mouse.move(x + width / 2 + right, y + height / 4 + down, { steps: 3 });
  await page.mouse.up();
}

test("the main path works, and the input stays text", () => visit(markup, checkMainPath));

// Playwright drives only its own build of Firefox.
test("the main path works in Firefox", async (context) => {
  const firefox = await puppeteer.launch({ browser: "firefox", executablePath: process.env.FIREFOX ?? "/usr/bin/firefox-esr", timeout: 120_000 });
  context.after(() => firefox.close());
  const page = await firefox.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  await page.setViewport({ width: 1400, height: 800 });
  await page.goto(markup);
  await checkMainPath(page);
  assert.deepEqual(faults, []);
});

test("a phi keeps the source at its loop, and says that it has no line", () => visit(cases, async (page, shows) => {
  await shows("#details h3", "is loaded inside a loop");
  assert.equal(await page.innerText("#source-note"), "");
  await page.keyboard.press("c");
  await shows("#details h3", "MemoryPhi");
  await shows("#source-note", "no source line");
  await shows("#source .is-near", "for (long i");
  await assertInSight(page, "#source", ".is-near .number");
}));

test("a function without source says why, and how to get it", async () => {
  await visit(dispatch, (page, shows) => shows("#no-source", "no debug information. To see its source, compile it with -g"));
  await visit(view(markupIr), (page, shows) => shows("#no-source", /cannot read .*markup.c.*--source-map/));
  await visit(view(markupIr, "--no-source"), (page, shows) => shows("#no-source", "made with --no-source"));
});

test("the back edge of a one-block loop starts and ends at its block", () => visit(markup, async (page) => {
  const ends = await page.$$eval("#graph .flow", (edges) => edges.map((edge) => {
    const boxes = [...document.querySelectorAll("#graph .block")].map((block) => block.getBBox());
    const blockAt = ({ x, y }) => boxes.findIndex((it) => x > it.x - 1 && x < it.x + it.width + 1 && y > it.y - 1 && y < it.y + it.height + 1);
    return [0, edge.getTotalLength()].map((length) => blockAt(edge.getPointAtLength(length))).join(" to ");
  }));
  assert.deepEqual(ends.sort(), ["0 to 1", "1 to 1", "1 to 2"]);
}));

test("a store lists no reader whose clobber is older", () => visit(`${cases}#function=typed&access=1`, async (page, shows) => {
  await shows("#ir .is-selected", "store i32 1");
  assert.equal(await page.locator(".is-reader").count(), 0);
  await page.goto(`${cases}#function=copied&access=1`);
  await shows("#ir .is-reader", "llvm.memcpy");
}));

test("every reader can be reached, under its name in the source", () => visit(`${cases}#function=many&access=1`, async (page, shows) => {
  await page.click("#details button:text('Show 3 more')");
  await page.click("#details a:has(strong:text-is('v[14]'))");
  await shows("#details h3", "v[14]");
}));

test("a link to something that is missing says so", () => visit(`${cases}#function=<b>gone&access=1`, async (page, shows) => {
  await shows("#notice", "no function <b>gone");
  await page.goto(`${cases}#function=typed&access=3`);
  await shows("#notice", "no access 3");
  await page.keyboard.press("j");
  await page.waitForSelector("#notice", { state: "hidden" });
}));

test("two members of an archive may have a function of one name", () => {
  const members = [1, 2].map((n) => {
    const member = join(folder, `${n}.bc`);
    run("llvm-as", ["-o", member], `define internal i32 @f() { ret i32 ${n} }`);
    return member;
  });
  run("llvm-ar", ["rc", join(folder, "both.a"), ...members]);
  return visit(view(readFileSync(join(folder, "both.a"))), async (page, shows) => {
    await page.locator("#functions a").last().click();
    await shows("#ir", "ret i32 2");
  });
});

test("Enter opens the highlighted result, and a new search starts at the top", () =>
  visit(functions(repeat(300, (n) => `f${n}`).split("\n")), async (page, shows) => {
    await page.locator("#functions").evaluate((list) => list.scrollTo(0, 2000));
    await page.fill("#search", "f1");
    await assertInSight(page, "#functions", ".is-selected");
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    await page.keyboard.press("]");
    await shows("#title", /^f12$/);
  }));

test("the address names the access, and Back returns to the last one", () => visit(cases, async (page, shows) => {
  assert.match(await page.evaluate("location.hash"), /^#function=lower&access=\d+$/);
  await page.click("#functions a:has-text('typed')");
  await page.waitForFunction(() => location.hash === "#function=typed&access=0");
  await page.keyboard.press("j");
  await page.waitForFunction(() => location.hash === "#function=typed&access=1");
  await page.goBack();
  await shows("#ir .is-selected", "liveOnEntry");
}));

test("a block leads to every target of its switch", () => visit(dispatch, async (page, shows) => {
  await page.click("#graph text:text-matches('1\\\\d\\\\d more successors')");
  await shows("#details h3", "Block entry");
  await page.click("#details button:text('Show 145 more')");
  await page.click("#details a:has-text('case155')");
  await shows("#graph a.is-selected", "case155:");
  await shows("#ir .is-selected", "case155:");
  await page.keyboard.press("j");
  await shows("#ir .is-selected", "store i32 155");
}));

test("the graph can be dragged, and fitted into its pane", () => visit(cases, async (page) => {
  for (let step = 0; step < 3; step++) await page.click("#zoom-in");
  const [before, address] = [await box(page, "#graph svg"), page.url()];
  await drag(page, "#graph", 0, 60);
  assert.equal(Math.round((await box(page, "#graph svg")).y - before.y), 60);
  assert.equal(page.url(), address);
  await page.click("#fit");
  await assertInSight(page, "#graph", "svg");
}));

test("Tab passes the IR in one step", () => visit(dispatch, async (page) => {
  await page.focus("#ir");
  await page.keyboard.press("Tab");
  assert.equal(await page.evaluate(() => document.activeElement.closest("#ir")), null);
}));

test("no quick key is dropped", () => visit(dispatch, async (page, shows) => {
  const type = (keys) => page.evaluate((keys) => [...keys].forEach((key) => dispatchEvent(new KeyboardEvent("keydown", { key }))), keys);
  await type("j".repeat(150) + "k".repeat(140) + "j".repeat(90));
  await page.waitForFunction(() => location.hash.endsWith("access=100"));
  await page.goto(cases);
  await shows("#title", "lower");
  await type("]]]jj");
  await page.waitForFunction(() => location.hash === "#function=many&access=2");
}));

test("long names keep the part that tells them apart", () => {
  const names = {
    _ZN8nlohmann16json_abi_v3_11_26detail5lexerISt6vectorIiEE11scan_stringEv: "lexer::scan_string()",
    _ZN2ns3BoxIiEltERKS1_: "Box::operator<(Box<int> const&)",
    _ZNK2ns3BoxclEi: "Box::operator()(int) const",
    _ZN2ns4swapINS_3BoxEEEvRT_: "ns::swap<Box>(Box&)",
    "_ZN58_$LT$regex..dfa..Cache$LT$T$GT$$u20$as$u20$core..Debug$GT$3fmt17h0123456789abcdefE": "Cache::fmt",
    "_ZN4core3ptr38drop_in_place$LT$regex..dfa..Cache$GT$17h0123456789abcdefE": "ptr::drop_in_place<Cache>",
  };
  return visit(functions(Object.keys(names)), async (page) => {
    assert.deepEqual(await page.locator("#functions .row").allTextContents(), Object.values(names));
    assert.ok(await page.$$eval("#functions .name", (all) => all.every((it) => it.scrollWidth <= it.clientWidth)));
  });
});

test("panes can be resized with the mouse and with keys", () => visit(cases, async (page) => {
  const [{ width }, { height }] = [await box(page, "nav"), await box(page, "#ir-pane")];
  await drag(page, "nav + hr", 150, 0);
  await page.press("main > hr", "ArrowDown");
  assert.equal(Math.round((await box(page, "nav")).width - width), 150);
  assert.equal(Math.round((await box(page, "#ir-pane")).height - height), 40);
}));

test("the source scrolls sideways to the selected expression", () => visit(`${cases}#function=many&access=16`, async (page) => {
  await assertInSight(page, "#source", "mark");
  assert.equal(await page.$eval("#source mark", (mark) => mark.textContent + mark.nextSibling.textContent), "v[14];");
}));

test("a source line with a finding has a dot", () => visit(cases, async (page) => {
  const dotted = await page.$$eval("#source .number", (all) =>
    all.filter((it) => getComputedStyle(it, "::before").content.includes("●")).map((it) => it.parentNode.textContent));
  assert.match(dotted.join("\n"), /t->len/);
  assert.doesNotMatch(dotted.join("\n"), /else/);
}));

test("the theme survives a reload", () => visit(markup, async (page, shows) => {
  await page.click("#theme");
  await page.reload();
  await shows("#graph svg");
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).colorScheme), "dark");
}));
