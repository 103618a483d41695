import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import OpenAI from "openai";

import { Denied, Held, Undecided, currentAttempt } from "deed-sdk";

import { actionsOf, answer, connect, newFolder, serve, server, startProxy } from "./harness.js";

const never = () => assert.fail("it ran");

/** Does the work in a run, and returns the run's actions. */
async function recorded(deed, work) {
  return actionsOf(await deed.run({}, async (run) => (await work(run), run)));
}

test("a guard passes on this, arguments and results", async () => {
  const deed = connect();
  const till = {
    currency: "EUR",
    refund: deed.guard("refund", function ({ amount }) {
      currentAttempt().claim = { refunded: amount };
      return `${amount} ${this.currency}`;
    }),
  };
  const [refund, notify] = await recorded(deed, async () => {
    const work = () => till.refund({ amount: 5, id: 2n ** 70n });
    assert.equal(await deed.stating({ rationale: "The parcel was lost." }, work), "5 EUR");
    await deed.guard("notify", async () => {})("ada", new Date(0));
  });
  assert.deepEqual(
    [refund.arguments, refund.output, refund.claim, refund.rationale],
    [{ amount: 5, id: 2n ** 70n }, "5 EUR", { refunded: 5 }, "The parcel was lost."],
  );
  assert.deepEqual([notify.arguments, notify.execution], [{ args: ["ada", "1970-01-01T00:00:00.000Z"] }, "ok"]);
  await assert.rejects(deed.guard("close_account", never)(), Denied);
});

test("what cannot be judged does not run", async () => {
  const cycle = {};
  cycle.cycle = cycle;
  for (const amount of [NaN, () => 1, new WeakMap(), cycle]) {
    await assert.rejects(connect().guard("refund", never)({ amount }), Undecided);
  }
});

test("arguments that change while they are judged do not run", async () => {
  const args = { amount: 1 };
  const refund = connect().guard("refund", never)(args);
  args.amount = 90000;
  await assert.rejects(refund, /arguments changed/);
});

test("errors are reported and thrown", async () => {
  const deed = connect();
  const reset = Object.assign(new Error("reset"), { code: "ECONNRESET" });
  const errors = [
    new Error("no"),
    new DOMException("late", "TimeoutError"),
    new Error("fetch failed", { cause: reset }),
  ];
  const actions = await recorded(deed, async () => {
    for (const [n, error] of errors.entries()) {
      await assert.rejects(deed.guard(`tool${n}`, () => Promise.reject(error))(), (thrown) => thrown === error);
    }
  });
  assert.deepEqual(
    actions.map((action) => action.execution),
    ["error", "unknown", "unknown"],
  );
});

for (const reply of [
  [429],
  [500, '{"id":"1","decision":"allow"}'],
  [302],
  [200, "<html>"],
  [200, '{"decision":"allow"}'],
  undefined,
]) {
  test(`no decision is never an allow: ${reply}`, async (t) => {
    const proxy = await startProxy(t);
    proxy.fault = () => reply;
    await assert.rejects(connect({ url: proxy.url }).guard("refund", never)({ amount: 1 }), Undecided);
  });
}

test("a timeout is never an allow", async (t) => {
  const proxy = await startProxy(t);
  proxy.fault = () => new Promise(() => {});
  await assert.rejects(connect({ url: proxy.url, timeoutMs: 50 }).guard("refund", never)({ amount: 1 }), /timed out/);
});

test("a lost decision is asked for again as the same action", async (t) => {
  const proxy = await startProxy(t);
  const deed = connect({ url: proxy.url });
  const actions = await recorded(deed, () => {
    proxy.fault = (path, forward) => forward().then(proxy.mend);
    return deed.guard("notify", () => {})();
  });
  assert.deepEqual(
    actions.map((action) => action.execution),
    ["ok"],
  );
});

for (const approve of [true, false]) {
  test(`a hold waits for a person who says ${approve}`, async (t) => {
    const proxy = await startProxy(t);
    proxy.fault = async (path, forward) => {
      if (path.includes("?wait=")) await answer(/([^/]+)\?/.exec(path)[1], approve);
      return forward();
    };
    const deed = connect({ url: proxy.url });
    const refund = deed.guard("refund", t.mock.fn());
    const actions = await recorded(deed, () =>
      approve ? refund({ amount: 20000 }) : assert.rejects(refund({ amount: 20000 }), Denied),
    );
    assert.deepEqual(
      actions.map((action) => [action.decision, action.execution]),
      [approve ? ["allow", "ok"] : ["deny", "none"]],
    );
  });
}

test("a repeat uses a late approval", async () => {
  const refund = connect({ waitMs: 0 }).guard("refund", () => "refunded");
  const held = await refund({ amount: 30000 }).catch((error) => error);
  assert.ok(held instanceof Held);
  await answer(held.action.id, true);
  assert.equal(await refund({ amount: 30000 }), "refunded");
});

test("a signal ends the wait, and the hold", async (t) => {
  const proxy = await startProxy(t);
  const controller = new AbortController();
  proxy.fault = (path, forward) => (path.includes("?wait=") ? controller.abort() : forward());
  const call = { tool: "refund", arguments: { amount: 40000 }, signal: controller.signal };
  const deed = connect({ url: proxy.url });
  const [held] = await recorded(deed, () => assert.rejects(deed.attempt(call, never), { name: "AbortError" }));
  assert.equal((await connect().action(held.id, { waitMs: 60_000 })).approval, "expired");
});

test("an approval is spent from a later run", async () => {
  const deed = connect({ waitMs: 0 });
  const refund = () => deed.attempt({ tool: "refund", arguments: { amount: 40001 } }, () => "refunded");
  const held = await deed.run({}, refund).catch((error) => error);
  await answer(held.action.id, true);
  assert.equal(await deed.run({}, refund), "refunded");
});

test("a run left by an error ends its holds", async () => {
  const deed = connect({ waitMs: 0 });
  let held;
  const work = async () => {
    held = await deed.attempt({ tool: "refund", arguments: { amount: 40002 } }, never).catch((error) => error);
    throw new RangeError();
  };
  await assert.rejects(deed.run({}, work), RangeError);
  assert.equal((await deed.action(held.action.id, { waitMs: 60_000 })).approval, "expired");
});

test("a run narrows its calls and closes", async () => {
  const deed = connect();
  const id = await deed.run({ tools: ["look"] }, async (run) => {
    await run.revise("Look at the order.");
    await assert.rejects(deed.attempt({ tool: "notify", arguments: {}, run: undefined }, never), Denied);
    return run.id;
  });
  assert.ok(await deed.flush(60_000));
  const { status, plan } = await deed.request("GET", `/v1/runs/${id}`);
  assert.deepEqual([status, plan], ["closed", "Look at the order."]);
});

test("Deed makes a call", async () => {
  const action = await connect().call({ tool: "shop_query", arguments: { sql: "SELECT 1 AS id" } });
  assert.equal(action.execution, "ok");
});

test("claims outlive their process and arrive once", async (t) => {
  const proxy = await startProxy(t);
  const options = { url: proxy.url, key: server.key, spool: newFolder() };
  const actions = await recorded(connect(), async (run) => {
    proxy.fault = (path, forward) => forward().then(() => undefined); // every reply is lost
    const program = `
      import { Deed } from "deed-sdk";
      const deed = new Deed(${JSON.stringify(options)});
      for (const n of [0, 1, 2]) deed.claim({ tool: "notify", arguments: { n }, run: "${run.id}" });`;
    await promisify(execFile)(process.execPath, ["--input-type=module", "--eval", program]);
    assert.equal(readdirSync(options.spool).length, 3);
    proxy.mend();
    assert.deepEqual(await Promise.all([connect(options).flush(60_000), connect(options).flush(60_000)]), [true, true]);
  });
  assert.deepEqual(
    actions.map((action) => action.arguments.n),
    [0, 1, 2],
  );
  assert.deepEqual(readdirSync(options.spool), []);
});

test("a result waits for the server", async (t) => {
  const proxy = await startProxy(t);
  const deed = connect({ url: proxy.url });
  const id = await deed.attempt({ tool: "notify", arguments: {} }, (attempt) => {
    proxy.fault = () => [503];
    return attempt.id;
  });
  assert.equal(await deed.flush(10), false);
  proxy.mend();
  assert.ok(await deed.flush(60_000));
  assert.equal((await deed.action(id)).execution, "ok");
});

test("waiting files are private and hold no secret", async (t) => {
  const proxy = await startProxy(t);
  const spool = join(newFolder(), "spool");
  const deed = connect({ url: proxy.url, spool });
  const pause = Object.assign(new Error(), { name: "GraphInterrupt" });
  await assert.rejects(deed.attempt({ tool: "ask", arguments: {} }, () => Promise.reject(pause)));
  let id;
  await deed.attempt({ tool: "notify", arguments: { of: "env" } }, (attempt) => {
    id = attempt.id;
    proxy.fault = (path, forward) => forward().then(() => undefined); // every reply is lost
    return `swordfish ${server.key}`;
  });
  deed.claim({ tool: "env", arguments: { of: server.key, word: "swordfish" } });
  const files = readdirSync(spool).map((name) => join(spool, name));
  assert.deepEqual(
    [spool, ...files].map((path) => statSync(path).mode & 0o777),
    [0o700, 0o600, 0o600, 0o600],
  );
  for (const word of [server.key, "swordfish"]) assert.ok(!files.some((file) => readFileSync(file).includes(word)));
  proxy.mend();
  assert.ok(await deed.flush(60_000));
  assert.ok(readdirSync(spool).every((name) => name.endsWith(".paused")));
  assert.equal((await deed.action(id)).output, "swordfish [redacted:deed_key]");
});

test("a folder that others left is delivered", async (t) => {
  const sealed = readFileSync(new URL("../../testdata/claim.sealed", import.meta.url));
  const spool = newFolder();
  for (const [i, content] of [sealed, sealed.subarray(0, -1), sealed.subarray(0, 14), ""].entries()) {
    writeFileSync(join(spool, `${i + 1}.sealed`), content);
  }
  writeFileSync(join(spool, "5.report"), '/v1/claims\n{"tool":"plain"}');
  const bodies = [];
  const url = await serve(t, (_request, body) => (bodies.push(String(body)), [200, "{}"]));
  const deliver = async () => {
    assert.ok(await connect({ url, spool }).flush(60_000));
    return readdirSync(spool).sort().join(" ");
  };

  assert.equal(await deliver(), "1.sealed 2.sealed 3.refused 4.refused");
  process.env.DEED_OLD_KEY = "old key";
  t.after(() => delete process.env.DEED_OLD_KEY);
  assert.equal(await deliver(), "2.refused 3.refused 4.refused");
  assert.deepEqual(bodies, ['{"tool":"plain"}', '{"tool":"sealed","arguments":{"name":"Zoë"}}']);
});

test("a refused claim is kept and holds up no other", async () => {
  const spool = newFolder();
  const deed = connect({ spool });
  const actions = await recorded(deed, () => {
    deed.claim({ tool: "", arguments: {} });
    deed.claim({ tool: "notify", arguments: {} });
    return deed.flush(60_000);
  });
  assert.deepEqual(
    actions.map((action) => action.tool),
    ["notify"],
  );
  assert.equal(readdirSync(spool).filter((name) => name.endsWith(".refused")).length, 1);
});

test("claims arrive whatever they hold and without a disk", async () => {
  const file = join(newFolder(), "file");
  writeFileSync(file, "");
  const deed = connect({ spool: join(file, "spool") });
  const [{ arguments: args, output }] = await recorded(deed, () => {
    deed.claim({ tool: "odd", arguments: { nan: NaN, text: "\ud800" }, output: "x".repeat(17 << 20) });
    return deed.flush(60_000);
  });
  assert.deepEqual([args, output.omitted.bytes], [{ nan: "NaN", text: "\ufffd" }, (17 << 20) + 2]);
});

for (const [name, output, start] of [
  ["equal keys", new Map().set(1, "a").set("1", "b"), '{"1":"b"}'],
  ["300 levels", JSON.parse("[".repeat(300) + "]".repeat(300)), `${"[".repeat(200)}"${"[".repeat(100)}]`],
]) {
  test(`a result arrives with ${name} in its output`, async () => {
    const deed = connect();
    const actions = await recorded(deed, async () => {
      await deed.guard("notify", () => output)();
      deed.claim({ tool: "export", arguments: { filter: output }, output });
    });
    const starts = actions.map((action) => JSON.stringify(action.output).slice(0, start.length));
    assert.deepEqual(starts, [start, start]);
  });
}

test("words arrive with half a character", async () => {
  const deed = connect();
  const cut = "cut 😀".slice(0, -1);
  await deed.run({ task: cut }, async ({ id }) => {
    await deed.record("user", cut);
    deed.claim({ tool: "refund", arguments: { amount: 90 }, rationale: cut });
    assert.equal((await deed.checkReply(`I've refunded you $90. ${cut}`)).verdict, "supported");
    assert.equal((await deed.request("GET", `/v1/runs/${id}`)).task, "cut \ufffd");
    assert.equal((await deed.request("GET", `/v1/runs/${id}/messages`)).messages[0].text, "cut \ufffd");
  });
});

for (const [status, execution] of [
  [503, "unknown"],
  [undefined, "unknown"],
  [404, "error"],
]) {
  test(`a tool's request that is answered ${status} is ${execution}`, async (t) => {
    const url = await serve(t, () => status && [status, "{}"]);
    const senders = [
      () => new OpenAI({ baseURL: url, apiKey: "none", maxRetries: 0 }).models.list(),
      () => fetch(url).then((response) => Promise.reject(new Error(`HTTP ${response.status}`))),
      () => Promise.any([fetch(url).then((response) => Promise.reject(Object.assign(new Error(), { response })))]),
    ];
    const deed = connect();
    const actions = await recorded(deed, async () => {
      for (const [i, send] of senders.entries()) await assert.rejects(deed.guard(`send_${i}`, send)());
    });
    assert.deepEqual(
      actions.map((action) => action.execution),
      senders.map(() => execution),
    );
  });
}

test("the words of a lost reply", async () => {
  const cases = readFileSync(new URL("../../testdata/failures.txt", import.meta.url), "utf8");
  const failures = cases.match(/.+/g).map((line) => [line.split(" ")[0], new Error(line.replace(/\w+ /, ""))]);
  failures.push(["error", new TypeError("fetch failed", { cause: new Error("connect ECONNREFUSED") })]);
  const deed = connect();
  for (const [n, [want, failure]] of failures.entries()) {
    let id;
    const fail = (attempt) => ((id = attempt.id), Promise.reject(failure));
    await assert.rejects(deed.attempt({ tool: "notify", arguments: { failure: n } }, fail));
    assert.equal((await deed.action(id)).execution, want, failure.message);
  }
});
