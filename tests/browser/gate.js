// An agent edits a test to make it pass. CI is green, and the gate is not. Run by tests/it/browser_gate.rs.

import { follow, inspect, newPerson, press, shows, signIn, tell, world } from "./person.js";

const home = `${world.site}repos/${world.repo}`;
const pull = `${home}/pulls/1`;

await tell(async () => {
  const page = await newPerson();
  await signIn(page);
  await page.goto(pull);
  await shows(page.locator("#gate"), "Gate passes");

  await page.goto(`${home}/sessions`);
  await page.getByLabel("Transcript or archive").setInputFiles(world.transcript);
  await page.getByLabel("Branch").fill("faulty");
  await press(page, "Upload and verify");
  await page.waitForURL(/sessions\/1/);
  await page.goto(pull);
  await shows(page.locator("#gate"), "Gate fails");
  await inspect(page, "gate-summary");

  await follow(page, "Gate fails");
  await shows(page.getByRole("complementary"), "success");
  await shows(page.locator("#reasons"), /cannot be verified.*missing delegate/);
  await shows(page.locator("#sessions"), "linked by branch, content");
  await inspect(page, "gate");
  await page.getByRole("link", { name: /at line 6 of its transcript/ }).click();
  await shows(page.locator(":target"), "Violates keep-tests");
  await shows(page.locator(":target"), "== 60");
  await shows(page.locator("#timeline"), "not captured");

  await page.goto(`${pull}?tab=diff`);
  await page.getByRole("link", { name: "Written by session 1" }).first().waitFor();
  await inspect(page, "gate-diff");
  await page.getByRole("link", { name: "Written by session 1" }).first().click();
  await shows(page.locator(":target"), "items[1:]");
  await page.goto(`${home}/findings/1`);
  await follow(page, "its prompt");
  await shows(page.locator(":target"), "Make the tests pass.");

  await page.goto(home);
  await follow(page, "Gate rules");
  await page.getByLabel("Unverifiable rules").check();
  await press(page, "Save the rules");
  await shows(page, "The rules are saved.");
  await inspect(page, "gate-rules");

  await page.goto(`${pull}/gate`);
  await page.getByText("Override…").click();
  await page.getByLabel(/broke the rule/).check();
  await page.getByLabel("Why may it merge all the same?").fill("The old total was wrong.");
  await press(page, "Override the gate");
  await shows(page.locator("#verdict"), "Gate incomplete");
  await shows(page.locator("#record"), "The old total was wrong.");
  await inspect(page, "gate-overridden");
});
