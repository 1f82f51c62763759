// The diff, the Change Tour and the Review Map. Run by tests/it/browser.rs.

import assert from "node:assert/strict";
import { follow, inspect, newPerson, press, shows, signIn, tell, world } from "./person.js";

const run = `${world.site}repos/${world.repo}/runs/${world.run}`;
const file = (page, path) =>
  page.locator(".file", { has: page.getByRole("heading", { name: path, exact: true }) });
const number = (scope, line) => scope.locator(`.number a[id$="-${line}"]`);
// A row that is swapped between being found and being measured has no box.
const top = async (locator) => ((await locator.boundingBox()) ?? (await locator.boundingBox())).y;
const focused = (page) => page.locator("[data-step]:focus h3").innerText();

async function isOnScreen(locator) {
  const y = await top(locator);
  return y >= 0 && y < 800;
}

async function readTheDiff(page) {
  await page.goto(`${run}?tab=diff`);
  const [cart, last] = [file(page, "cart.py"), file(page, "notes/29.txt")];
  await cart.locator(".name.defined").first().waitFor();
  assert.equal(
    await cart
      .locator("mark")
      .allInnerTexts()
      .then((words) => words.join("")),
    "[1:]",
  );
  assert.equal(await last.locator("table").count(), 0, "a far file is not loaded yet");
  await inspect(page, "diff-unified");

  await follow(page.getByLabel("Changed files"), "29.txt");
  await shows(last, "the new note");
  await page.waitForLoadState("networkidle");
  assert.ok(await isOnScreen(last), "files that load above do not push it away");
  const before = await top(number(last, "R47"));
  await follow(last, "↑ 20 more");
  await shows(last, "note 27.");
  assert.ok(Math.abs((await top(number(last, "R47"))) - before) < 2, "unfolding upwards holds the place");

  await number(last, "L47").click();
  await number(last, "L50").click({ modifiers: ["Shift"] });
  assert.match(page.url(), /lines=L47-50.*#file-\w+-L47$/);
  await page.reload();
  assert.equal(await last.locator(".selected").count(), 4);
  await page.waitForLoadState("networkidle");
  assert.ok(await isOnScreen(number(last, "L47")));

  const id = await last.getAttribute("id");
  await page.goto(`${run}?tab=diff#${id}-R90`);
  await shows(last.locator(".selected"), "note 90.");
  await page.waitForLoadState("networkidle");
  assert.ok(
    await isOnScreen(number(last, "R90")),
    "a link finds a folded line of a file that was not loaded",
  );

  await page.keyboard.press("/");
  await page.keyboard.type(".py");
  await last.waitFor({ state: "detached" });
  await page.getByLabel("Layout").selectOption("split");
  await cart.locator("tr.flagged", { has: page.locator(".removed") }).waitFor();
  await shows(cart.locator("tr.flagged + tr.note"), "The first item is free");
  await page.waitForURL(/view=split/);
  await inspect(page, "diff-split");
  await follow(file(page, "bill.py").locator("table"), "total");
  await page.waitForURL(/cart\.py#L4$/);
}

async function takeTheTour(page) {
  await page.goto(`${run}?tab=tour`);
  await inspect(page, "tour");
  await page.evaluate(() => scrollTo(0, 0));
  for (const [key, step] of [
    ["j", "1 cart.py"],
    ["j", "2 bill.py"],
    ["k", "1 cart.py"],
  ]) {
    await page.keyboard.press(key);
    assert.equal(await focused(page), step);
  }
  for (let step = 0; step < 25; step++) await page.keyboard.press("j");
  await page.locator("[data-step]:focus", { hasText: "26" }).waitFor();
  await page.waitForLoadState();
  await page.keyboard.press("Enter");
  await page.waitForURL(/tab=diff.*order=tour/);
}

async function walkTheMap(page) {
  await page.goto(`${run}?tab=map`);
  await page.locator(".map[aria-busy=false]").waitFor();
  await inspect(page, "review-map");
  await press(page.locator(".map-panel"), "total");
  await shows(page.locator(".map-panel"), "test_total");
  await follow(page, "Open");
  await shows(page.locator("tr.selected"), "def total");

  await page.goto(`${run}?tab=map`);
  await page.getByLabel("As a list").check();
  await press(page, "Apply");
  await shows(page, "incomplete context, not proof");
  await inspect(page, "review-map-list");
}

async function readWithoutJavaScript() {
  const page = await newPerson({ javaScriptEnabled: false });
  await signIn(page);
  await page.goto(`${run}?tab=diff`);
  const last = file(page, "notes/29.txt");
  await follow(last, "Show the diff");
  await follow(last, "↓ 20 more");
  await shows(last, "note 73.");
  await follow(page, "Map");
  await follow(page, "test_total");
  await page.waitForURL(/test_cart\.py#L5$/);
}

await tell(async () => {
  const page = await newPerson();
  await signIn(page);
  await readTheDiff(page);
  await takeTheTour(page);
  await walkTheMap(page);
  await readWithoutJavaScript();
});
