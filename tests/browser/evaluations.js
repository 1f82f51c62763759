// Imports results, runs two benchmarks and compares. Run by tests/it/browser_evaluations.rs.

import { follow, inspect, newPerson, press, shows, signIn, tell, world } from "./person.js";

await tell(async () => {
  const page = await newPerson();
  await signIn(page);
  const center = () => page.getByRole("navigation", { name: "Main" }).getByText("Eval Center").click();
  const finish = async () => {
    await press(page, "Estimate the cost");
    await shows(page.locator("#state"), "Not started");
    await inspect(page, "evaluation-ready");
    await press(page, "Start");
    await shows(page.locator("#state"), "Finished");
  };

  await center();
  await inspect(page, "eval-center-empty");
  const file = { name: "results.csv", mimeType: "text/csv", buffer: Buffer.from(world.results) };
  await page.getByLabel("Or a file of either kind").setInputFiles(file);
  await press(page, "Import the file");
  await shows(page.locator("#figures"), "2 of 4");
  const download = page.waitForEvent("download");
  await follow(page, "CSV");
  await (await download).path();

  await center();
  await follow(page, "Run ClaimBench");
  await page.getByText("Run only a slice").click();
  await page.getByLabel("labels").check();
  await finish();
  await shows(page.locator("#figures"), "8 of 32");
  await inspect(page, "evaluation-claimbench");
  await page.locator("#map td a").first().click();
  await page.locator("#rows td a").first().click();
  await shows(page, "<img src=x> It is old.");
  await shows(page, "kept: yes");
  await inspect(page, "evaluation-row");

  await center();
  await follow(page, "Measure on a repository");
  await inspect(page, "evaluation-new");
  await finish();
  await inspect(page, "evaluation-history");
  await follow(page, "Run its cases anew");
  await page.getByLabel("Without refutation").check();
  await finish();
  await press(page, "Compare");
  await shows(page.locator("#sides"), "no difference");
  await inspect(page, "evaluation-compare");

  await center();
  await inspect(page, "eval-center");
  await follow(page, "Your team's use");
  await inspect(page, "team-use");
});
