// Runs the install scripts that the fetch step left out, once, whichever manager laid out `node_modules`.

const { spawnSync } = require("node:child_process");
const { existsSync, readdirSync, readFileSync, writeFileSync } = require("node:fs");
const { dirname, join } = require("node:path");

const marker = process.argv[2] ?? "";
// Native modules build against the headers of this Node.js, as none can be downloaded.
const env = { ...process.env, npm_config_nodedir: dirname(dirname(process.execPath)) };

/** Links are left out: they lead to the repository's own packages, or to folders that are visited anyway.
 * @param {string} folder */
function folders(folder) {
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isDirectory()).map((entry) => join(folder, entry.name));
}

/** @param {string} modules @returns {string[]} */
function packagesIn(modules) {
  const own = folders(modules).flatMap((it) => (/\/(@[^/]*|\.pnpm)$/.test(it) ? folders(it) : [it]));
  return own.flatMap((folder) => [...packagesIn(join(folder, "node_modules")), folder]);
}

/** @param {string} folder */
function commandsOf(folder) {
  const manifest = join(folder, "package.json");
  const scripts = (existsSync(manifest) && JSON.parse(readFileSync(manifest, "utf8")).scripts) || {};
  const named = ["preinstall", "install", "postinstall"].filter((name) => scripts[name]);
  const isNative = !scripts.install && !scripts.preinstall && existsSync(join(folder, "binding.gyp"));
  const commands = named.map((name) => ["run", "--ignore-scripts", name]);
  return isNative ? [["exec", "--call", "node-gyp rebuild"], ...commands] : commands;
}

if (!existsSync(marker)) {
  const failed = packagesIn(join(process.cwd(), "node_modules")).filter((cwd) =>
    commandsOf(cwd).some((words) => spawnSync("npm", words, { cwd, env, stdio: "inherit" }).status !== 0),
  );
  writeFileSync(marker, failed.map((folder) => `The install script of ${folder} failed.\n`).join(""));
}
const failures = readFileSync(marker, "utf8");
process.stdout.write(failures);
process.exitCode = failures ? 1 : 0;
