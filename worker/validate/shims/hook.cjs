// Loaded into every Node.js process of a test command. In a test runner, it makes every test run and be recorded.

const { readFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const { join } = require("node:path");
const { fromRoot, record, reports } = require("./record.cjs");

/**
 * @typedef {{file?: string, type: string, titlePath(): string[]}} Runnable
 * @typedef {{on(event: string, listener: (test: Runnable) => void): void}} Runner
 * @typedef {{files: string[], bail(bail: boolean): void}} Mocha
 */

/**
 * Puts options in the place of those that match.
 * @param {RegExp} replaced
 * @param {string[]} options
 */
function setOptions(replaced, options) {
  const takesValue = /^(--outputFile(\.json)?|--reporter|-R)$/;
  const kept = process.argv.filter((word, index, all) => {
    const before = all[index - 1] ?? "";
    const isValue = replaced.test(before) && (takesValue.test(before) || /^(\d+|true|false)$/.test(word));
    return !replaced.test(word) && !isValue;
  });
  kept.splice(kept.includes("--") ? kept.indexOf("--") : kept.length, 0, ...options);
  process.argv.splice(0, process.argv.length, ...kept);
}

/** A runner that a test starts is not ours to record. */
function leaveChildrenAlone() {
  const ours = /--require "[^"]*hook\.cjs"|--test-reporter(-destination)?=("[^"]*"|\S+)/g;
  process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS ?? "").replace(ours, "");
}

/** @param {Runner} runner */
function listenToMocha(runner) {
  /** @param {Runnable} test */
  const names = (test) => Array(2).fill([fromRoot(test.file ?? "."), ...test.titlePath()].join(" > "));
  runner.on("test", (test) => record({ started: names(test) }));
  runner.on("pass", (test) => record({ ended: [...names(test), "passed"] }));
  runner.on("pending", (test) => record({ ended: [...names(test), "skipped"] }));
  runner.on("fail", (test) =>
    record(test.type === "test" ? { ended: [...names(test), "failed"] } : { unloadable: names(test)[0] }),
  );
}

/** @param {string} program */
function hookMocha(program) {
  const exported = createRequire(program)("mocha");
  const { prototype } = exported.default ?? exported;
  const { loadFilesAsync, run } = prototype;
  /** @this {Mocha} @param {unknown[]} options */
  prototype.loadFilesAsync = async function (...options) {
    const { files } = this;
    for (const file of files) {
      this.files = [file];
      await loadFilesAsync.apply(this, options).catch((/** @type {unknown} */ error) => {
        console.error(error);
        record({ unloadable: fromRoot(file) });
      });
    }
    this.files = files;
  };
  /** @this {Mocha} @param {unknown[]} options */
  prototype.run = function (...options) {
    prototype.run = run;
    leaveChildrenAlone();
    const runner = run.apply(this, options);
    listenToMocha(runner);
    return runner;
  };
  setOptions(/^(--bail|-b)$/, ["--no-bail"]);
}

/** @param {string} program */
function hook(program) {
  const report = join(reports, `${process.pid}.json`);
  const [, folder = "", name] =
    /^(.*\/node_modules\/([^/]+))\/(?:bin\/|dist\/esm\/|lib\/cli\/|vitest\.mjs)/.exec(program) ?? [];
  if (name === "jest" || name === "jest-cli" || /\/react-scripts\/scripts\/test\.js$/.test(program)) {
    const options = ["--bail=0", "--ci", "--coverage=false", "--json", `--outputFile=${report}`];
    setOptions(/^(-b|--(bail|ci|coverage|json|outputFile|watch|watchAll))(=|$)/, options);
    leaveChildrenAlone();
  } else if (name === "vitest") {
    const options = ["--bail=0", "--coverage.enabled=false", "--reporter=default", "--reporter=json"];
    setOptions(/^--(bail|coverage|reporter|outputFile(\.json)?|watch)(=|$)/, [
      ...options,
      `--outputFile.json=${report}`,
    ]);
    leaveChildrenAlone();
  } else if (name === "tap") {
    const isOld =
      Number.parseInt(JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).version, 10) < 18;
    const coverage = isOld
      ? ["--no-coverage", "--no-check-coverage"]
      : ["--disable-coverage", "--allow-empty-coverage"];
    setOptions(/^(-b|-R\w*|--(bail|reporter|100|cov|coverage))(=|$)/, [
      "--no-bail",
      "--reporter=tap",
      ...coverage,
    ]);
    leaveChildrenAlone();
  } else if (name === "mocha") {
    hookMocha(program);
  }
}

if (/node_modules/.test(process.argv[1] ?? "")) {
  hook(require.resolve(process.argv[1] ?? ""));
}
