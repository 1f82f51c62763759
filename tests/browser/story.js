// Run by tests/it/browser.rs, which answers each cue.

import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { follow, inspect, newPerson, password, press, shows, tell, world } from "./person.js";

const site = new URL(world.firstLink).origin;
const replies = createInterface({ input: process.stdin });

function cue(what) {
  console.log(what);
  return new Promise((resolve) => replies.once("line", resolve));
}

async function join(page, link, login) {
  await page.goto(link);
  await page.getByLabel("Login").fill(login);
  await page.getByLabel("Password").fill(password);
  await press(page, "Create the account");
}

async function addModel(page) {
  await follow(page, "Add a model key");
  const form = page.locator("#model");
  await form.getByLabel("Provider").selectOption("custom");
  await form.getByLabel("Model", { exact: true }).fill("scripted");
  await form.getByLabel("Base URL").fill(world.provider);
  await form.getByLabel("API key").fill(world.modelKey);
  await press(form, "Save the model");
  await shows(page.getByRole("alert"), "administrator");
  assert.equal(await form.getByLabel("Base URL").inputValue(), world.provider);
  assert.ok(await form.getByLabel("API key").evaluate((field) => field.validity.valueMissing));

  await form.getByLabel("API key").fill(world.modelKey);
  await form.getByLabel("list it as allowed").check();
  await press(form, "Save the model");
  await shows(page, "The model is saved");
  await press(form, "Test");
  await shows(page.getByRole("status"), "answer");
}

async function addToken(page) {
  const form = page.locator("#forges");
  await form.getByLabel("Token").fill(world.forgeToken);
  await form.getByLabel("Its address").fill(world.github);
  await form.getByLabel("list it as allowed").check();
  await press(form, "Save the token");
  await press(form, "Test");
  await shows(page, "belongs to maintainer");
  assert.ok(!(await page.content()).includes("canary"));
  await inspect(page, "settings");
}

async function enrolAndInvite(page) {
  await follow(page, "Inbox");
  await follow(page, "Enrol a repository");
  await page.getByRole("textbox").fill(`${world.github}acme/shop`);
  await inspect(page, "enrol");
  await press(page, "Enrol");
  await shows(page, "The webhook is set up");
  await shows(page, "looked at");

  await follow(page, "Inbox");
  await page.getByText("Get started").click();
  await follow(page, "Invite a colleague");
  await page.getByLabel("Who it is for").fill("A colleague");
  await page.getByLabel("Add them to").selectOption({ label: "acme/shop" });
  await press(page, "Make an invitation link");
  const link = await page.getByLabel("One-time link").inputValue();
  await inspect(page, "administration");
  return link;
}

async function watchReview(page) {
  await follow(page, "Inbox");
  await cue("pull requests are opened");
  await shows(page, "Not reviewed: draft");
  await follow(page, "Rework the totals");
  await page.locator(".progress .running", { hasText: "Code Analyst" }).waitFor();
  await inspect(page, "review-running");
  let reloaded = false;
  page.once("load", () => {
    reloaded = true;
  });
  await cue("the model answers");
  await shows(page.locator("#finding-0"), "The first item is free");
  assert.ok(!reloaded, "the page fills in without a reload");
  await shows(page.locator("#finding-0 .quote"), "items[1:]");
  await shows(page.locator("#unreviewed"), "skipped: binary");
  await page.getByText("How it was found").click();
  await page.locator("#rejected summary").click();
  await inspect(page, "review");

  await follow(page, "See it in the diff →");
  await shows(page.locator("tr.flagged + tr.note"), "The first item is free");
  await inspect(page, "diff");
  await follow(page, "Files");
  await shows(page, "was checkout.py");
  await inspect(page, "ledger");
  await follow(page, "Trace");
  await page.locator("#step-code_analyst-1 summary", { hasText: "tool" }).first().click();
  await inspect(page, "trace");
  const [download] = await Promise.all([page.waitForEvent("download"), follow(page, "Markdown")]);
  assert.match(download.suggestedFilename(), /^review-\d+\.md$/);
}

async function readMarkup(page) {
  await cue("a pull request full of markup is opened");
  await follow(page, "Inbox");
  await follow(page, world.markup);
  await shows(page.locator("#finding-0 h3"), world.markup);
  await inspect(page, "markup");
  for (const tab of ["Diff", "Files", "Trace"]) {
    await follow(page, tab);
    await inspect(page, `markup-${tab.toLowerCase()}`);
  }
}

async function workTheInbox(page) {
  await cue("the key is revoked");
  await follow(page, "Inbox");
  await page.getByLabel("Search").fill("notes");
  await page.getByText("Rework the totals").waitFor({ state: "detached" });
  await page.waitForURL(/q=notes/);
  await page.getByLabel("Select all").check();
  await press(page, "Review with my key");
  await shows(page, "Started 1 review.");
  await shows(page, "Review failed");
  await follow(page, "Release notes");
  await shows(page.locator("#verdict"), "key");
  await inspect(page, "review-failed");

  for (const [path, name] of [
    ["/", "inbox"],
    ["/repos", "repositories"],
    ["/repos/1", "repository"],
    ["/repos/1/settings", "repository-settings"],
  ]) {
    await page.goto(site + path);
    await inspect(page, name);
  }
}

async function joinWithoutJavaScript(link) {
  const page = await newPerson({ javaScriptEnabled: false });
  await join(page, link, "colleague");
  await page.getByLabel("severity").selectOption("high");
  await press(page, "Filter");
  assert.equal(await page.locator("#pulls li").count(), 1);
  await follow(page, "Rework the totals");
  await shows(page, "The first item is free");
}

await tell(async () => {
  const admin = await newPerson();
  await admin.goto(world.firstLink);
  await inspect(admin, "join");
  await join(admin, world.firstLink, "admin");
  await shows(admin, "Get started");
  await inspect(admin, "checklist");
  await addModel(admin);
  await addToken(admin);
  const invitation = await enrolAndInvite(admin);
  await watchReview(admin);
  await readMarkup(admin);
  await workTheInbox(admin);
  await joinWithoutJavaScript(invitation);
  await press(admin, "Sign out");
  await shows(admin, "Lost your password?");
  await inspect(admin, "sign-in");
  await cue("the end");
}).finally(() => {
  replies.close();
  process.stdin.destroy();
});
