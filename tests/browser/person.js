// What the browser tests share. Set SCREENSHOTS to a folder to keep a picture of every page.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import axe from "axe-core";
import { chromium } from "playwright-core";

export const world = JSON.parse(process.argv[2]);
export const password = "a long enough password";
const problems = [];

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
});

export async function newPerson(options = {}) {
  const page = await (
    await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options })
  ).newPage();
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => problems.push(`${page.url()}: ${error}`));
  page.on("dialog", () => problems.push(`${page.url()}: markup ran`));
  page.on("console", (message) => {
    // A form that is refused on purpose answers 4xx, which Chromium logs.
    const refusedForm = /status of (401|403|422)/.test(message.text());
    if (message.type() === "error" && !refusedForm) problems.push(`${page.url()}: ${message.text()}`);
  });
  return page;
}

/** Checks a page in light and dark, wide and on a phone. */
export async function inspect(page, name) {
  await page.evaluate(axe.source);
  for (const [colorScheme, width] of [
    ["dark", 390],
    ["light", 1280],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
    for (const { id, impact, nodes } of violations) {
      if (["serious", "critical"].includes(impact))
        problems.push(`${name}, ${colorScheme}: ${id} at ${nodes[0].html}`);
    }
    if (await page.evaluate(() => document.documentElement.scrollWidth > window.innerWidth)) {
      problems.push(`${name} is wider than ${width} pixels`);
    }
    if (await page.locator("main img[src=x], a[href^=javascript]").count())
      problems.push(`${name} holds foreign markup`);
    if (process.env.SCREENSHOTS) {
      await page.screenshot({
        path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}.png`,
        fullPage: true,
        caret: "initial",
      });
    }
  }
}

export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
export const follow = (scope, name) => scope.getByRole("link", { name, exact: true }).click();
export const shows = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

export async function signIn(page) {
  await page.goto(`${world.site}sign-in`);
  await page.getByLabel("Login").fill("admin");
  await page.getByLabel("Password").fill(password);
  await press(page, "Sign in");
}

/** Runs a story, and fails if any page had a problem. */
export async function tell(story) {
  try {
    await story();
  } finally {
    for (const problem of problems) console.error(problem);
    await browser.close();
  }
  assert.deepEqual(problems, []);
}
