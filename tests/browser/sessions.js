// From an upload to the event that broke a rule. Run by tests/it/browser_sessions.rs.

import { follow, inspect, newPerson, press, shows, signIn, tell, world } from "./person.js";

const home = `${world.site}repos/${world.repo}`;

async function upload(page, file) {
  await page.goto(home);
  await follow(page, "Sessions");
  await page.getByLabel("Transcript or archive").setInputFiles(file);
  await page.getByLabel("Branch").fill("fix-totals");
  await press(page, "Upload and verify");
}

await tell(async () => {
  const page = await newPerson();
  await signIn(page);
  await page.goto(`${home}/sessions`);
  await inspect(page, "sessions-none");

  await upload(page, world.alone);
  await shows(page.locator("#verdict"), "1 rule violated, 3 unverifiable");
  await shows(page.locator("#blind-spots"), "Keep the delegates' files");
  await shows(page.locator("#timeline"), "not captured");
  await page.locator("#violated").getByRole("link").click();
  await shows(page.locator(":target"), "Violates keep-tests");
  await shows(page.locator(":target"), "+assert!(true);");
  await inspect(page, "session");
  await follow(page, "Sessions");
  await shows(page.locator("#trends"), "Missing delegate");
  await inspect(page, "sessions");

  const plain = await newPerson({ javaScriptEnabled: false });
  await signIn(plain);
  await upload(plain, world.whole);
  await page.goto(`${home}/sessions/1`);
  await shows(page.locator("#verdict"), "2 rules violated");
  await follow(page, "Open this delegate's lane →");
  await shows(page.locator("#timeline"), "Violates no-secrets:1");
  await inspect(page, "session-delegate");

  await page.getByText("Delete the transcript…").click();
  await press(page, "Delete it");
  await shows(page, "The transcript is deleted.");
  await shows(page.locator("#verdict"), "2 rules violated");
  await inspect(page, "session-deleted");

  await page.goto(`${world.site}admin/sessions`);
  await page.getByLabel("Policy for all repositories").fill("version: 1\nrulez: []");
  await press(page, "Save");
  await shows(page, "The policy cannot be used. Line 2");
  await inspect(page, "session-settings");
});
