// Every Node.js process of a check loads this file first. If the process is about to run tests with the built-in runner,
// it is started again with one more reporter. Naming the reporter in NODE_OPTIONS would do harm: an old Node.js refuses
// the option, and a new one refuses it beside a reporter that has no destination. Keep to syntax that any Node.js reads.
"use strict";

const fs = require("fs");
const path = require("path");

const REPORTER = path.join(__dirname, "worksworn_reporter.cjs");
const WRAPPERS = path.join(__dirname, "..", "bin");
const RUNS_SCRIPTS = /^(npm|npx|yarn|pnpm|cross-env|run-[sp])\b/;
const env = process.env;
const options = process.execArgv.concat((env.NODE_OPTIONS || "").replace(/"/g, "").split(" "));

const count = (name) => options.filter((option) => option.split("=")[0].replace(/_/g, "-") === name).length;

function mainScriptUsesRunner() {
  try {
    const script = require.resolve(process.argv[1]);
    const source = fs.statSync(script).size < 1e6 ? fs.readFileSync(script, "utf8") : "";
    return /(from|import|require)[\s(]*["']node:test["']/.test(source);
  } catch (error) {
    return false;
  }
}

function runsTheChecksTests() {
  const startedByATest = env.NODE_TEST_CONTEXT || env.JEST_WORKER_ID || env.VITEST;
  // These options hold something that a second process could not have, or may name reporters that we cannot see.
  const unsafe = /^--(inspect|watch)|^--experimental-.*config-file|\/dev\/fd\//;
  const cannotRestart = process.send || process.permission || options.some((option) => unsafe.test(option));
  return !startedByATest && !cannotRestart && (count("--test") > 0 || mainScriptUsesRunner());
}

/** Return the options that add our reporter and keep the usual output, or null if Node.js would refuse them. */
function reporterOptions() {
  const reporters = count("--test-reporter");
  const destinations = count("--test-reporter-destination");
  const toStdout = "--test-reporter-destination=stdout";
  const ours = ["--test-reporter=" + require("url").pathToFileURL(REPORTER), "--test-reporter-destination=stderr"];
  const usual = require("tty").isatty(1) || parseInt(process.versions.node) >= 23 ? "spec" : "tap";
  if (reporters === 0 && destinations === 0) return ["--test-reporter=" + usual, toStdout].concat(ours);
  if (reporters === 1 && destinations === 0) return [toStdout].concat(ours);
  return reporters === destinations ? ours : null;
}

function restart(added) {
  const report = path.join(env.WORKSWORN_REPORTS, Date.now() + "000000-" + process.pid + ".xml");
  const variables = Object.assign({}, env, { WORKSWORN_RESTART: JSON.stringify({ report, execArgv: process.execArgv }) });
  // Without the variable, a runner that a test starts writes no report.
  delete variables.WORKSWORN_REPORTS;
  const args = process.execArgv.concat(added, process.argv.slice(1));
  const ended = require("child_process").spawnSync(process.execPath, args, { stdio: "inherit", env: variables });
  if (ended.error) return;
  if (ended.signal) process.kill(process.pid, ended.signal);
  process.exit(ended.signal ? 1 : ended.status);
}

/** In the second process, let the tests see the options that the user gave. */
function hideRestart() {
  const restarted = JSON.parse(env.WORKSWORN_RESTART);
  exports.report = restarted.report;
  process.execArgv = restarted.execArgv;
  delete env.WORKSWORN_RESTART;
  env.NODE_OPTIONS = (env.NODE_OPTIONS || "").replace(/--require "(\\.|[^"])*worksworn_preload\.cjs" ?/g, "");
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
}

if (env.WORKSWORN_RESTART) {
  hideRestart();
} else if (env.WORKSWORN_REPORTS && RUNS_SCRIPTS.test(path.basename(process.argv[1] || ""))) {
  // Our wrapper took itself off PATH, and the scripts of a package may need it.
  if (fs.existsSync(WRAPPERS)) env.PATH = WRAPPERS + path.delimiter + env.PATH;
} else if (env.WORKSWORN_REPORTS && process.allowedNodeEnvironmentFlags && runsTheChecksTests()) {
  const canRestart = process.allowedNodeEnvironmentFlags.has("--test-reporter") && require("worker_threads").isMainThread;
  const added = canRestart && reporterOptions();
  if (added) restart(added);
}
