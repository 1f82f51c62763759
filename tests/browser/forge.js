// A review goes to its pull request after a preview. Run by tests/it/browser_forge.rs.

import { follow, inspect, newPerson, press, shows, signIn, tell, world } from "./person.js";

const home = `${world.site}repos/${world.repo}`;

await tell(async () => {
  const page = await newPerson();
  await signIn(page);
  await page.goto(`${world.site}admin/github-app`);
  await shows(page, "1 of its repositories");
  await inspect(page, "github-app");

  await page.goto(`${home}/pulls/1/publish`);
  await shows(page, "Publishing is off.");
  await follow(page, "Connections");
  await page.getByLabel("On a member's click").check();
  await press(page.locator("#publishing"), "Save");
  await page.getByLabel("Webhook address").fill(world.slack);
  await page.getByLabel("list it as allowed").check();
  await press(page.locator("#notices"), "Save");
  await shows(page.locator("#notices"), /Nothing has reached|took the last notice/);
  await inspect(page, "connections");
  await follow(page, "Deliveries →");
  await shows(page.locator("#deliveries"), "pull_request");
  await inspect(page, "deliveries");

  await page.goto(`${home}/pulls/1`);
  await inspect(page, "pull-with-publishing");
  await page.goto(`${home}/pulls/1/publish`);
  await shows(page.locator("#summary"), "The first item is free");
  await inspect(page, "publish-preview");
  await press(page, "Publish what is below");
  await shows(page, "The summary there is of");

  await page.goto(`${home}/pulls/1`);
  await press(page, "Review again with my key");
  while (!(await page.getByText("Tidy the totals").and(page.locator(".rows a")).count())) {
    await page.goto(`${world.site}notices`);
  }
  await inspect(page, "notices");

  await page.goto(`${world.site}settings`);
  await inspect(page, "settings-with-app");
  await press(page, "Connect with a code");
  await shows(page, "Waiting for GitHub");
  await inspect(page, "device-code");
});
