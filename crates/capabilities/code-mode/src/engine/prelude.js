// Gives a script its globals. `host` has the only functions that leave the engine.
// oxlint-disable-next-line no-unused-expressions -- the engine calls the value of this file
(function (host, toolNames) {
  const { parse, stringify } = JSON;
  const { construct } = Reflect;
  const waiting = new Map();

  // What JSON would lose or refuse. Half a surrogate pair is what slicing an emoji leaves.
  function replacer(_key, value) {
    if (typeof value === "string") return value.toWellFormed();
    if (typeof value === "bigint" || value instanceof Error) return String(value).toWellFormed();
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    return value;
  }

  function show(value) {
    const isData = typeof value === "object" && !(value instanceof Error);
    return (isData ? stringify(value, replacer) : String(value)).toWellFormed();
  }

  function ask(send) {
    // Made now, so that its stack has the line of the call.
    const error = new Error();
    return new Promise((resolve, reject) => waiting.set(send(), { resolve, reject, error }));
  }

  // Any name gives a function, so that the router can say which tool was meant. The two exceptions
  // are names that JavaScript itself looks up on every object that is returned.
  globalThis.tools = new Proxy(Object.fromEntries(toolNames.map((name) => [name, name])), {
    get(known, name) {
      const isProbe = (name === "then" || name === "toJSON") && !Object.hasOwn(known, name);
      if (typeof name === "symbol" || isProbe) return undefined;
      return (input) => ask(() => host.call(name, String(stringify(input ?? {}, replacer))));
    },
  });
  globalThis.declarations = (query = "") => ask(() => host.declare(show(query)));

  const log = (...values) => host.log(`${values.map(show).join(" ")}\n`);
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };

  // Dates can be parsed and compared, but the present cannot be read.
  function noClock() {
    throw new Error("a script has no clock; put the date in the code, as `new Date(\"2030-01-31\")`");
  }
  Date.now = noClock;
  const ClocklessDate = new Proxy(Date, {
    __proto__: null,
    apply: noClock,
    construct: (target, values, newTarget) =>
      values.length === 0 ? noClock() : construct(target, values, newTarget),
  });
  Date.prototype.constructor = ClocklessDate;
  globalThis.Date = ClocklessDate;
  delete globalThis.performance;
  delete globalThis.Atomics;
  delete globalThis.SharedArrayBuffer;

  return {
    async start(body) {
      const value = await body();
      return value === undefined ? undefined : show(value);
    },
    settle(id, hasSucceeded, text) {
      const { resolve, reject, error } = waiting.get(id);
      waiting.delete(id);
      if (hasSucceeded) {
        resolve(parse(text));
      } else {
        reject(Object.assign(error, { name: "ToolError", message: text }));
      }
    },
  };
});
