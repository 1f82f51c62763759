// From a finding to a proven patch. Run by tests/it/browser_fixes.rs.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { follow, inspect, newPerson, press, shows, signIn, tell, world } from "./person.js";

const home = `${world.site}repos/${world.repo}`;

async function failOnce(page) {
  await page.goto(`${home}/pulls/1`);
  await follow(page, "Fix…");
  await page.getByText("Bring a patch of your own").click();
  await inspect(page, "fix-start");
  await press(page, "Fix with my key");
  await shows(page.locator("#confirm"), "sh tests/run.sh");
  await inspect(page, "fix-confirm");
  await press(page, "Confirm, and run the tests");
  await shows(page.locator("#log"), "takes a while");
  await inspect(page, "fix-running");
  await shows(page.locator("#attempt-1"), "Verification failed");
  await shows(page.locator("#patch"), "Patch 2");
}

async function editWithoutJavaScript() {
  const page = await newPerson({ javaScriptEnabled: false });
  await signIn(page);
  await page.goto(`${home}/fixes/1`);
  await page.getByText("Edit the patch, or bring your own").click();
  const field = page.getByLabel("A unified diff");
  await field.fill(`${await field.inputValue()}+# Every item counts.\n`);
  await press(page, "Check this patch");
  while (!(await page.locator("#confirm").count())) await page.reload();
  await press(page, "Confirm, and run the tests");
}

async function takeThePatch(page) {
  await page.reload();
  await shows(page.locator("#verdict"), "Resolved by this patch");
  await press(page.locator("#patch"), "Copy");
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "git apply fix-1-3.patch");
  const [download] = await Promise.all([page.waitForEvent("download"), follow(page, "Download the patch")]);
  assert.equal(download.suggestedFilename(), "fix-1-3.patch");
  assert.match(await readFile(await download.path(), "utf8"), /\n\+# Every item counts\.\n$/);
  for (const summary of ["#attempt-1 > summary", "#trace > summary", "#proof .command > summary"]) {
    await page.locator(summary).last().click();
  }
  await inspect(page, "fix-resolved");
}

async function testTheSetUp(page) {
  await page.goto(home);
  await follow(page, "Test set-up");
  await press(page, "Test this set-up");
  await shows(page, "Fixes can be proven here");
  await inspect(page, "setup-check");
}

await tell(async () => {
  const page = await newPerson({ permissions: ["clipboard-read", "clipboard-write"] });
  await signIn(page);
  await failOnce(page);
  await editWithoutJavaScript();
  await takeThePatch(page);
  await testTheSetUp(page);
});
