import { once as emitted } from "node:events";
import http from "node:http";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { RequestError } from "@astra/contract";
import { expect, test } from "vitest";
import { delta, KEY, listen, ok, once, raw, refuses, says, stream, TOKENS, wire } from "../test/wire.js";
import { createGateway } from "./index.js";

const never = () => {};
const signal = new AbortController().signal;
const HISTORY = [
  { role: "system", content: "rules" },
  { role: "user", content: 'say "é"\n' },
];

test("a request holds the key, the history and nothing that a server might refuse", async () => {
  const { requests } = await once(ok, { messages: HISTORY }, { url: (host) => `http://${host}/v1/?api-version=2` });
  expect(requests[0]).toMatchObject({
    url: "/v1/chat/completions?api-version=2",
    headers: { authorization: `Bearer ${KEY}` },
  });
  const fields = { model: "m", stream: true, stream_options: { include_usage: true }, max_tokens: 8192 };
  expect(requests[0].body).toEqual({ ...fields, messages: HISTORY });
});

test.each([
  [{ reasoning: "off" }, undefined, 8192],
  [{ reasoning: "" }, undefined, 8192],
  [{ reasoning: "xhigh" }, "xhigh", 32768],
  [{ reasoning: "low", maxTokens: 50 }, "low", 50],
])("%j sends the effort %s and the cap %i", async (settings, effort, cap) => {
  const [{ body }] = (await once(ok, settings)).requests;
  expect([body.reasoning_effort, body.max_tokens]).toEqual([effort, cap]);
});

test("Claude gets one cache marker, which moves to the last message", async () => {
  const { call, requests } = await wire(ok);
  const marked = (text) => ({ role: "user", content: [{ type: "text", text, cache_control: { type: "ephemeral" } }] });
  await call({ id: "anthropic/Claude-Sonnet-5", messages: HISTORY });
  await call({ id: "anthropic/Claude-Sonnet-5", messages: [...HISTORY, { role: "user", content: "more" }] });
  expect(requests[0].body.messages).toEqual([HISTORY[0], marked(HISTORY[1].content)]);
  expect(requests[1].body.messages).toEqual([...HISTORY, marked("more")]);
});

test("a blank message and half an emoji are sent in a form that strict servers take", async () => {
  const messages = ["\n", "😀 \ud83d"].map((content) => ({ role: "assistant", content }));
  const [{ body }] = (await once(ok, { messages })).requests;
  expect(body.messages.map(({ content }) => content)).toEqual(["(empty)", "😀 \uFFFD"]);
});

test("with no key, a URL's password is sent, and masked", async () => {
  expect((await once(ok, {}, { apiKey: null })).requests[0].headers.authorization).toBeUndefined();
  const url = (host) => `http://me:p%40ss@${host}`;
  const got = await once(refuses(400, `not p@ss or ${btoa("me:p@ss")}`), {}, { apiKey: null, url });
  expect(got.requests[0]).toMatchObject({
    url: "/chat/completions",
    headers: { authorization: `Basic ${btoa("me:p@ss")}` },
  });
  expect(got.failure.message).toBe("The gateway answered 400: not [masked] or [masked]");
});

test("connections are used again", async () => {
  const { call, requests } = await wire(ok);
  for (let step = 0; step < 20; step++) await call();
  expect(new Set(requests.map(({ port }) => port)).size).toBeLessThan(5);
});

test("256 calls are in flight at once", async () => {
  const open = [];
  const { call } = await wire((response) => open.push(response) === 256 && open.forEach(ok));
  const outcomes = await Promise.all(Array.from({ length: 256 }, () => call()));
  expect(outcomes.map(({ kind }) => kind)).toEqual(Array(256).fill("reply"));
});

test("an abort before or at `request` sends nothing", async () => {
  const { call, requests } = await wire(ok);
  expect(await call({ signal: AbortSignal.abort() })).toMatchObject({ kind: "aborted", types: [] });
  const stop = new AbortController();
  expect(await call({ signal: stop.signal, onEvent: () => stop.abort() })).toMatchObject({
    kind: "aborted",
    types: ["request"],
  });
  await call();
  expect(requests).toHaveLength(1);
});

test("an abort in mid-stream hangs up, and the attempt is unmetered", async () => {
  const stop = new AbortController();
  let closed = null;
  const stalls = (response) => {
    closed = emitted(response, "close");
    response.write(delta({ content: "a" }));
  };
  const got = await once(stalls, { signal: stop.signal, onEvent: ({ type }) => type === "text" && stop.abort() });
  expect(got).toMatchObject({ kind: "aborted", failed: [{ charge: null, unmetered: true }] });
  await closed;
});

test("an abort that comes with the last of a reply loses neither the reply nor its charge", async () => {
  const stop = new AbortController();
  const got = await once(ok, { signal: stop.signal, onEvent: ({ type }) => type === "text" && stop.abort() });
  expect(got.reply).toMatchObject({ text: "hello", charge: { usage: TOKENS } });
});

test("closing the gateway aborts a call in flight", async () => {
  const { gateway, call } = await wire(() => gateway.close());
  expect(await call({ maxRetries: 5 })).toMatchObject({ kind: "aborted", failed: [{ unmetered: true }] });
});

test.each(["waiting", "request", "text", "attempt_failed"])(
  "what a listener throws at `%s` rejects the call, and frees its slot",
  async (at) => {
    const { call } = await wire([refuses(429, "later", {}, { "retry-after-ms": "500" }), ok]);
    const onEvent = ({ type }) => {
      if (type === at) throw new Error("disk full");
    };
    await expect(call({ maxRetries: 1, onEvent })).rejects.toThrow("disk full");
    expect((await call({ maxRetries: 1 })).kind).toBe("reply");
  },
);

const repeats = (padding) => (response) => {
  const timer = setInterval(() => response.write(padding), 20);
  response.on("close", () => clearInterval(timer));
};
test.each([
  ["silence", never],
  ["a stall", (response) => response.write(delta({ content: "a" }))],
  ["keep-alive comments", repeats(": keep-alive\n\n")],
  ["empty chunks", repeats(delta({ content: "" }))],
  ["blank lines", repeats("\n")],
])("%s times out", async (_name, responder) => {
  const { call } = await wire([ok, responder]);
  await call();
  const got = await call({ requestTimeoutSeconds: 0.5 });
  expect(got.failure).toMatchObject({ kind: "code-retryable", message: expect.stringContaining("timed out") });
  expect(got.failed).toMatchObject([{ unmetered: true }]);
});

test("a slow reply that keeps growing outlives the timeout", async () => {
  const trickles = async (response) => {
    for (let piece = 0; piece < 25; piece++) await sleep(100, response.write(delta({ reasoning: "." })));
    response.end(says("hello"));
  };
  expect((await once(trickles, { requestTimeoutSeconds: 2 })).reply.text).toBe("hello");
});

test.each([0, 1e10])("a timeout of %d s never fires", async (requestTimeoutSeconds) => {
  const late = async (response) => ok(await sleep(50, response));
  expect((await once(late, { requestTimeoutSeconds })).kind).toBe("reply");
});

test("a refused connection is retryable, and cost nothing", async () => {
  const { call, server } = await wire(ok);
  await new Promise((resolve) => server.close(resolve));
  const got = await call();
  expect(got.failure).toMatchObject({ kind: "code-retryable", message: expect.stringContaining("ECONNREFUSED") });
  expect(got.failed).toMatchObject([{ unmetered: false }]);
});

test("https to a plain server is not retried", async () => {
  const got = await once(ok, { maxRetries: 5 }, { url: (host) => `https://${host}` });
  expect(got.failure).toMatchObject({ retryable: false, affectsAllCalls: true });
});

test.each(["data: ", '{"a":"'])("an endless reply that starts %j stops at 64 MiB", async (start) => {
  const block = Buffer.alloc(2 ** 20, "x");
  const floods = async (response) => {
    response.write(start);
    for (let sent = 0; sent < 80 && !response.destroyed; sent++)
      await new Promise((done) => response.write(block, done));
  };
  const got = await once(floods, { maxRetries: 5 });
  expect(got.failure).toMatchObject({ retryable: false, message: expect.stringContaining("64 MiB") });
  expect(got.failed).toMatchObject([{ unmetered: true }]);
});

/** A proxy that leads every tunnel to the port that `portOf` gives on loopback. */
async function proxy(portOf) {
  const tunnels = [];
  const server = http.createServer().on("connect", (request, client) => {
    tunnels.push([request.url, request.headers["proxy-authorization"]]);
    client.on("error", never).write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(net.connect(portOf(), "127.0.0.1").on("error", never)).pipe(client);
  });
  return { tunnels, host: await listen(server) };
}

test("the proxy variables are obeyed, the lower-case one first", async () => {
  const { tunnels, host } = await proxy(() => server.address().port);
  const env = { http_proxy: `me:pw@${host}`, HTTP_PROXY: "not a proxy", NO_PROXY: "other.invalid" };
  const { call, server } = await wire(ok, { env, url: () => "http://gateway.invalid:81/v1" });
  expect((await call()).kind).toBe("reply");
  expect(tunnels).toEqual([["gateway.invalid:81", `Basic ${btoa("me:pw")}`]]);
});

test("loopback is never proxied", async () => {
  const { tunnels, host } = await proxy(() => server.address().port);
  const { call, server } = await wire(ok, { env: { http_proxy: `http://${host}` } });
  expect([(await call()).kind, tunnels]).toEqual(["reply", []]);
});

test("a bad proxy variable is refused by name", () => {
  const create = () =>
    createGateway({ baseUrl: "https://a.invalid", apiKey: KEY, env: { HTTPS_PROXY: "ftp://me:pw@b" } });
  expect(create).toThrow(
    new RequestError("HTTPS_PROXY is not a proxy's URL. Write it like http://HOST:PORT, or unset it."),
  );
});

test("models are listed with the best price and window that Astra knows", async () => {
  const pricing = { prompt: "0.0000011", completion: "0.000015", input_cache_read: "0.0000003" };
  const data = [
    { id: "routed", context_length: 1000, pricing },
    { id: "own", pricing, max_model_len: 2000 },
    { id: "llama", meta: { n_ctx_train: 3000 }, pricing: { prompt: "-1", completion: "-1" } },
    { id: "claude-sonnet-5", owned_by: "anthropic" },
    { object: "no id" },
  ];
  const { gateway, requests } = await wire(raw(200, { data }), { prices: { own: { input: 1, output: 2 } } });
  expect(await gateway.describeModel("llama")).toEqual({
    id: "llama",
    prices: null,
    priceSource: null,
    contextWindow: null,
  });
  const models = await gateway.listModels(signal);
  expect(models.map(Object.values)).toEqual([
    ["claude-sonnet-5", { input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5 }, "library", 1_000_000],
    ["llama", null, null, 3000],
    ["own", { input: 1, output: 2 }, "config", 2000],
    ["routed", { input: 1.1, output: 15, cacheRead: 0.3 }, "gateway", 1000],
  ]);
  expect(await gateway.describeModel("llama")).toEqual(models[1]);
  expect(requests).toMatchObject([{ url: "/v1/models", headers: { authorization: `Bearer ${KEY}` } }]);
});

test("a provider's own host has its own price", async () => {
  const priceAt = async (baseUrl) =>
    (await createGateway({ baseUrl, apiKey: KEY, env: {} }).describeModel("glm-5.2")).prices;
  expect((await priceAt("https://api.z.ai/api/paas/v4")).input).toBe(1.4);
  expect((await priceAt("http://localhost")).input).toBe(1.103);
});

test.each([
  [refuses(401, `bad key ${KEY}`), /401: bad key \[masked\]\. Check the URL and the key/],
  [stream("<html>"), /not a list of models/],
])("a gateway that will not list its models says why (%#)", async (responder, message) => {
  const listing = (await wire(responder)).gateway.listModels(signal);
  await expect(listing).rejects.toThrow(RequestError);
  await expect(listing).rejects.toThrow(message);
});
