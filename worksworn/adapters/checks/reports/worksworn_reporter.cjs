// A reporter for the built-in runner of Node.js that writes JUnit XML. The runner's own names no files, and does not
// tell a test from a file that failed to load.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { inspect } = require("node:util");
const { report } = require("./worksworn_preload.cjs");

const OUTPUT_CHARACTERS = 2000;
// A test may replace these with mocks, or change the working directory.
const { readFileSync, writeFileSync } = fs;
const folder = process.cwd();

const escaped = (text) => String(text).replace(/[<>&"\n\t]/g, (character) => `&#${character.charCodeAt(0)};`);
const fileOf = ({ file = "" }) => (file.startsWith("file:") ? fileURLToPath(file) : file && path.resolve(folder, file));

function element(file, names, outcome, output = "") {
  const inner = outcome === "passed" ? "" : `<${outcome}>${escaped(output.slice(0, OUTPUT_CHARACTERS))}</${outcome}>`;
  const suites = escaped(names.slice(0, -1).join(" > "));
  return `<testcase file="${escaped(file)}" classname="${suites}" name="${escaped(names.at(-1) ?? "")}">${inner}</testcase>`;
}

/** Return whether a file is a script that tests by throwing, and so is one test. */
function isPlainScript(file) {
  try {
    const source = readFileSync(file, "utf8");
    return !/["']node:test["']/.test(source) && /\b(require|import|throw)\b/.test(source);
  } catch {
    return false;
  }
}

/** The runner reports a file as a test if it broke, or if it reported no tests of its own. */
function fileCase(file, error, stderr = "") {
  if (!error) return isPlainScript(file) ? element(file, [], "passed") : "";
  const outcome = isPlainScript(file) && stderr.includes("ERR_ASSERTION") ? "failure" : "error";
  return element(file, [], outcome, stderr || error.message);
}

function testCase(file, names, { skip, todo, expectFailure, details: { error, type } }) {
  if ([skip, todo, expectFailure].some((mark) => mark !== undefined && mark !== false)) return element(file, names, "skipped");
  if (type === "suite" && (!error || error.failureType === "subtestsFailed")) return "";
  if (!error) return element(file, names, "passed");
  const broke = type === "suite" || ["hookFailed", "cancelledByParent"].includes(error.failureType);
  return element(file, names, broke ? "error" : "failure", inspect(error.cause ?? error));
}

function save(cases) {
  try {
    writeFileSync(report, `<testsuite runner="worksworn-node">${cases.join("\n")}</testsuite>`);
  } catch {
    // A report that cannot be written is missing, which the review says. It must not fail the tests.
  }
}

module.exports = async function* (events) {
  const [cases, names, stderr] = [[], [], new Map()];
  for await (const { type, data } of events) {
    if (type === "test:start") {
      names[data.nesting] = data.name;
    } else if (type === "test:stderr") {
      stderr.set(fileOf(data), ((stderr.get(fileOf(data)) ?? "") + data.message).slice(-OUTPUT_CHARACTERS));
    } else if (type === "test:pass" || type === "test:fail") {
      const file = fileOf(data);
      const isFile = data.nesting === 0 && path.resolve(folder, data.name) === file;
      const ownNames = [...names.slice(0, data.nesting), data.name];
      cases.push(isFile ? fileCase(file, data.details.error, stderr.get(file)) : testCase(file, ownNames, data));
    } else if (type === "test:plan" && data.nesting === 0) {
      // With --test-force-exit, the process may end before the stream of events does.
      save(cases);
    }
  }
  save(cases);
};
