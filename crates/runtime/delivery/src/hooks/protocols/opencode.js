// Written by `plugwright connect opencode`, and removed by `plugwright disconnect opencode`.
// It hands OpenCode's events to `plugwright hooks run`, which holds all the rules.

import { spawn } from "node:child_process";

const ENTRIES = [];

// OpenCode loads the user's copy of this module and a project's. The first to load serves a plugin.
const OWNERS = (globalThis[Symbol.for("plugwright.owners")] ??= new Map());

/** Runs one entry. If that fails, a guard's answer is a denial and any other's is a message. */
function run(entry, members) {
  const [program, ...words] = entry.words;
  return new Promise((resolve) => {
    const fail = (cause) => {
      const text = `Plugwright cannot run the hooks of \`${entry.plugin}\`: ${cause}`;
      resolve(entry.isGuard ? { denial: text } : { message: text });
    };
    const env = { ...process.env, CLAUDE_PROJECT_DIR: members.cwd };
    const child = spawn(program, words, { cwd: members.cwd, env, windowsHide: true });
    const timer = setTimeout(() => child.kill(), entry.timeout * 1000);
    let stdout = "";
    let stderr = "";
    child.stdout?.setEncoding("utf8").on("data", (text) => (stdout += text));
    child.stderr?.setEncoding("utf8").on("data", (text) => (stderr += text));
    child.on("error", (error) => {
      clearTimeout(timer);
      fail(error.message);
    });
    child.on("close", (status) => {
      clearTimeout(timer);
      try {
        resolve(JSON.parse(stdout));
      } catch {
        fail(stderr.trim() || `it exited with ${status}`);
      }
    });
    // A process that exits before it has read the event is reported above.
    child.stdin?.on("error", () => {}).end(JSON.stringify(members));
  });
}

function joined(answers, member) {
  return answers.flatMap((answer) => answer[member] ?? []).join("\n\n");
}

export const Plugwright = async ({ client, directory }) => {
  const entries = ENTRIES.filter((entry) => {
    const key = JSON.stringify([directory, entry.plugin]);
    if (!OWNERS.has(key)) OWNERS.set(key, import.meta.url);
    return OWNERS.get(key) === import.meta.url;
  });
  /** The text that each started session's hooks gave, as a promise. */
  const sessions = new Map();
  /** For each subagent's session, the one that the user started. */
  const roots = new Map();
  /** The sessions that a `Stop` hook has kept going, and those whose next prompt is that hook's. */
  const continued = new Set();
  const prompted = new Set();
  /** The text that `PreToolUse` hooks gave for a call, which joins its result. */
  const notes = new Map();
  let stopping = Promise.resolve();
  let isEnding = false;

  const entriesFor = (event, tool) =>
    entries.filter((entry) => entry.event === event && (entry.tools?.includes(tool) ?? true));

  async function ask(entry, session, members) {
    const root = roots.get(session);
    const answer = await run(entry, {
      hook_event_name: entry.event,
      session_id: root ?? session,
      agent_id: root && session,
      cwd: directory,
      ...members,
    });
    if (answer.message) {
      // Without a screen there is nobody to tell.
      client.tui.showToast({ body: { message: answer.message, variant: "warning" } }).catch(() => {});
    }
    return answer;
  }

  const fire = (event, session, members) =>
    Promise.all(entriesFor(event).map((entry) => ask(entry, session, members)));

  function start(session, source) {
    const answers = fire("SessionStart", session, { source });
    sessions.set(session, answers.then((given) => joined(given, "context")));
  }

  async function stop(session) {
    const answers = await fire("Stop", session, { stop_hook_active: continued.has(session) });
    const text = joined(answers, "denial");
    // `opencode run` ends at the first stop, and a prompt would only start it up again.
    if (!text || isEnding) return;
    continued.add(session);
    prompted.add(session);
    await client.session.promptAsync({ path: { id: session }, body: { parts: [{ type: "text", text }] } });
  }

  return {
    async event({ event: { type, properties } }) {
      if (type === "session.created" && properties.info.parentID) {
        const { id, parentID } = properties.info;
        roots.set(id, roots.get(parentID) ?? parentID);
      } else if (type === "session.compacted" && sessions.has(properties.sessionID)) {
        await fire("PostCompact", properties.sessionID, { trigger: "auto" });
      } else if (type === "session.idle" && sessions.has(properties.sessionID)) {
        stopping = stop(properties.sessionID).catch(() => {});
      }
    },

    async "chat.message"({ sessionID }, { parts }) {
      if (roots.has(sessionID) || prompted.delete(sessionID)) return;
      continued.delete(sessionID);
      if (!sessions.has(sessionID)) start(sessionID, "startup");
      await sessions.get(sessionID);
      const texts = parts.filter((part) => part.type === "text" && !part.synthetic);
      const answers = await fire("UserPromptSubmit", sessionID, { prompt: joined(texts, "text") });
      if (joined(answers, "denial")) throw new Error(joined(answers, "denial"));
      const text = joined(answers, "context");
      const last = parts.at(-1);
      if (text && last) {
        const { id, messageID } = last;
        parts.push({ id: `${id}0`, messageID, sessionID, type: "text", text, synthetic: true });
      }
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const text = await sessions.get(sessionID);
      if (text) system.push(text);
    },

    async "experimental.session.compacting"({ sessionID }) {
      await fire("PreCompact", sessionID, { trigger: "auto" });
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID };
      const guards = entriesFor("PreToolUse", tool);
      let answers = await Promise.all(guards.map((entry) => ask(entry, sessionID, call)));
      const rewrite = answers.findLast((answer) => answer.input);
      if (rewrite && !joined(answers, "denial")) {
        // OpenCode runs the tool with this very object.
        for (const name of Object.keys(args)) delete args[name];
        Object.assign(args, rewrite.input);
        // The other plugins' guards have seen only the old arguments.
        const others = guards.filter((entry, index) => entry.isGuard && answers[index] !== rewrite);
        answers = [rewrite, ...(await Promise.all(others.map((entry) => ask(entry, sessionID, call))))];
      }
      if (joined(answers, "denial")) throw new Error(joined(answers, "denial"));
      if (joined(answers, "context")) notes.set(callID, joined(answers, "context"));
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      // An MCP tool's result is a list of blocks, and any other tool's is a text.
      const blocks = Array.isArray(result.content) ? result.content : undefined;
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID };
      const answers = [{ context: notes.get(callID) }];
      notes.delete(callID);
      // One plugin after another, so that each sees what the last has left of the result.
      for (const entry of entriesFor("PostToolUse", tool)) {
        const answer = await ask(entry, sessionID, { ...call, tool_response: blocks ?? result.output });
        answers.push(answer);
        if (answer.result === undefined) continue;
        if (blocks) blocks.splice(0, blocks.length, { type: "text", text: answer.result });
        else result.output = answer.result;
      }
      const text = joined(answers, "context");
      if (text && blocks) blocks.push({ type: "text", text });
      else if (text) result.output += `\n\n${text}`;
    },

    async dispose() {
      isEnding = true;
      await stopping;
      await Promise.all([...sessions.keys()].map((session) => fire("SessionEnd", session, { reason: "other" })));
    },
  };
};
