// A group becomes a team, and its member signs in. Run by tests/it/browser_people.rs.

import { follow, inspect, newPerson, press, shows, signIn, tell, world } from "./person.js";

await tell(async () => {
  const admin = await newPerson();
  await signIn(admin);
  await follow(admin, "Administration");
  await admin.locator("#teams a").click();
  await admin.getByLabel("Name").fill("Payments");
  await admin.getByLabel("Groups").fill("payments");
  await inspect(admin, "teams");
  await press(admin, "Make the team");
  await admin.goto(`${world.site}repos/1/settings`);
  await press(admin, "Give the role");
  await shows(admin.locator("#teams .rows"), "member");
  await inspect(admin, "repository-teams");

  const visitor = await newPerson();
  await visitor.goto(world.site);
  await inspect(visitor, "sign-on");
  await press(visitor, "Sign in with Example ID");
  await press(visitor, "visitor");
  await shows(visitor, "visitor is in no group that may sign in here");

  const developer = await newPerson();
  await developer.goto(`${world.site}repos/1`);
  await press(developer, "Sign in with Example ID");
  await press(developer, "developer");
  await developer.waitForURL(`${world.site}repos/1`);
  await follow(developer, "Settings");
  await developer.getByLabel("Name of the new API token").fill("laptop");
  await developer.getByLabel("send agent sessions").check();
  await press(developer, "Make a token");
  await shows(developer.locator("#api-tokens .rows"), "upload");
  await inspect(developer, "api-tokens");
  await developer.locator("#sign-in a").click();
  await shows(developer.locator("#teams"), "Payments");
  await inspect(developer, "signing-in");

  await admin.goto(`${world.site}admin/teams/1`);
  await shows(admin.locator("#by-group"), "developer");
  await inspect(admin, "team");
  await admin.goto(`${world.site}admin/audit`);
  await inspect(admin, "audit");
  await admin.getByLabel("Area").selectOption("sign_ins");
  await press(admin, "Filter");
  await shows(admin.locator("tbody"), "sign in refused");
  const download = admin.waitForEvent("download");
  await follow(admin, "Export as CSV");
  await (await download).path();
});
