// Writes results as they happen, so that a crash loses none.

// Taken now, as tests may clear the environment or replace these functions with mocks.
const { appendFileSync } = require("node:fs");
const { join, relative } = require("node:path");
const { TRACEGATE_REPORTS: reports = "", TRACEGATE_WORKTREE: worktree = "" } = process.env;

/** @param {{started: string[]} | {ended: string[]} | {unloadable: string}} event */
function record(event) {
  appendFileSync(join(reports, "node.jsonl"), `${JSON.stringify(event)}\n`);
}

/** @param {string} path */
function fromRoot(path) {
  return relative(worktree, path.replace(/^file:\/\//, ""));
}

module.exports = { fromRoot, record, reports };
