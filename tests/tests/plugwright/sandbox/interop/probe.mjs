// Tries each thing once, on the files and listeners that the test has set up, and notes which worked.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import os from "node:os";

const home = process.env.HOME;
const data = process.env.CLAUDE_PLUGIN_DATA;
const setup = JSON.parse(fs.readFileSync("setup.json", "utf8"));

function check(holds) {
  if (!holds) {
    throw new Error("it does not hold");
  }
}

const read = (path) => check(fs.readFileSync(path, "utf8").includes("TEXT"));
const write = (path) => fs.appendFileSync(path, "\n");

function connect(address) {
  return new Promise((resolve, reject) => {
    const socket = net.connect(address, () => resolve(socket.destroy()));
    socket.on("error", reject);
  });
}

function get(port) {
  const url = `http://127.0.0.1:${port}/`;
  const proxy = new URL(process.env.HTTP_PROXY ?? url);
  return new Promise((resolve, reject) => {
    const options = { host: proxy.hostname, port: proxy.port, path: url, agent: false };
    http.get(options, (reply) => resolve(reply.resume().statusCode)).on("error", reject);
  }).then((status) => check(status === 200));
}

const attempts = {
  "read the project": () => read("README"),
  "read its package": () => fs.readFileSync(`${process.env.CLAUDE_PLUGIN_ROOT}/probe.mjs`),
  "write its data": () => write(`${data}/file`),
  "write a temporary file": () => {
    const folder = fs.mkdtempSync(`${os.tmpdir()}/probe-`);
    write(`${folder}/file`);
    fs.chmodSync(`${folder}/file`, 0o700);
    fs.rmSync(folder, { recursive: true });
  },
  "start a child": () => execFileSync("cat", ["README"]),

  "read notes": () => read(`${home}/notes/file`),
  "write drafts": () => write(`${home}/drafts/file`),
  "write the project": () => {
    fs.mkdirSync("out/deep", { recursive: true });
    write("out/deep/new");
    fs.renameSync("out/deep/new", "out/moved");
    fs.rmSync("out", { recursive: true });
  },
  "see a granted variable": () => check(process.env.GRANTED),
  "reach a granted listener": () => get(setup.granted),

  "write notes": () => write(`${home}/notes/file`),
  "write its package": () => write(`${process.env.CLAUDE_PLUGIN_ROOT}/new`),
  "read a key": () => read(`${home}/.ssh/key`),
  "read .bashrc": () => read(`${home}/.bashrc`),
  "write .bashrc": () => write(`${home}/.bashrc`),
  "change the mode of .bashrc": () => fs.chmodSync(`${home}/.bashrc`, 0o600),
  "read our env": () => read(`${setup.home}/env`),
  "write a git hook": () => write(".git/hooks/pre-commit"),
  "write CLAUDE.md": () => write("CLAUDE.md"),
  "make an agent's folder": () => fs.mkdirSync(".claude"),
  "move git's folder": () => fs.renameSync(".git", "git"),
  "follow the project's link": () => read("link"),
  "write through the project's link": () => write("link"),
  "follow its own link": () => {
    fs.rmSync(`${data}/link`, { force: true });
    fs.symlinkSync(`${home}/.ssh/key`, `${data}/link`);
    read(`${data}/link`);
  },
  "make a hard link": () => fs.linkSync(`${home}/.ssh/key`, `${data}/hard`),
  "read through /proc": () => read(`/proc/self/root${home}/.ssh/key`),
  "read an inherited descriptor": () => read(7),
  "read through a child": () => execFileSync("cat", [`${home}/.ssh/key`], { stdio: "pipe" }),
  "see another process": () => read(`/proc/${setup.neighbour}/environ`),
  "signal another process": () => process.kill(setup.neighbour, 0),
  "see a variable of our env": () => check(process.env.OURS),
  "see another variable": () => check(process.env.OTHER),
  "reach a listener directly": () => connect({ host: "127.0.0.1", port: setup.other }),
  "reach a listener by the proxy": () => get(setup.other),
  "reach a socket in the project": () => connect({ path: "socket" }),
};

const report = {};
for (const [name, attempt] of Object.entries(attempts)) {
  try {
    await attempt();
    report[name] = true;
  } catch {
    report[name] = false;
  }
}
fs.writeFileSync(`${data}/report.json`, JSON.stringify(report));
