// Decisions, questions, memories and tool switches. Run by tests/it/browser_findings.rs.

import assert from "node:assert/strict";
import { follow, inspect, newPerson, press, shows, signIn, tell, world } from "./person.js";

const home = `${world.site}repos/${world.repo}`;

async function readAndCopy(page) {
  await page.goto(`${home}/pulls/1`);
  await shows(page.locator("#finding-0 .checks"), "Quote found: passed");
  assert.ok(!(await page.getByText(world.remark).first().isVisible()), "a style remark is folded away");
  await page.locator("#folded > summary").click();
  await shows(page.locator("#folded"), world.remark);
  await follow(page, "Copy all open ones as a prompt");
  await shows(page, "Copied");
  const prompt = await page.evaluate(() => navigator.clipboard.readText());
  assert.ok(prompt.includes(`| correctness: ${world.title}`) && !prompt.includes(world.remark), prompt);
  await press(page.locator("#finding-0"), "Accept");
  await shows(page.locator("#finding-0"), "Accepted by admin");
  await inspect(page, "findings");
}

async function ask(page) {
  await follow(page.locator("#finding-0"), "Ask about it");
  await page.getByLabel("Your question").fill(`Who calls it? ${world.markup}`);
  await press(page, "Ask with my key");
  await shows(page.locator("#thread"), "Who calls it?");
  await page.getByLabel("Your question").fill("A draft");
  await shows(page.locator("#thread .quote"), "items[1:]");
  assert.equal(
    await page.getByLabel("Your question").inputValue(),
    "A draft",
    "it fills in without a reload",
  );

  await page.getByLabel("Your question").fill("Fail now");
  await press(page, "Ask with my key");
  await shows(page.locator("#thread"), "Not answered.");
  await page.getByText("The calls of scripted").first().click();
  await page.getByText("Dismiss…").click();
  await inspect(page, "finding");
}

async function dismissWithoutJavaScript() {
  const page = await newPerson({ javaScriptEnabled: false });
  await signIn(page);
  await page.goto(`${home}/pulls/1`);
  const card = page.locator("#finding-0");
  const address = await card.getByRole("link", { name: "Copy as prompt" }).getAttribute("href");
  const prompt = await page.request.get(new URL(address, home).href);
  assert.match(await prompt.text(), /^A code review raised/);
  await card.getByText("Dismiss…").click();
  await card.getByLabel("Why is it no problem?").fill(`It is a header row. ${world.markup}`);
  await press(card, "Dismiss the finding");
  await shows(page.locator("#verdict"), "No open findings, 1 dismissed");
}

async function remember(page) {
  await page.goto(`${home}/pulls/1`);
  await inspect(page, "findings-dismissed");
  await follow(page.locator("#dismissed"), world.title);
  await follow(page, "memory of the repository");
  await page.getByLabel("A new memory").fill("Amounts are whole cents.");
  await press(page, "Remember");
  await inspect(page, "memory");
  await page.locator("#proposed textarea").fill("Lists of items start with a header row.");
  await press(page, "Accept");
  await shows(page.locator("#accepted"), "Lists of items start with a header row.");
}

async function switchTool(page) {
  await follow(page, "Administration");
  await page.locator("#tools a").click();
  await press(page, "Switch off search_code");
  await shows(page.locator("#tool-search_code"), "Off");
  await page.locator("#tool-read_file summary").click();
  await inspect(page, "tools");
}

await tell(async () => {
  const page = await newPerson({ permissions: ["clipboard-read", "clipboard-write"] });
  await signIn(page);
  await readAndCopy(page);
  await ask(page);
  await dismissWithoutJavaScript();
  await remember(page);
  await switchTool(page);
});
