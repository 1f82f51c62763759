// The code pages and the Repository Map. Run by tests/it/browser.rs.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { follow, inspect, newPerson, press, shows, signIn, tell, world } from "./person.js";

const home = `${world.site}repos/${world.repo}`;
const drawn = (page) => page.locator(".map[aria-busy=false]").waitFor();

async function exported(page, format) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, format)]);
  return readFile(await download.path());
}

const shown = async (page) => JSON.parse(await exported(page, "JSON"));

async function readCode(page) {
  await page.goto(home);
  await follow(page, "Code");
  await follow(page, "web/");
  await inspect(page, "directory");
  await follow(page, "pay.py");
  await follow(page, "total");
  await page.waitForURL(/shop\/cart\.py#L5$/);
  await page.locator("#L7 .number").click({ modifiers: ["Shift"] });
  assert.match(page.url(), /#L5-L7$/);
  await page.reload();
  await page.locator("#L7.marked").waitFor();
  assert.equal(await page.locator(".marked").count(), 3);
  await inspect(page, "file");

  await follow(page.locator("#L5"), "total");
  await shows(page.locator("#tests"), "test_total");
  await inspect(page, "symbol");
  await follow(page, "Search");
  await page.getByLabel("Search for").fill("total");
  await press(page, "Search");
  await shows(page, "in pay");
  await inspect(page, "search");
  await page.goto(`${home}/skipped`);
  await inspect(page, "skipped");
}

async function exploreMap(page) {
  await follow(page, "Map");
  await drawn(page);
  await inspect(page, "map");
  assert.ok((await shown(page)).edges.every((edge) => edge.status === "confirmed"));
  await page.getByLabel("Inferred edges").check();
  await page.waitForURL(/inferred=true/);
  await drawn(page);
  assert.match(String(await exported(page, "SVG")), /stroke-dasharray="6 3".*cart\.py/);
  assert.equal(String((await exported(page, "PNG")).subarray(1, 4)), "PNG");

  const panel = page.locator(".map-panel");
  await press(panel, "many.py");
  await page.getByRole("application").press("Enter");
  await press(panel, "85 more");
  await press(panel, "Show these");
  await press(panel, "caller40");
  await shows(panel, "36 before");
  await page.getByRole("application").press("ArrowDown");
  assert.doesNotMatch(await page.locator(".map-spoken").textContent(), /^caller40,/);
  await inspect(page, "map-expanded");

  await page.getByLabel("Find a symbol").fill("rate");
  await press(page, "Apply");
  await shows(panel.locator("h2"), "rate");
  await press(panel, "Two hops");
  await shows(page, "Two hops around");
  await drawn(page);
  assert.ok((await shown(page)).nodes.some((node) => node.name === "pay"));
  await inspect(page, "map-hops");
}

async function keepLayout(page) {
  await page.goto(`${home}/map?focus=symbol:web/ui/app.js%23app`);
  await drawn(page);
  const before = (await shown(page)).positions;
  // A lone node stands in the middle.
  const { x, y, width, height } = await page.getByRole("application").boundingBox();
  await page.mouse.move(x + width / 2, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width / 2 + 90, y + height / 2 + 60, { steps: 4 });
  await page.mouse.up();
  const moved = (await shown(page)).positions;
  assert.notDeepEqual(moved, before);

  await page.getByText("Layouts").click();
  await page.getByLabel("Save this view as").fill(world.markup);
  await press(page, "Save the layout");
  await shows(page, "is saved");
  await drawn(page);
  assert.deepEqual((await shown(page)).positions, moved);
  await page.getByText("Layout: ").click();
  await inspect(page, "map-layout");
  await press(page, `Delete ${world.markup}`);
  await shows(page, "is deleted");
}

async function indexAnotherBranch(page) {
  await follow(page, "Other commits");
  await inspect(page, "commits");
  await page.getByLabel("Branch, tag or commit").fill("next");
  await press(page, "Browse");
  await inspect(page, "not-indexed");
  await press(page, "Index it");
  await shows(page, "later.py");
}

async function readMapWithoutJavaScript() {
  const page = await newPerson({ javaScriptEnabled: false });
  await signIn(page);
  await page.goto(`${home}/map?open=repository`);
  const row = (name) =>
    page.getByRole("listitem").filter({ has: page.getByRole("link", { name, exact: true }) });
  await follow(row("shop"), "Expand");
  await follow(row("shop/tax.py"), "One hop");
  await follow(page, "shop/cart.py");
  await shows(page, "subtotal");
}

await tell(async () => {
  const page = await newPerson();
  await signIn(page);
  await readCode(page);
  await exploreMap(page);
  await keepLayout(page);
  await indexAnotherBranch(page);
  await readMapWithoutJavaScript();
});
