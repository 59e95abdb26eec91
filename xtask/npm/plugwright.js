#!/usr/bin/env node
// Starts the program from the package that npm has chosen for this system.
"use strict";

const { spawn } = require("node:child_process");

const FORWARDED_SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM"];

function fail(message, hint) {
  console.error(`error: ${message}\n  hint: ${hint}`);
  process.exit(1);
}

function findProgram() {
  const name = `@plugwright/cli-${process.platform}-${process.arch}`;
  const file = process.platform === "win32" ? "plugwright.exe" : "plugwright";
  try {
    return require.resolve(`${name}/${file}`);
  } catch {
    return fail(
      `the package \`${name}\`, which holds the program, is not installed`,
      "install it beside this one, or build Plugwright from source if there is none for this system",
    );
  }
}

const child = spawn(findProgram(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of FORWARDED_SIGNALS) {
  process.on(signal, () => child.kill(signal));
}
child.on("error", (error) => fail(error.message, "install the package again"));
child.on("exit", (status, signal) => {
  if (signal === null) {
    process.exit(status);
  }
  // End as the program did, so that the caller sees the same signal.
  process.exitCode = 1;
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
