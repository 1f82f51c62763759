// A reporter for `node:test` that records each result and prints nothing.

const { readFileSync } = require("node:fs");
const { resolve } = require("node:path");
const { Transform } = require("node:stream");
const { fromRoot, record } = require("./record.cjs");

/**
 * @typedef {{name: string, nesting: number, file?: string, skip?: unknown, todo?: unknown}} Test
 * @typedef {{type: string, data: Test & {details?: {type?: string}}}} TestEvent
 */

/** The names of the suites and tests around the one that is reported. @type {string[]} */
const around = [];

/** @param {TestEvent} event */
function hear({ type, data }) {
  if (type === "test:start") {
    around.splice(data.nesting, around.length, data.name);
  }
  if (type !== "test:pass" && type !== "test:fail") {
    return;
  }
  const outcome = type === "test:pass" ? "passed" : "failed";
  const file = fromRoot(data.file ?? ".");
  if (data.nesting === 0 && fromRoot(resolve(data.name)) === file) {
    // The file itself is reported if it has no tests, or dies. One of plain assertions is a test.
    if (!readFileSync(resolve(data.name), "utf8").includes("node:test")) {
      record({ ended: [file, file, outcome] });
    } else if (outcome === "failed") {
      record({ unloadable: file });
    }
  } else if (data.details?.type !== "suite") {
    const name = [file, ...around.slice(0, data.nesting), data.name].join(" > ");
    record({ ended: [name, name, data.skip || data.todo ? "skipped" : outcome] });
  }
}

module.exports = new Transform({
  writableObjectMode: true,
  transform(event, _encoding, done) {
    hear(event);
    done();
  },
});
